import * as Effect from "effect/Effect"
import type { Variables } from "../../domain/Environment.ts"
import { SetupError } from "../../domain/errors.ts"
import { basename, resolve } from "../../domain/path.ts"
import { isA } from "../../host/files.ts"
import { expandHome } from "../../host/paths.ts"

export interface HubName {
  readonly repository: string
  /** A quantisation, such as `Q4_K_M`, or a file's path in the repository. */
  readonly choice: string | undefined
}

const refuse = (message: string) => new SetupError({ message })
const isGguf = (path: string) => /\.gguf$/i.test(path)
const onHub =
  /^(?:hf:|(?:https:\/\/)?(?:hf|huggingface)\.co\/)?(\w[\w.-]*\/\w[\w.-]*)(?:[:/](?:(?:blob|resolve)\/main\/)?(.+))?$/

/** What follows `local/`: the path of a file, or a model on Hugging Face. */
export const parseName = Effect.fnUntraced(function* (name: string, env: Variables) {
  const path = resolve(expandHome(name, env))
  const [, repository, choice] = onHub.exec(name) ?? []
  if ((isGguf(name) || !repository) && (yield* isA("File", path))) return path
  if (repository && !isGguf(repository)) return { repository, choice } satisfies HubName
  if (isGguf(name)) return yield* refuse(`There is no model file at ${path}.`)
  return yield* refuse(
    `"${name}" is no local model. Name a file, as local/./model.gguf, or a repository, as local/OWNER/NAME.`,
  )
})

const PART = /-(\d{5})-of-(\d{5})\.gguf$/i
const USUAL_CHOICE = "Q4_K_M"

/** A large model comes as numbered files. */
const partsOf = (first: string): Array<string> =>
  Array.from({ length: Number(PART.exec(first)?.[2] ?? 1) }, (_, index) =>
    first.replace(PART, (end) => `-${String(index + 1).padStart(5, "0")}${end.slice(6)}`),
  )

/** Each model among these files, by its first file. `mmproj` files hold a model's eyes, and are none themselves. */
export const modelsAmong = (paths: ReadonlyArray<string>): Array<string> =>
  paths.filter((path) => isGguf(path) && !/mmproj/i.test(basename(path)) && Number(PART.exec(path)?.[1] ?? 1) === 1)

/** The files of the chosen model, if all of them are there. It serves for the hub's list and the cache's alike. */
export const chooseFiles = (paths: ReadonlyArray<string>, choice: string | undefined): Array<string> | undefined => {
  const models = modelsAmong(paths).sort((a, b) => a.length - b.length)
  const wanted = (choice ?? USUAL_CHOICE).toLowerCase()
  const fits = (path: string) => {
    const stem = path.replace(PART, ".gguf").toLowerCase()
    return path.toLowerCase() === wanted || [..."-._/"].some((mark) => `/${stem}`.endsWith(`${mark}${wanted}.gguf`))
  }
  const first = models.find(fits) ?? (choice === undefined && models.length === 1 ? models[0] : undefined)
  const parts = first === undefined ? undefined : partsOf(first)
  return parts?.every((part) => paths.includes(part)) ? parts : undefined
}
