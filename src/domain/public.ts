// What scripts and embedders see of a task: the lines of `--json`, and the library's events and results.
// These are plain types, so that the Promise API needs no Effect. The compiler holds the schemas to them.

export type Role = "agent" | "judge" | "reflection" | "summary" | "escalation"

export type Status = "passed" | "finished" | "failed" | "limit" | "error" | "interrupted"

export type Usage = Readonly<Record<"input" | "output" | "cacheRead" | "cacheWrite", number>>

export interface TestFailure {
  readonly name: string
  readonly message: string
  /** It failed before the task too. */
  readonly old?: boolean
}

export interface TestRun {
  readonly command: string
  readonly exitCode: number
  readonly output: string
  /** From the runner's report, where it gave one. */
  readonly failures?: ReadonlyArray<TestFailure>
  /** All that fails failed before the task too, so the run vetoes nothing. */
  readonly excused?: boolean
  /** Set if the sandbox is why the tests failed: the cause and the fix. */
  readonly sandboxProblem?: string
}

export interface Verdict {
  readonly score: number
  readonly critique: string
  readonly suggestions: ReadonlyArray<string>
  readonly criteria: ReadonlyArray<{ readonly criterion: string; readonly met: boolean; readonly evidence: string }>
  /** The user's rules that the judge found broken, numbered as it was shown them. */
  readonly brokenRules?: ReadonlyArray<{ readonly rule: number; readonly evidence: string }> | undefined
}

export interface TaskResult {
  readonly status: Status
  readonly output: string
  readonly score: number | null
  /** What the tests said of the files that were left. Null where none ran. */
  readonly tests: "passed" | "failed" | "failed_before" | null
  readonly rounds: number
  readonly turns: number
  readonly filesChanged: ReadonlyArray<string>
  /** What the task did to git's own state, if anything, such as "deleted the branch old (1a2b3c4)". */
  readonly gitChanges?: ReadonlyArray<string>
  /** With `attempts`: the one that was picked, from 1. */
  readonly pickedAttempt?: number
  /** The model that took over after a failed round, if one did. */
  readonly escalatedTo?: string
  readonly generation: number
  readonly session: string | null
  readonly branch: string | null
  readonly usage: Usage
  readonly cost: number | null
  /** Why the task did not pass. */
  readonly reason: string | null
  readonly exitCode: number
}

/** All that a task shows of itself. Text output, `--json` and the UI are renderers of these. */
export type Event =
  | { readonly type: "round"; readonly round: number; readonly maxRounds: number }
  | { readonly type: "text"; readonly delta: string }
  | { readonly type: "reasoning"; readonly delta: string }
  | {
      readonly type: "usage"
      readonly role: Role
      readonly usage: Usage
      readonly cost: number | null
      readonly estimated: boolean
    }
  /** `attempt` is set where the call is one attempt's, in a copy. */
  | {
      readonly type: "tool_call"
      readonly id: string
      readonly name: string
      readonly arguments: string
      readonly attempt?: number
    }
  /** Whole lines of a command that is still running. Its `tool_result` has the output again. */
  | { readonly type: "tool_output"; readonly id: string; readonly delta: string }
  | {
      readonly type: "tool_result"
      readonly id: string
      readonly name: string
      readonly output: string
      readonly failed: boolean
    }
  /** Text that was streamed since the last `usage` is void: the reply starts again. */
  | { readonly type: "retry"; readonly attempt: number; readonly waitMs: number; readonly reason: string }
  /** `final`: as for `judging`. */
  | { readonly type: "testing"; readonly command: string; readonly final?: boolean }
  | ({ readonly type: "test" } & TestRun)
  /** `final`: the task will not touch the files or the conversation again, so the next one may start. */
  | { readonly type: "judging"; readonly final: boolean }
  | {
      readonly type: "verdict"
      readonly round: number
      readonly verdict: Verdict | null
      readonly vetoes: ReadonlyArray<string>
      readonly passed: boolean
    }
  /** A download. A renderer that cannot redraw a line shows only the milestones. */
  | { readonly type: "progress"; readonly label: string; readonly percent: number; readonly milestone: boolean }
  | { readonly type: "notice"; readonly message: string }
  | ({ readonly type: "result" } & TaskResult)

export interface ApprovalRequest {
  readonly action: "run" | "read" | "write" | "connect" | "call"
  /** The command line, the path, or the host. A port of this machine is `localhost:PORT`. */
  readonly subject: string
  /** Set where "always" would allow every command that starts with these words, and not just this one. */
  readonly prefix?: string
  readonly reason: string
}

/** A model behind a function. `scriptedModel`, in `loop-agent/testing`, is one. */
export interface CustomModel {
  readonly id: string
  /** In tokens. */
  readonly contextWindow?: number
  reply(request: CustomRequest, context: { readonly role: Role; readonly signal: AbortSignal }): Promise<CustomReply>
}

export interface CustomRequest {
  readonly system: string
  readonly messages: ReadonlyArray<{
    readonly role: "user" | "assistant" | "tool"
    readonly text: string
    readonly calls?: ReadonlyArray<{ readonly id: string; readonly name: string; readonly arguments: string }>
    readonly callId?: string
  }>
  readonly tools: ReadonlyArray<{ readonly name: string; readonly description: string; readonly parameters: object }>
}

export interface CustomReply {
  readonly text?: string
  /** Arguments are an object, or JSON text. */
  readonly calls?: ReadonlyArray<{ readonly name: string; readonly arguments: unknown }>
  readonly reason?: "stop" | "length"
  readonly usage?: Usage
  /** In dollars. */
  readonly cost?: number
}
