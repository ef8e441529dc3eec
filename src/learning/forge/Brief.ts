import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import { Text } from "../eval/Experiment.ts"
import { distinctNames, readYaml } from "../eval/yamlFile.ts"

const optional = Schema.optional
const listOf = <A, I>(item: Schema.Schema<A, I>) => Schema.optionalWith(Schema.Array(item), { default: () => [] })
const namedList = <A extends { readonly name: string }, I>(item: Schema.Schema<A, I>) =>
  Schema.optionalWith(Schema.Array(item).pipe(Schema.filter(distinctNames)), { default: () => [] })

/** A variant's `prompt` names a file, unless it is plainly the text itself. */
export const isInline = (prompt: string): boolean => /\s/.test(prompt) && !/^[^\n]+\.(md|txt|prompt)$/i.test(prompt)

/** A path names a file of the scaffold, so it must not lead out of it. */
const staysInside = (path: string) =>
  !/^[/\\~]|(^|[/\\])\.\.([/\\]|$)/.test(path) || "must be a path inside the brief's folder"
const InnerPath = Text.pipe(Schema.filter(staysInside))
const Prompt = Text.pipe(Schema.filter((prompt) => isInline(prompt) || staysInside(prompt)))

const Item = Schema.Struct({
  name: Text,
  url: optional(Schema.String),
  repo: optional(Schema.String),
  ref: optional(Text),
  subdirectory: optional(Schema.String),
  /** In place of the benchmark's. */
  task: optional(Text),
  test: optional(Text),
})
export type Item = typeof Item.Type

const policies = ["REJECT_ON_ANY_FAIL", "ACCEPT_ON_ALL_PASS", "FINAL_TIER"]
const asPolicy = (text: string) => text.trim().toUpperCase().replace(/[- ]/g, "_")
const Policy = Schema.transform(
  Schema.String.pipe(
    Schema.filter((text) => policies.includes(asPolicy(text)) || `must be one of ${policies.join(", ")}`),
  ),
  Schema.String,
  { decode: asPolicy, encode: (policy) => policy },
)

const Judge = Schema.Struct({
  name: Text,
  tier: optional(Schema.NonNegativeInt),
  policy: optional(Policy),
  /** What it checks: a command that has to pass, or words for the judge. With neither, its name has to do. */
  command: optional(Text),
  criterion: optional(Text),
  source: optional(Schema.Unknown),
})

const Variant = Schema.Struct({
  name: Text,
  description: optional(Schema.String),
  prompt: optional(Prompt),
  knowledge: listOf(InnerPath),
})

/** They set up a Maven project, and mean nothing here. */
const javaKeys = {
  package: optional(Schema.Unknown),
  groupId: optional(Schema.Unknown),
  artifactId: optional(Schema.Unknown),
  templateRepo: optional(Schema.Unknown),
}

const Brief = Schema.Struct({
  name: Text,
  description: optional(Schema.String),
  model: optional(Text),
  timeoutMinutes: optional(Schema.Positive),
  repeats: optional(Schema.Int.pipe(Schema.positive())),
  agent: optional(Schema.Struct({ description: optional(Schema.String), goal: optional(Schema.String) })),
  benchmark: optional(Schema.Struct({ task: optional(Schema.String), test: optional(Text), dataset: namedList(Item) })),
  dataset: optional(Schema.Struct({ items: namedList(Item) })),
  judges: listOf(Judge),
  variants: namedList(Variant),
  knowledge: optional(Schema.Struct({ files: listOf(InnerPath) })),
  ...javaKeys,
}).pipe(
  Schema.filter(({ benchmark, dataset }) => {
    const isTwice = ({ name }: Item) =>
      benchmark?.dataset.some((item) => item.name.toLowerCase() === name.toLowerCase())
    const index = dataset?.items.findIndex(isTwice) ?? -1
    return index < 0 || { path: ["dataset", "items", index], message: "has the name of an item of benchmark.dataset" }
  }),
)
export type Brief = typeof Brief.Type

export const readBrief = (file: string) => Effect.flatMap(readYaml(file), ({ decode }) => decode(Brief))

export const ignoredKeys = (brief: Brief): Array<string> => [
  ...Object.keys(javaKeys).filter((key) => key in brief),
  ...(brief.judges.some((judge) => "source" in judge) ? ["judges.source"] : []),
]
