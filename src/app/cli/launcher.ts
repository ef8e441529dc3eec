// The bin, built as CommonJS. It runs the bundle from V8's compiled code, which halves start-up. That code was saved by
// an earlier run, or else by the build: see scripts/precompile.mjs.
// biome-ignore lint/style/noRestrictedImports: it runs before Effect is loaded
import { mkdirSync, readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs"
import { setFlagsFromString } from "node:v8"
import { Script } from "node:vm"
import { loopFolders } from "../../host/folders.ts"

/** A hash of the built files, set by the build. V8 checks only a source's length. */
declare const BUILD_ID: string
/** The libraries that start-up may load, as the bundle requires them. Set by the build. */
declare const START_UP_VENDORS: ReadonlyArray<string>

const folder = `${loopFolders(process.env).cache}/code`
const build = `${BUILD_ID}-${process.version}`

/** Compiled code only saves time, so no trouble with it may stop a command. */
const quietly = <A>(operation: () => A): A | undefined => {
  try {
    return operation()
  } catch {
    return undefined
  }
}

/**
 * Flags for V8, each with its usual value and with ours. `loop` mostly waits, so it gains little from a heap that grows
 * fast, or from machine code for what start-up runs only a few times. Later versions of Node optimize less eagerly.
 */
const flags = [
  ["--semi-space-growth-factor", 2, 1],
  ["--heap-growing-percent", 0, 20],
  ...(process.version.startsWith("v20.") ? [["--interrupt-budget", 67_584, 1_000_000]] : []),
]
const USUAL_FLAGS = `${flags.map(([name, usual]) => `${name}=${usual}`).join(" ")} --incremental-marking`
const OUR_FLAGS = flags.map(([name, , ours]) => `${name}=${ours}`).join(" ")

// A full collection during start-up costs a tenth of it and frees little, so it is put off until that is over.
const START_UP_MS = 250
let currentFlags = `${OUR_FLAGS} --no-incremental-marking`
setTimeout(() => {
  currentFlags = `${OUR_FLAGS} --incremental-marking`
  setFlagsFromString(currentFlags)
}, START_UP_MS).unref()

/** For whatever reads or writes compiled code: V8 rejects it under flags other than it was saved with, Node's own too. */
const withUsualFlags = <A>(operation: () => A): A => {
  setFlagsFromString(USUAL_FLAGS)
  try {
    return operation()
  } finally {
    setFlagsFromString(currentFlags)
  }
}

/** The scripts that this user has no compiled code for, by the file to save it in. */
const unsaved = new Map<string, Script>()

const sourceOf = (file: string) => readFileSync(`${__dirname}/${file}`, "latin1")

/** Runs a file whose source is one function. `kind` keeps apart the code of runs that use different parts of it. */
const run = (file: string, source: string, kind = ""): unknown => {
  const name = file.replace(/^.*\/|\.cjs$/g, "")
  const saved = `${folder}/${build}-${name}${kind}`
  const own = quietly(() => readFileSync(saved))
  const cachedData = own ?? quietly(() => readFileSync(`${__dirname}/compiled/${name}`))
  const script = withUsualFlags(() => new Script(source, { filename: file, cachedData }))
  if (!own || script.cachedDataRejected) unsaved.set(saved, script)
  const module = { exports: {} }
  script.runInThisContext()(load, module, module.exports, `${__dirname}/${file}`)
  return module.exports
}

const saveCode = () => {
  mkdirSync(folder, { recursive: true, mode: 0o700 })
  for (const name of readdirSync(folder)) if (!name.startsWith(build)) rmSync(`${folder}/${name}`, { force: true })
  for (const [path, script] of unsaved) {
    writeFileSync(`${path}.${process.pid}`, script.createCachedData(), { mode: 0o600 })
    renameSync(`${path}.${process.pid}`, path)
  }
}
process.on("exit", (code) => code <= 1 && unsaved.size > 0 && quietly(() => withUsualFlags(saveCode)))

const modules = new Map<string, unknown>()
const once = (name: string, make: () => unknown) => modules.get(name) ?? modules.set(name, make()).get(name)

const requireNow = (name: string) =>
  once(name, () => withUsualFlags(() => require(name))) as Record<PropertyKey, unknown>
// The source loads some of Node's modules this way, to put that off.
const { getBuiltinModule } = process
process.getBuiltinModule = (name: string) => once(name, () => withUsualFlags(() => getBuiltinModule(name))) as never

const slowToLoad = /^node:(child_process|crypto|fs\/promises|readline|stream\/|timers\/)/

/** The bundle's `require`. Node's heavier modules load when something of theirs is first used. */
const load = (name: string): unknown => {
  if (slowToLoad.test(name))
    return Object.create(new Proxy({}, { get: (_, key) => (key === "__esModule" ? undefined : requireNow(name)[key]) }))
  if (!START_UP_VENDORS.includes(name)) return requireNow(name)
  return once(name, () => run(name, `(function (require, module, exports, __filename) {${sourceOf(name)}\n})`))
}

// Effect reads a stack trace as it loads, which would make V8 index every line of the bundle.
const { stackTraceLimit } = Error
Error.stackTraceLimit = 0
// V8 saves the functions that have run, so tasks get a file apart from the other commands.
const runsTask = process.argv.includes("run") || process.argv.includes("-p")
run("cli.cjs", sourceOf("cli.cjs"), runsTask ? "" : "-other")
Error.stackTraceLimit = stackTraceLimit
