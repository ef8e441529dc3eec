import * as Either from "effect/Either"
import * as Schema from "effect/Schema"
import { explain } from "../../domain/json.ts"
import { objectsWith } from "../../task/judge/parseVerdict.ts"

/** The worst first. */
export const severities = ["high", "medium", "low"] as const
export type Severity = (typeof severities)[number]

const Finding = Schema.Struct({
  file: Schema.NonEmptyString,
  line: Schema.compose(Schema.Union(Schema.Number, Schema.NumberFromString), Schema.Int.pipe(Schema.positive())),
  severity: Schema.compose(Schema.Lowercase, Schema.Literal(...severities)),
  title: Schema.NonEmptyString,
  detail: Schema.optionalWith(Schema.String, { default: () => "" }),
})
export type Finding = typeof Finding.Type

const Reply = Schema.Struct({
  summary: Schema.optionalWith(Schema.String, { default: () => "" }),
  findings: Schema.Array(Finding),
})

/** Reads the reviewer's last word. A reply with no list of findings is an error, and never a clean review. */
export const parseFindings = (text: string): Either.Either<typeof Reply.Type, string> => {
  const reply = objectsWith("findings", text).at(-1)
  if (!reply) return Either.left("there was no JSON object with findings")
  return Either.mapBoth(Schema.decodeUnknownEither(Reply)(reply), {
    onLeft: explain,
    onRight: ({ summary, findings }) => ({
      summary,
      findings: findings.toSorted((a, b) => severities.indexOf(a.severity) - severities.indexOf(b.severity)),
    }),
  })
}

/** A finding as a task for the agent. */
export const taskFor = ({ file, line, title, detail }: Finding): string =>
  `Fix ${file}:${line}: ${title}\n${detail}`.trim()
