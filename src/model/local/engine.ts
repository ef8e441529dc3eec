import { pathToFileURL } from "node:url"
import { FileSystem } from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import type { Variables } from "../../domain/Environment.ts"
import { notice } from "../../domain/Event.ts"
import { SetupError } from "../../domain/errors.ts"
import { join } from "../../domain/path.ts"
import { exec } from "../../host/exec.ts"
import { exists, orSetupError } from "../../host/files.ts"
import { loopFolders } from "../../host/folders.ts"
import { exclusively } from "./exclusively.ts"
import type { LlamaLibrary } from "./llama.ts"

const VERSION = "3.21.1"
export const ENGINE = `node-llama-cpp ${VERSION}`
/** The packed size of the largest set below, with its dependencies. */
export const ENGINE_BYTES = 80e6

/** Left to itself, npm would add CUDA builds that are many times the size. Vulkan drives those cards too. */
const builds: Readonly<Record<string, ReadonlyArray<string>>> = {
  "darwin-arm64": ["mac-arm64-metal"],
  "darwin-x64": ["mac-x64"],
  "linux-arm64": ["linux-arm64"],
  "linux-x64": ["linux-x64", "linux-x64-vulkan"],
}

export const engineFolder = (env: Variables): string => join(loopFolders(env).cache, `node-llama-cpp-${VERSION}`)

const FAILURE = `Could not install ${ENGINE}`
const cannotInstall = (why: string) => new SetupError({ message: `${FAILURE}: ${why}` })

const install = Effect.fnUntraced(function* (folder: string) {
  if (yield* exists(folder)) return
  const fs = yield* FileSystem
  const platform = `${process.platform}-${process.arch}`
  const packages = builds[platform]?.map((build) => `@node-llama-cpp/${build}`)
  if (!packages) return yield* cannotInstall(`there is no build for ${platform}. Use a model server instead.`)
  const dependencies = Object.fromEntries(["node-llama-cpp", ...packages].map((name) => [name, VERSION]))

  yield* notice(`Installing ${ENGINE}.`)
  // The folder gets its name only when it is whole.
  const temp = `${folder}.part`
  yield* Effect.all([
    fs.remove(temp, { recursive: true, force: true }),
    fs.makeDirectory(temp),
    fs.writeFileString(join(temp, "package.json"), JSON.stringify({ private: true, dependencies })),
  ]).pipe(orSetupError(FAILURE))
  const flags = ["--ignore-scripts", "--omit=optional", "--no-audit", "--no-fund", "--loglevel=error"]
  const { exitCode, stderr } = yield* exec("npm", ["install", "--prefix", temp, ...flags], { cwd: temp })
  if (exitCode !== 0) return yield* cannotInstall(stderr.trim())
  yield* fs.rename(temp, folder).pipe(orSetupError(FAILURE))
})

export const installEngine = (folder: string) => exclusively(folder, install(folder))

export const importEngine = async (folder: string): Promise<LlamaLibrary> => {
  const { nativeImport } = await import("./nativeImport.vendor.ts")
  const entry = pathToFileURL(join(folder, "node_modules/node-llama-cpp/dist/index.js"))
  return (await nativeImport(entry.href)) as LlamaLibrary
}
