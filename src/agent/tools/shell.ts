import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import { notice } from "../../domain/Event.ts"
import { paragraphs } from "../../domain/text.ts"
import { Sandbox } from "../../host/sandbox/Sandbox.ts"
import { describeJob } from "../../host/shell/jobs.ts"
import { Shell } from "../../host/shell/Shell.ts"
import { Caller } from "../AgentRun.ts"
import { commandsAreReadOnly } from "../readOnly.ts"
import { liveOutput } from "./liveOutput.ts"
import { networkAccess, requireApproval } from "./permission.ts"
import { makeTool, ToolError } from "./Tool.ts"

const DEFAULT_TIMEOUT_SECONDS = 120
const MAX_TIMEOUT_SECONDS = 3600

const wantedTerminal = /terminal is required|no tty|not a tty|\/dev\/tty/i

const hintFor = (output: string, sandboxProblem: string | undefined): string => {
  if (wantedTerminal.test(output)) return "; there is no terminal, so use a non-interactive form"
  return sandboxProblem ? `. ${sandboxProblem} Only the user can, so tell them, or ask with \`unsandboxed\`` : ""
}

/** The result says how to read and stop a job, which costs nothing until there is one. */
const startJob = Effect.fnUntraced(function* (command: string, sandboxed: boolean) {
  const { jobs } = yield* Shell
  const job = yield* jobs.start(command, sandboxed ? "agent" : "approved")
  const isRunning = job.state === "running"
  if (isRunning) yield* notice(describeJob(job))
  const usage = isRunning && `Its output goes to ${job.log}. To stop it: command "stop ${job.id}", job true.`
  const failed = typeof job.state === "object" && job.state.exitCode !== 0
  return { text: paragraphs(yield* jobs.output(job.id), describeJob(job), usage), failed, assisted: !sandboxed }
})

const stopJob = (id: number) =>
  Effect.flatMap(Shell, ({ jobs }) => jobs.stop(id)).pipe(
    Effect.mapBoth({ onSuccess: describeJob, onFailure: ({ message }) => new ToolError({ message }) }),
  )

export const shell = makeTool({
  name: "shell",
  description:
    "Run bash in the working folder, with no input. Sandboxed: writes only to the workspace and /tmp, and asks the user for each host; unsandboxed asks to lift that. `cmd &` lives until you answer; job keeps a server or watcher running for the user. timeout: seconds, default 120.",
  parameters: Schema.Struct({
    command: Schema.String,
    timeout: Schema.optional(Schema.Number),
    unsandboxed: Schema.optional(Schema.Boolean),
    job: Schema.optional(Schema.Boolean),
  }),
  run: Effect.fn("shell")(function* ({ command, timeout, unsandboxed, job }) {
    const sandbox = yield* (yield* Sandbox).state
    const readOnly = yield* commandsAreReadOnly((yield* Caller)?.run)
    if (readOnly && (job || unsandboxed || !sandbox.on || sandbox.name === "container")) {
      const message = "Not run: this request is read-only, which allows only plain commands in a sandbox."
      return yield* new ToolError({ message })
    }
    const toStop = job ? /^\s*stop (\d+)\s*$/.exec(command)?.[1] : undefined
    if (toStop) return yield* stopJob(Number(toStop))

    const sandboxed = sandbox.on && !unsandboxed
    if (!sandboxed) {
      const reason = sandbox.on ? "The command would run outside the sandbox." : sandbox.why
      yield* requireApproval({ action: "run", subject: command, reason })
    }
    if (job) return yield* startJob(command, sandboxed)

    const { exitCode, output, sandboxProblem, usedNetwork } = yield* (yield* Shell).run(command, {
      mode: readOnly ? "readonly" : sandboxed ? "agent" : "approved",
      timeoutSeconds: Math.min(timeout && timeout > 0 ? timeout : DEFAULT_TIMEOUT_SECONDS, MAX_TIMEOUT_SECONDS),
      onOutput: yield* liveOutput,
      network: yield* networkAccess,
    })
    const failed = exitCode !== 0
    const text = `${output.trimEnd() || "(no output)"}\n[exit code ${exitCode}${failed ? hintFor(output, sandboxProblem) : ""}]`
    return { text, failed, assisted: !sandboxed || usedNetwork === true }
  }, Effect.scoped),
})
