import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import { argumentsOf, type ToolCall } from "../../domain/Message.ts"
import { bullets, paragraphs } from "../../domain/text.ts"
import { Caller } from "../AgentRun.ts"
import { sideRun } from "../sideRun.ts"
import { explorer, type Subagent } from "../subagents.ts"
import { fitsPatterns } from "../toolRules.ts"
import { makeTool, ToolError } from "./Tool.ts"
import type { ToolsService } from "./Tools.ts"

const role = "You are a subagent. Only your last message goes back to the agent that called you, so make it complete."

/** The caller's own tools, so that `--tools`, approvals and hooks hold for a subagent too. It cannot delegate again. */
const toolsFor = (agent: Subagent, tools: ToolsService): ToolsService => {
  const specs = tools.specs.filter(({ name }) => name !== "task" && name !== "ask" && agent.mayUse(name))
  const names = specs.map(({ name }) => name)
  const objectionTo = (call: ToolCall) => {
    if (!names.includes(call.name)) return `You have no tool "${call.name}". Yours are: ${names.join(", ")}.`
    if (call.name === "shell" && agent.commands && !fitsPatterns(String(argumentsOf(call).command), agent.commands))
      return `Not run: you may run only ${agent.commands.join(", ")}, with no substitution or redirection.`
    return undefined
  }
  return {
    ...tools,
    specs,
    run: (call) => {
      const text = objectionTo(call)
      return text ? Effect.succeed({ text, failed: true }) : tools.run(call)
    },
  }
}

export const task = (agents: ReadonlyArray<Subagent>) =>
  makeTool({
    name: "task",
    description: `Hand a job to a subagent, which sees only your prompt. agent (default ${explorer.name}):\n${bullets(agents.map(({ name, description }) => `${name}: ${description}`))}`,
    parameters: Schema.Struct({ prompt: Schema.String, agent: Schema.optional(Schema.String) }),
    readOnly: agents.every(({ readOnly }) => readOnly),
    run: Effect.fn("task")(function* ({ prompt, agent: wanted }) {
      const caller = yield* Caller
      if (!caller) return yield* new ToolError({ message: "Only a running agent can start a subagent." })
      const agent = agents.find(({ name }) => name === (wanted?.trim().toLowerCase() || explorer.name))
      if (!agent) {
        const names = agents.map(({ name }) => name).join(", ")
        return yield* new ToolError({ message: `Unknown agent "${wanted}". The agents are: ${names}.` })
      }
      if (prompt.trim() === "") return yield* new ToolError({ message: "The prompt is empty." })

      const { system, beforeChange, onResult, readOnly } = caller.run
      const run = {
        system: paragraphs(system, role, agent.prompt),
        prompt: { role: "user", text: prompt },
        beforeChange,
        onResult,
        readOnly,
      } as const
      // A limit that holds for the whole task stops the caller too, at its next turn.
      return yield* sideRun(caller.callId, run, toolsFor(agent, caller.tools)).pipe(
        Effect.catchIf(
          (error) => error._tag === "LimitReached" || (error._tag === "ProviderError" && error.kind === "overflow"),
          ({ message }) => new ToolError({ message: `The subagent did not finish. ${message}` }),
        ),
      )
    }),
  })
