import { edit } from "./edit.ts"
import { read } from "./read.ts"
import { glob, search } from "./search.ts"
import { shell } from "./shell.ts"
import type { Tool } from "./Tool.ts"
import { write } from "./write.ts"

const all = [read, write, edit, search, glob, shell]

export type ToolServices = (typeof all)[number] extends infer Each ? (Each extends Tool<infer R> ? R : never) : never

/** The tools that work on the workspace alone, which are all that a replay gets. */
export const workspaceTools: ReadonlyArray<Tool<ToolServices>> = all
