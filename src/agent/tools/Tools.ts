import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Option from "effect/Option"
import * as Predicate from "effect/Predicate"
import { SetupError } from "../../domain/errors.ts"
import { parseJson } from "../../domain/json.ts"
import type { ToolCall, ToolSpec } from "../../domain/Message.ts"
import { Settings, toolNames } from "../../domain/Settings.ts"
import { provideDefaults } from "../../domain/services.ts"
import { MASK, Secrets } from "../../host/Secrets.ts"
import type { ModelFailure } from "../../model/Models.ts"
import { Hooks } from "./Hooks.ts"
import { fitResult } from "./limits.ts"
import { parseTextArguments, type Tool, ToolError, type ToolOutput } from "./Tool.ts"

export interface ToolResult extends ToolOutput {
  readonly denied?: boolean
  /** How long the call took, if that was a second or more. */
  readonly seconds?: number | undefined
}

export interface ToolsService {
  readonly specs: ReadonlyArray<ToolSpec>
  readonly isReadOnly: (name: string) => boolean
  /** Whether a tool tells `WriteLog` of its writes. For any other, all that changes during a call is the task's work. */
  readonly logsWrites?: (name: string) => boolean
  /** The one path for every call: decode, hooks, check, run, mask, cut to size. What goes wrong becomes the result. */
  readonly run: (call: ToolCall) => Effect.Effect<ToolResult, ModelFailure>
}

/** Applies `--tools`: names, `mcp__server` for all of a server's, `readonly` or `none`. */
const chooseTools = <R>(
  all: ReadonlyArray<Tool<R>>,
  wanted: ReadonlyArray<string>,
  isAbsent: (name: string) => boolean,
) => {
  const twin = all.find((tool, index) => all.findIndex(({ name }) => name === tool.name) < index)
  if (twin) return new SetupError({ message: `Two tools are named "${twin.name}". Rename one.` })
  const answersTo = (tool: Tool<R>, name: string) =>
    name === "all" ||
    (name === "readonly" && (tool.readOnly || tool.name === "shell")) ||
    `${tool.name.toLowerCase()}__`.startsWith(`${name}__`)
  const unknown = wanted.find(
    (name) => name !== "none" && !isAbsent(name) && !all.some((tool) => answersTo(tool, name)),
  )
  if (unknown === undefined) return Effect.succeed(all.filter((tool) => wanted.some((name) => answersTo(tool, name))))
  return new SetupError({
    message: `Unknown tool "${unknown}". Choose from ${all.map(({ name }) => name).join(", ")}, readonly or none.`,
  })
}

const decodeArguments = (call: ToolCall): Effect.Effect<Record<string, unknown>, ToolError> => {
  const input = Option.getOrUndefined(parseJson(call.arguments.trim() || "{}"))
  // Models often send null for a parameter that they mean to leave out.
  if (Predicate.isRecord(input))
    return Effect.succeed(Object.fromEntries(Object.entries(input).filter(([, value]) => value !== null)))
  return new ToolError({
    message:
      "The arguments were cut off or are not a JSON object, so nothing was run. Send the call again, in smaller pieces if it is long.",
  })
}

export const makeTools = Effect.fnUntraced(function* <R>(tools: ReadonlyArray<Tool<R>>) {
  const services = yield* Effect.context<R>()
  const { screen, noteWritten } = yield* Secrets
  const { aroundTool } = yield* Hooks
  const byName = new Map(tools.map((tool) => [tool.name, tool]))

  const attempt = (call: ToolCall) => {
    const tool = byName.get(call.name)
    if (!tool)
      return new ToolError({
        message: `Unknown tool "${call.name}". The tools are: ${[...byName.keys()].join(", ") || "none"}.`,
      })
    if (call.name === "shell" && call.arguments.includes(MASK))
      return new ToolError({ message: `The command has "${MASK}", which would replace a real secret. Work around it.` })
    noteWritten(call.arguments)
    // The caller's context wins, so that a tool sees the running task's events, meter and user.
    const decoded = Effect.map(decodeArguments(call), (input) => parseTextArguments(tool, input))
    return Effect.flatMap(decoded, (input) =>
      aroundTool(
        call.name,
        input,
        Effect.suspend(() => tool.run(input)),
      ),
    ).pipe(provideDefaults(services))
  }

  return Tools.of({
    specs: tools.map(({ name, description, parameters }) => ({ name, description, parameters })),
    isReadOnly: (name) => byName.get(name)?.readOnly ?? true,
    logsWrites: (name) => ["write", "edit", "shell", "task"].includes(name),
    run: (call) =>
      Effect.suspend(() => attempt(call)).pipe(
        Effect.catchTag("ToolError", ({ message, denied }) =>
          Effect.succeed<ToolResult>({ text: message, failed: true, denied }),
        ),
        Effect.catchAllDefect((defect) =>
          Effect.succeed<ToolResult>({ text: `${call.name} crashed: ${defect}`, failed: true }),
        ),
        Effect.flatMap((result) => Effect.map(screen(result.text), (text) => ({ ...result, text: fitResult(text) }))),
      ),
  })
})

export class Tools extends Context.Tag("loop/Tools")<Tools, ToolsService>() {
  /** Offers those of the given tools that the settings allow. A name that `isAbsent` knows is no mistake. */
  static readonly layer = <R>(all: ReadonlyArray<Tool<R>>, isAbsent = (_name: string) => false) =>
    Layer.effect(
      Tools,
      Settings.pipe(
        Effect.flatMap((settings) => chooseTools(all, toolNames(settings), isAbsent)),
        Effect.flatMap(makeTools),
      ),
    )
}
