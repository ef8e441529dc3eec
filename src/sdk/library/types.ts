import type { ApprovalRequest, CustomModel, Event, TaskResult } from "../../domain/public.ts"

// The Promise API's types. They name nothing of Effect's, so they check in a project that does not have it.

export interface TaskOptions {
  readonly task: string
  readonly successCriteria?: ReadonlyArray<string>
  /** One that is met vetoes a pass. */
  readonly failureCriteria?: ReadonlyArray<string>
  /** Run after each round. If it fails, the round cannot pass. */
  readonly testCommand?: string
  /** Aborting ends the task with the status `interrupted`, once nothing is left running. */
  readonly signal?: AbortSignal
  readonly onEvent?: (event: Event) => void
}

export interface AgentOptions {
  /** The working folder. Default: the current one. */
  readonly directory?: string
  /** `provider/model`, or a model of your own. Default: as for `loop run`. */
  readonly model?: string | CustomModel
  readonly judgeModel?: string
  /** Takes over when a round fails. A model of your own is asked with the role `escalation` instead. */
  readonly escalationModel?: string
  /** Plays the first round this often, side by side in copies, and merges the best. */
  readonly attempts?: number
  readonly baseUrl?: string
  readonly maxIterations?: number
  /** Works in a git worktree, and merges only what passes. */
  readonly isolate?: boolean
  /** Offered beside the built-in tools. */
  readonly tools?: ReadonlyArray<CustomTool>
  /** In place of the base prompt. The project's instructions and lessons still follow it. */
  readonly systemPrompt?: string
  /** Any keys of the config file, which these override. */
  readonly settings?: Readonly<Record<string, unknown>>
  /** In place of `process.env`, for keys, `LOOP_HOME` and the commands that run. */
  readonly env?: Readonly<Record<string, string | undefined>>
  /** Decides on what goes beyond the safe defaults. Without it, that is denied. */
  readonly approve?: (request: ApprovalRequest) => boolean | Promise<boolean>
  readonly onEvent?: (event: Event) => void
}

export interface LoopAgent {
  /** Each task carries on the conversation. Tasks that overlap take turns. */
  run(task: string | TaskOptions): Promise<TaskResult>
  /** Interrupts what is running, and stops MCP servers. */
  close(): Promise<void>
}

export interface ToolDefinition<Parameters, Input> {
  readonly name: string
  readonly description: string
  /** An Effect Schema or a JSON Schema, of an object. Arguments are checked against it before `run`. */
  readonly parameters: Parameters
  /** Read-only tools run side by side, and stay on offer under `readonly`. */
  readonly readOnly?: boolean
  /** A string goes to the model as it is, anything else as JSON. What it throws goes to the model as an error. */
  run(input: Input, context: { readonly signal: AbortSignal; readonly directory: string }): unknown
}

export type CustomTool = ToolDefinition<object, never>
