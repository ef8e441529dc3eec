import * as Effect from "effect/Effect"
import { join } from "../../domain/path.ts"
import type { Entry } from "../../host/snapshots/restore.ts"
import { Snapshots } from "../../host/snapshots/Snapshots.ts"
import type { Tests } from "../../host/tests/detect.ts"

/** A file that a command line runs or loads, as in `node scripts/check.js` or `./ci.sh`. */
const runFile =
  /(?:\b(?:node|tsx|ts-node|bash|sh|python3?|ruby|source)|--(?:require|import|config)|\s-[rc])(?:\s+--?[\w-]+)*[\s=]+([\w./-]+)|(?<=^|[\s;&|@])([\w./-]+\.sh|\.\/[\w./-]+)\b/gm

/** What the test command runs, be it through package.json's scripts, a Makefile or a shell script. */
export const runnerFiles = Effect.fnUntraced(function* (
  files: ReadonlyMap<string, Entry>,
  { command, directory }: Tests,
) {
  const snapshots = yield* Snapshots
  const inFolder = (name: string) => join(directory, name)
  const textOf = (path: string) => {
    const hash = files.get(path)?.split(" ")[1]
    return hash ? snapshots.git(["cat-file", "blob", hash]) : Effect.succeed("")
  }

  const texts = [command]
  if (/\b(npm|pnpm|yarn|bun)\b/.test(command)) {
    const manifest = yield* textOf(inFolder("package.json"))
    const scripts = [...manifest.matchAll(/"([\w:.-]+)"\s*:\s*"((?:[^"\\]|\\.)*)"/g)]
    const isCalled = (name: string) => texts.some((text) => text.split(/[\s;&|]+/).includes(name))
    // A script may call one that stands above it, so the list is gone through until nothing is added.
    for (let known = 0; known < texts.length; ) {
      known = texts.length
      for (const [, name = "", body = ""] of scripts)
        if (isCalled(name.replace(/^(pre|post)(?=test)/, "")) && !texts.includes(body)) texts.push(body)
    }
  }
  if (/\bmake\b/.test(command)) texts.push(yield* textOf(inFolder("Makefile")))

  const found = new Set<string>()
  for (const text of texts) {
    for (const [, loaded, run] of text.matchAll(runFile)) {
      const path = inFolder(loaded ?? run ?? "")
      if (!files.has(path) || found.has(path)) continue
      found.add(path)
      if (path.endsWith(".sh")) texts.push(yield* textOf(path))
    }
  }
  return found
})
