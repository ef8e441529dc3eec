// How long the first request waits for the brief: finding the tests and looking at the project, each time in a new process.
// Usage: node bench/brief.mjs FILES
import { execFileSync } from "node:child_process"
import { join } from "node:path"
import { buildSync } from "esbuild"
import { base, env, makeRepository, median, root, write } from "./support.mjs"

const contents = `
import * as Effect from "effect/Effect"
import { writeBrief } from "./src/agent/context/brief.ts"
import { projectLayer } from "./src/layers.ts"
import { planTests } from "./src/task/testPlan.ts"

Effect.runPromise(Effect.provide(Effect.gen(function* () {
  const began = performance.now()
  yield* writeBrief((yield* planTests({}))?.command)
  console.log(performance.now() - began)
}), projectLayer(".", [])))`
const outfile = join(base, "brief.cjs")
const stdin = { contents, resolveDir: join(import.meta.dirname, "..") }
buildSync({ stdin, outfile, bundle: true, platform: "node", logLevel: "error" })

const files = Number(process.argv[2] ?? 1000)
makeRepository(files)
write("package.json", '{"scripts": {"test": "node --test"}}')
const times = Array.from({ length: 11 }, () => Number(execFileSync(process.execPath, [outfile], { cwd: root, env })))
console.log(`${files} files: median ${median(times).toFixed(1)} ms`)
