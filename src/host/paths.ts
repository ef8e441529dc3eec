import { existsSync, readdirSync } from "node:fs"
import { homedir } from "node:os"
import { isAbsolute, join, relative, sep } from "node:path"
import type { Variables } from "../domain/Environment.ts"

export const isInside = (folder: string, path: string): boolean => {
  const steps = relative(folder, path)
  return steps !== ".." && !steps.startsWith(`..${sep}`) && !isAbsolute(steps)
}

export const homeFolder = (env: Variables): string => env.HOME || homedir()

export const expandHome = (path: string, env: Variables): string =>
  path === "~" || path.startsWith("~/") ? join(homeFolder(env), path.slice(1)) : path

/** The names in a folder. What is not a readable folder has none. */
export const namesIn = (folder: string): Array<string> => {
  try {
    return existsSync(folder) ? readdirSync(folder) : []
  } catch {
    return []
  }
}
