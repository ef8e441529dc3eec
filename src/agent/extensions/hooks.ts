import { FileSystem } from "@effect/platform/FileSystem"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import { Environment } from "../../domain/Environment.ts"
import { notice } from "../../domain/Event.ts"
import type { Hook } from "../../domain/extensionSettings.ts"
import { randomName } from "../../domain/id.ts"
import { join, resolve } from "../../domain/path.ts"
import { Settings } from "../../domain/Settings.ts"
import { clipMiddle, oneLine, paragraphs } from "../../domain/text.ts"
import { Scratch } from "../../host/Scratch.ts"
import { Secrets } from "../../host/Secrets.ts"
import { Shell } from "../../host/shell/Shell.ts"
import { Workspace } from "../../host/Workspace.ts"
import { type HooksService, noHooks } from "../tools/Hooks.ts"
import type { ToolOutput } from "../tools/Tool.ts"
import { scriptLine } from "./script.ts"

const DEFAULT_SECONDS = 60
const MAX_COMPLAINT = 4000

const isFor = (tool: string, { tools = ["*"] }: Hook): boolean =>
  tools
    .flatMap((names) => names.toLowerCase().split(/[\s,|]+/))
    .some((name) =>
      name.endsWith("*") ? tool.toLowerCase().startsWith(name.slice(0, -1)) : tool.toLowerCase() === name,
    )

/** Runs a hook's command with the event as JSON on its input. `words` are its `$0`, `$1` and so on. */
const runCommand = Effect.fn("runHook")(function* (
  hook: Hook,
  event: object,
  variables: Record<string, string | undefined>,
  words: ReadonlyArray<string> = [],
) {
  const env = yield* Environment
  const fs = yield* FileSystem
  const { mask } = yield* Secrets
  const inputFile = join((yield* Scratch).folder("output"), `${randomName()}.json`)
  const json = JSON.stringify(event, (_, value: unknown) => (typeof value === "string" ? mask(value) : value))
  yield* Effect.acquireRelease(fs.writeFileString(inputFile, json, { mode: 0o600 }), () =>
    Effect.ignore(fs.remove(inputFile)),
  )
  const named = Object.fromEntries((hook.env ?? []).map((name) => [name, env[name]]))
  const { root } = yield* Workspace
  const line = scriptLine({
    script: hook.command,
    folder: root,
    variables: { ...named, ...variables },
    words,
    inputFile,
  })
  // A hook mostly runs the project's own scripts, which the agent can edit. So it gets the tests' sandbox.
  return yield* (yield* Shell).run(line, {
    mode: hook.sandbox === false ? "approved" : "tests",
    timeoutSeconds: hook.timeout ?? DEFAULT_SECONDS,
  })
}, Effect.scoped)

/** Takes only the services that it needs, so that a hook's notices go to the task that it runs for. */
export const makeHookRunner = Effect.map(
  Effect.context<Shell | Scratch | Secrets | Workspace | FileSystem>(),
  (context) =>
    (...given: Parameters<typeof runCommand>) =>
      Effect.provide(runCommand(...given), Context.pick(Shell, Scratch, Secrets, Workspace, FileSystem)(context)),
)

/** The hooks in the settings. Those of a project are there only once it is trusted. */
export const makeHooks = Effect.gen(function* () {
  const { hooks } = yield* Settings
  const { directory } = yield* Workspace
  const runHook = yield* makeHookRunner
  /** Gives what the hook said if it failed, and nothing if it passed. */
  const run = (...given: Parameters<typeof runHook>) =>
    runHook(...given).pipe(
      Effect.match({
        onFailure: ({ message }) => `could not run: ${message}`,
        onSuccess: ({ exitCode, output }) =>
          exitCode === 0 ? "" : `ended with exit code ${exitCode}:\n${clipMiddle(output.trim(), MAX_COMPLAINT)}`,
      }),
      Effect.map((said) => said && `The hook \`${oneLine(given[0].command, 80)}\` ${said}`),
    )
  const hooksAt = (event: keyof typeof hooks): Array<Hook> =>
    (hooks[event] ?? []).map((hook) => (typeof hook === "string" ? { command: hook } : hook))

  const aroundTool: HooksService["aroundTool"] = Effect.fnUntraced(function* (name, input, call) {
    const facts = { tool_name: name, tool_input: input }
    const path = typeof input.path === "string" ? resolve(directory, input.path) : undefined
    const variables = { LOOP_TOOL: name, LOOP_PATH: path }

    for (const hook of hooksAt("before_tool").filter((hook) => isFor(name, hook))) {
      const complaint = yield* run(hook, { event: "before_tool", ...facts }, variables)
      if (complaint) return { text: `The call was blocked. ${complaint}`, failed: true, assisted: true }
    }
    // A call that was refused, or that never ran, fails here and has nothing for the next hooks to look at.
    let result: ToolOutput = yield* call
    const event = { event: "after_tool", ...facts, tool_output: result.text, failed: result.failed ?? false }
    for (const hook of hooksAt("after_tool").filter((hook) => isFor(name, hook))) {
      const complaint = yield* run(hook, event, variables)
      // It goes first, as the end of a long result is cut.
      if (complaint) result = { ...result, text: paragraphs(complaint, result.text), assisted: true }
    }
    return result
  })

  const afterTask: HooksService["afterTask"] = Effect.fnUntraced(function* (result) {
    for (const hook of hooksAt("after_task")) {
      const complaint = yield* run(hook, { event: "after_task", ...result }, { LOOP_STATUS: result.status })
      if (complaint) yield* notice(complaint)
    }
  })

  return { ...noHooks, aroundTool, afterTask } satisfies HooksService
})
