import { existsSync, statSync } from "node:fs"
import { join, resolve } from "node:path"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import { Scratch } from "../Scratch.ts"
import { Sandbox } from "./Sandbox.ts"

/** The scratch folder that sandboxed commands have as their temp folder. */
export const TEMP = "tmp"

/**
 * Gives the file tools the same /tmp as commands. For a path under /tmp, this is where commands have it, with the
 * folder that holds all such files. What exists only in the real /tmp, such as a project, keeps its own path.
 */
export const inSharedTemp = Effect.fnUntraced(function* (given: string) {
  const [, top, first, ...rest] = resolve("/", given).split("/")
  if (!given.startsWith("/") || top !== "tmp") return undefined
  const services = Option.all([yield* Effect.serviceOption(Sandbox), yield* Effect.serviceOption(Scratch)])
  if (Option.isNone(services)) return undefined
  const [sandbox, scratch] = services.value
  const state = yield* sandbox.state
  if (!state.on || state.name === "container") return undefined
  // On macOS, commands have the real one.
  if (state.name === "sandbox-exec") return { path: resolve(given), folder: "/private/tmp" }
  const folder = scratch.folder(TEMP)
  const path = join(folder, first ?? "", ...rest)
  const isRealOnly = first && existsSync(join("/tmp", first)) && !(existsSync(path) && statSync(path).isFile())
  return isRealOnly ? undefined : { path, folder }
})
