import * as Either from "effect/Either"
import * as Predicate from "effect/Predicate"
import * as Schema from "effect/Schema"
import { type ClaudeSettings, type PermissionRule, parsePermissionRule } from "../../../config/claudeSettings.ts"
import { explain, recordOf } from "../../../domain/json.ts"

const events = ["SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse", "PostToolUseFailure", "Stop"] as const
export type HookEvent = (typeof events)[number]

const Handler = Schema.Struct({
  command: Schema.String,
  /** With these, `command` is a program and not a line for the shell. */
  args: Schema.optional(Schema.Array(Schema.String)),
  timeout: Schema.optional(Schema.Positive),
  if: Schema.optional(Schema.String),
})

export interface ClaudeHook extends Omit<typeof Handler.Type, "if"> {
  readonly event: HookEvent
  /** Tests a tool's name, or how the session started. */
  readonly matcher: RegExp
  /** The calls that it is for, where not all that the matcher takes. */
  readonly only: PermissionRule | undefined
  readonly file: ClaudeSettings
}

/** A list of names, or else a regular expression. */
const matcherOf = (given: unknown): Either.Either<RegExp, string> => {
  const text = Predicate.isString(given) ? given.trim().replace(/^\*$/, "") : ""
  const source = /^[\w\s,|-]+$/.test(text) ? `^(${text.split(/[\s,|]+/).join("|")})$` : text
  return Either.try({ try: () => new RegExp(source, "i"), catch: () => `its matcher ${text} is no regular expression` })
}

const readHook = (file: ClaudeSettings, name: string, pattern: unknown, handler: unknown) =>
  Either.gen(function* () {
    const event = events.find((each) => each.toLowerCase() === name.toLowerCase())
    if (!event) return yield* Either.left("loop has no such event")
    const { type = "command", async, asyncRewake, shell = "bash" } = recordOf(handler)
    if (type !== "command")
      return yield* Either.left(`its type is ${JSON.stringify(type)}, and loop runs only commands`)
    if (async || asyncRewake) return yield* Either.left("loop runs none in the background")
    if (shell !== "bash") return yield* Either.left("loop runs only bash")
    const { if: condition, ...rest } = yield* Either.mapLeft(Schema.decodeUnknownEither(Handler)(handler), explain)
    const matcher = yield* matcherOf(pattern)
    return { ...rest, event, matcher, only: parsePermissionRule(condition), file } satisfies ClaudeHook
  }).pipe(Either.mapLeft((why) => `a ${name} hook (${why})`))

/** Each hook of a settings file, or else what it is and why it is not run. */
export const hooksIn = (file: ClaudeSettings): Array<Either.Either<ClaudeHook, string>> =>
  Object.entries(recordOf(file.values.hooks)).flatMap(([event, groups]) =>
    [groups].flat().flatMap((group) => {
      const { matcher, hooks = group } = recordOf(group)
      return [hooks].flat().map((handler) => readHook(file, event, matcher, handler))
    }),
  )

/** The variables that a settings file gives its hooks. */
export const variablesIn = ({ values }: ClaudeSettings): Record<string, string> =>
  Object.fromEntries(
    Object.entries(recordOf(values.env)).flatMap(([name, value]) =>
      Predicate.isObject(value) ? [] : [[name, String(value)]],
    ),
  )
