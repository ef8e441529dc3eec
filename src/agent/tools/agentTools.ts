import * as Effect from "effect/Effect"
import { loadSubagents } from "../subagents.ts"
import type { Tool } from "./Tool.ts"
import { task } from "./task.ts"
import { todo } from "./todo.ts"

export type AgentToolServices = ReturnType<typeof task> extends Tool<infer R> ? R : never

/** `todo` and `task`. They need nothing from outside the workspace, so a replay has them too. */
export const agentTools = Effect.map(loadSubagents, (agents) => [todo, task(agents)])
