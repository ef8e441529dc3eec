import * as Effect from "effect/Effect"
import { loadSubagents } from "../subagents.ts"
import { edit } from "./edit.ts"
import { read } from "./read.ts"
import { glob, search } from "./search.ts"
import { shell } from "./shell.ts"
import type { Tool } from "./Tool.ts"
import { task } from "./task.ts"
import { todo } from "./todo.ts"
import { write } from "./write.ts"

/** The tools that need nothing from outside the workspace, so a replay has them too. */
export const builtInTools = Effect.map(loadSubagents, (agents) => [
  read,
  write,
  edit,
  search,
  glob,
  shell,
  todo,
  task(agents),
])

type ServicesOf<Each> = Each extends Tool<infer R> ? R : never
export type ToolServices = ServicesOf<Effect.Effect.Success<typeof builtInTools>[number]>
