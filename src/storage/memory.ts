import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { Storage } from "./Storage.ts"

/** State that ends with the layer: for tests, and for replays, which must leave no trace. */
export const memoryStorage = Layer.sync(Storage, () => {
  const texts = new Map<string, string>()
  const locks = new Set<string>()
  return {
    read: (name) => Effect.sync(() => texts.get(name)),
    write: (name, text) => Effect.sync(() => texts.set(name, text)),
    appendLine: (name, line) => Effect.sync(() => texts.set(name, `${texts.get(name) ?? ""}\n${line}`)),
    list: (folder) =>
      Effect.sync(() => {
        const inside = [...texts.keys()].filter((name) => name.startsWith(`${folder}/`))
        return [...new Set(inside.map((name) => name.slice(folder.length + 1).replace(/\/.*/, "")))].sort()
      }),
    remove: (name) =>
      Effect.sync(() => {
        for (const each of texts.keys()) if (`${each}/`.startsWith(`${name}/`)) texts.delete(each)
      }),
    tryLock: (name) =>
      Effect.acquireRelease(
        Effect.sync(() => !locks.has(name) && locks.add(name).has(name)),
        (held) => Effect.sync(() => held && locks.delete(name)),
      ),
  }
})
