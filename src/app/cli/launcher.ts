import { channel } from "node:diagnostics_channel"
import { mkdirSync, readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { Script } from "node:vm"
import { loopFolders } from "../../host/folders.ts"

// The bin, built as CommonJS. It runs the bundle from V8's compiled code, which an earlier run saved: that halves start-up.

/** A hash of the bundle, set by the build. V8 checks only the source's length. */
declare const BUILD_ID: string

const bundle = join(__dirname, "cli.cjs")
const folder = join(loopFolders(process.env).cache, "code")
const build = `${BUILD_ID}-${process.version}`
// V8 saves the functions that have run, so tasks get a file apart from the commands that run none of theirs.
const runsTask = process.argv.includes("run") || process.argv.includes("-p")
const cacheFile = join(folder, `${build}-${runsTask ? "task" : "other"}`)

/** The cache only saves time, so no trouble with it may stop a command. */
const quietly = <A>(operation: () => A): A | undefined => {
  try {
    return operation()
  } catch {
    return undefined
  }
}

const script = new Script(readFileSync(bundle, "latin1"), {
  filename: bundle,
  cachedData: quietly(() => readFileSync(cacheFile)),
})

const saveCache = () => {
  mkdirSync(folder, { recursive: true, mode: 0o700 })
  for (const name of readdirSync(folder)) if (!name.startsWith(build)) rmSync(join(folder, name), { force: true })
  writeFileSync(`${cacheFile}.${process.pid}`, script.createCachedData(), { mode: 0o600 })
  renameSync(`${cacheFile}.${process.pid}`, cacheFile)
}

const isCached = script.cachedDataRejected === false
if (!isCached) process.on("exit", (code) => code <= 1 && quietly(saveCache))

// `loop` mostly waits, so a heap that grows slowly costs it little. That is asked for only at the model's first
// answer: with other flags, V8 rejects all compiled code, Node's own included.
const responses = channel("http.client.response.finish")
const saveMemory = () => {
  responses.unsubscribe(saveMemory)
  process.getBuiltinModule("node:v8").setFlagsFromString("--semi-space-growth-factor=1 --heap-growing-percent=20")
}
if (isCached) responses.subscribe(saveMemory)

const slowToLoad = /^node:(child_process|crypto|fs\/promises|readline|stream\/|timers\/)/

/** Node's heavier modules load when something of theirs is first used, and not when they are imported. */
const loadLazily = (name: string): unknown =>
  slowToLoad.test(name)
    ? Object.create(new Proxy({}, { get: (_, key) => (key === "__esModule" ? undefined : require(name)[key]) }))
    : require(name)

// Effect reads a stack trace as it loads, which would make V8 index every line of the bundle.
const { stackTraceLimit } = Error
Error.stackTraceLimit = 0
script.runInThisContext()(loadLazily, bundle)
Error.stackTraceLimit = stackTraceLimit
