import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import { Sandbox } from "../../host/sandbox/Sandbox.ts"
import { Shell } from "../../host/shell/Shell.ts"
import { commandsAreReadOnly } from "../planMode.ts"
import { liveOutput } from "./liveOutput.ts"
import { requireApproval } from "./permission.ts"
import { makeTool, ToolError } from "./Tool.ts"

const DEFAULT_TIMEOUT_SECONDS = 120
const MAX_TIMEOUT_SECONDS = 3600

const wantedTerminal = /terminal is required|no tty|not a tty|\/dev\/tty/i
const hitSandbox =
  /Read-only file system|EROFS|Network is unreachable|Could not resolve host|name resolution|EAI_AGAIN|ENETUNREACH/i

const hintFor = (output: string, sandboxed: boolean): string => {
  if (wantedTerminal.test(output)) return "; there is no terminal, so use a non-interactive form"
  return sandboxed && hitSandbox.test(output) ? "; the sandbox may be why, see `unsandboxed`" : ""
}

export const shell = makeTool({
  name: "shell",
  description:
    "Run bash in the working folder, with no input. Sandboxed: no network, writes only to the workspace and /tmp; unsandboxed asks the user to lift that. `cmd &` lives until the task ends. timeout: seconds, default 120.",
  parameters: Schema.Struct({
    command: Schema.String,
    timeout: Schema.optional(Schema.Number),
    unsandboxed: Schema.optional(Schema.Boolean),
  }),
  run: Effect.fn("shell")(function* ({ command, timeout, unsandboxed }) {
    const sandbox = yield* (yield* Sandbox).state
    const readOnly = yield* commandsAreReadOnly
    if (readOnly && (unsandboxed || !sandbox.on || sandbox.name === "container"))
      return yield* new ToolError({
        message: "Not run: this request is read-only, and only a sandbox can hold a command to that.",
      })
    const sandboxed = sandbox.on && !unsandboxed
    if (!sandboxed) {
      const reason = sandbox.on ? "The command would run outside the sandbox." : sandbox.why
      yield* requireApproval({ action: "run", subject: command, reason })
    }
    const timeoutSeconds = Math.min(timeout && timeout > 0 ? timeout : DEFAULT_TIMEOUT_SECONDS, MAX_TIMEOUT_SECONDS)
    const { exitCode, output } = yield* (yield* Shell).run(command, {
      mode: readOnly ? "readonly" : sandboxed ? "agent" : "approved",
      timeoutSeconds,
      onOutput: yield* liveOutput,
    })
    const failed = exitCode !== 0
    const text = `${output.trimEnd() || "(no output)"}\n[exit code ${exitCode}${failed ? hintFor(output, sandboxed && !readOnly) : ""}]`
    return { text, failed, assisted: !sandboxed }
  }, Effect.scoped),
})
