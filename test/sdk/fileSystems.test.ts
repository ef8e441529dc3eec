import { join } from "node:path"
import { FileSystem } from "@effect/platform/FileSystem"
import * as NodeFileSystem from "@effect/platform-node/NodeFileSystem"
import { expect, it } from "@effect/vitest"
import * as Effect from "effect/Effect"
import * as FastCheck from "effect/FastCheck"
import { diskFileSystem } from "../../src/sdk/effect.ts"
import { memoryFileSystem } from "../../src/sdk/testing/index.ts"
import { tempFolder } from "../support/project.ts"

const calls = {
  write: (fs, path) => fs.writeFileString(path, "one"),
  append: (fs, path) => fs.writeFileString(path, "two", { flag: "a" }),
  create: (fs, path) => fs.writeFileString(path, "new", { flag: "wx" }),
  overwrite: (fs, path) => fs.writeFileString(path, "1", { flag: "r+" }),
  read: (fs, path) => fs.readFileString(path),
  type: (fs, path) => Effect.map(fs.stat(path), ({ type }) => type),
  list: (fs, path) => Effect.map(fs.readDirectory(path), (names) => names.sort()),
  makeFolder: (fs, path) => Effect.asVoid(fs.makeDirectory(path)),
  makeFolders: (fs, path) => Effect.asVoid(fs.makeDirectory(path, { recursive: true })),
  remove: (fs, path) => fs.remove(path),
  removeTree: (fs, path) => fs.remove(path, { recursive: true }),
  rename: (fs, path, other) => fs.rename(path, other),
}

const paths = FastCheck.constantFrom("a", "b", "a/a", "a/b", "b/a", "a/a/a")
const steps = FastCheck.array(FastCheck.tuple(FastCheck.constantFrom(...Object.keys(calls)), paths, paths), {
  minLength: 30,
  maxLength: 30,
})

/** What each step gave, and which paths there are in the end. */
const play = (layer, script) =>
  Effect.gen(function* () {
    const fs = yield* FileSystem
    const root = tempFolder()
    yield* fs.makeDirectory(root, { recursive: true })
    const results = yield* Effect.forEach(script, ([name, path, other]) =>
      Effect.orElseSucceed(calls[name](fs, join(root, path), join(root, other)), () => "failed"),
    )
    return [results, (yield* fs.readDirectory(root, { recursive: true })).sort()]
  }).pipe(Effect.provide(layer))

it.live.each([
  ["on disk", diskFileSystem],
  ["in memory", memoryFileSystem()],
])("the file system %s does what Node's does", ([, layer]) =>
  Effect.gen(function* () {
    for (const script of FastCheck.sample(steps, { seed: 1, numRuns: 40 }))
      expect(yield* play(layer, script), script.join(" ")).toEqual(yield* play(NodeFileSystem.layer, script))
  }),
)
