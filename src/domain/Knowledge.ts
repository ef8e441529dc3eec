import * as Schema from "effect/Schema"

/** How the user came to make a rule: outright, or by keeping one that was offered. */
export const RuleSource = Schema.Literal("user", "correction", "refusal", "undo")
export type RuleSource = typeof RuleSource.Type

/** What the user wants of every task. */
export const Rule = Schema.Struct({
  text: Schema.String,
  /** A command that fails if the rule is broken. */
  check: Schema.optional(Schema.String),
  source: Schema.optional(RuleSource),
  time: Schema.optional(Schema.String),
})
export type Rule = typeof Rule.Type

/** A file that a fact rests on. Without a hash, it only has to exist. */
export const FactFile = Schema.Struct({ path: Schema.String, hash: Schema.optional(Schema.String) })
export type FactFile = typeof FactFile.Type

/** What a task had to find out about running something. */
export const Fact = Schema.Struct({
  /** Its first code span is the command that worked. */
  text: Schema.String,
  files: Schema.Array(FactFile),
  /** The command that failed or was slow, and the one that did better. */
  evidence: Schema.Array(Schema.Struct({ command: Schema.String, outcome: Schema.String })),
  time: Schema.String,
})
export type Fact = typeof Fact.Type

/** A rule, a lesson or a fact, the user's own or the team's. No two that are in use have the same text. */
export interface Entry {
  readonly kind: "rule" | "lesson" | "fact"
  readonly text: string
  /** `team`: it is from an exported block, in `file`. */
  readonly source: RuleSource | "optimizer" | "task" | "team"
  readonly file?: string
  readonly time?: string | undefined
  readonly check?: string | undefined
  /** A check from the repository, which does not run until `loop trust`. */
  readonly untrustedCheck?: string | undefined
  readonly files?: Fact["files"]
  readonly evidence?: Fact["evidence"]
}

/** Rules ride along with every request, so their length is capped. */
export const MAX_RULE_LENGTH = 300

/** The rule in a message such as "remember: we use pnpm". */
export const toRemember = (message: string): string | undefined => /^\s*remember\s*:\s*(.*)$/is.exec(message)?.[1]
