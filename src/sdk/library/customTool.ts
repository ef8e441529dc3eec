import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import { makeTool, type Tool, ToolError } from "../../agent/tools/Tool.ts"
import { messageOf, SetupError } from "../../domain/errors.ts"
import { Workspace } from "../../host/Workspace.ts"
import type { CustomTool } from "./types.ts"

const checkAgainst = Effect.fnUntraced(function* (name: string, jsonSchema: object, input: unknown) {
  const { Validator } = yield* Effect.promise(() => import("./jsonSchema.vendor.ts"))
  const { valid, errors } = new Validator(structuredClone(jsonSchema), "2020-12").validate(input)
  if (valid) return input
  return yield* new ToolError({ message: `Bad arguments for ${name}: ${errors.map(({ error }) => error).join(" ")}` })
})

const adapt = (tool: CustomTool): Tool<Workspace> => {
  const { name, description, parameters, readOnly = false } = tool
  const run = Effect.fnUntraced(function* (input: unknown) {
    const { directory } = yield* Workspace
    const output = yield* Effect.tryPromise({
      try: async (signal) => tool.run(input as never, { signal, directory }),
      catch: (error) => new ToolError({ message: messageOf(error) }),
    })
    return { text: typeof output === "string" ? output : (JSON.stringify(output) ?? ""), assisted: true }
  })
  if (Schema.isSchema(parameters))
    return makeTool({ name, description, readOnly, run, parameters: parameters as Schema.Schema<unknown> })
  return {
    name,
    description,
    readOnly,
    parameters: { ...parameters },
    run: (input) => Effect.flatMap(checkAgainst(name, parameters, input), run),
  }
}

/** A tool of the Promise API as the tool path takes it. What a provider would reject is refused here, with its name. */
export const fromCustomTool = (tool: CustomTool) =>
  Effect.try({ try: () => adapt(tool), catch: messageOf }).pipe(
    Effect.filterOrFail(
      ({ name }) => /^[a-zA-Z][\w-]{0,63}$/.test(name),
      () => "a name is a letter, then up to 63 letters, digits, _ or -",
    ),
    Effect.filterOrFail(
      ({ parameters }) => parameters.type === "object",
      () => "its parameters must be an Effect Schema or a JSON Schema of an object",
    ),
    Effect.mapError((why) => new SetupError({ message: `The tool "${tool.name}" cannot be used: ${why}.` })),
  )
