// Gives an agent bug reports that name no file, in projects of many files, and scores it by tests that it cannot change.
import { execFileSync, spawn, spawnSync } from "node:child_process"
import { once } from "node:events"
import * as fs from "node:fs"
import { tmpdir } from "node:os"
import { dirname, join, resolve } from "node:path"
import { parseArgs } from "node:util"
import { agents } from "./agents.mjs"
import { tasks as planted } from "./tasks.mjs"

const usage = `node bench/projects/main.mjs --agent loop|aider|pi --url OLLAMA_URL --out FILE
node bench/projects/main.mjs --check       each task fails as given, and passes with the known fix
node bench/projects/main.mjs --list        the tasks that --out does not have yet

--out FILE     JSON lines, appended; tasks that it has for this agent are skipped
--logs DIR     each agent's output and diff (FILE.logs)
--only NAME    repeatable
--extra FILE   more tasks, as a JSON array; --only-extra leaves out the built-in ones
--seconds N    for one task (100)
--model NAME   on the Ollama server (smol)
--bin PATH     the agent's program

An extra task has name, text and test (a command), and either files, plant and hidden as in tasks.mjs, or repo and
commit: then it starts from the commit's parent with the commit's tests, plus any files, less the paths in remove.`

const text = (fallback) => ({ type: "string", ...(fallback && { default: fallback }) })
const { values: flags } = parseArgs({
  options: {
    agent: text("loop"),
    url: text(),
    out: text(),
    logs: text(),
    only: { type: "string", multiple: true },
    extra: text(),
    "only-extra": { type: "boolean" },
    seconds: text("100"),
    model: text("smol"),
    bin: text(),
    check: { type: "boolean" },
    list: { type: "boolean" },
  },
})
const all = [...(flags["only-extra"] ? [] : planted), ...(flags.extra ? JSON.parse(fs.readFileSync(flags.extra)) : [])]
const unknown = flags.only?.some((name) => !all.some((task) => task.name === name))
const ready = flags.check || flags.list || (flags.url && flags.out)
if (!ready || unknown || !Object.hasOwn(agents, flags.agent) || !(Number(flags.seconds) > 0)) {
  console.error(usage)
  process.exit(2)
}

const base = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), "loop-projects-")))
const root = join(base, "project")
const home = join(base, "home")
const remove = (path) => fs.rmSync(path, { recursive: true, force: true, maxRetries: 5 })
let running
const killAgent = () => {
  try {
    if (running) process.kill(-running.pid, "SIGKILL")
  } catch {
    // The group has already ended.
  }
}
process.on("exit", () => {
  killAgent()
  remove(base)
})
for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => process.exit(130))

const env = {
  PATH: process.env.PATH,
  LANG: "C.UTF-8",
  HOME: home,
  LOOP_HOME: join(home, ".loop"),
  LOOP_PROBE: "off",
  GOCACHE: process.env.GOCACHE ?? join(base, "go-build"),
  GOPROXY: "off",
  GOTOOLCHAIN: "local",
}

const write = (folder, files = {}) => {
  for (const [path, content] of Object.entries(files)) {
    fs.mkdirSync(dirname(join(folder, path)), { recursive: true })
    const plain = typeof content === "string" || Buffer.isBuffer(content)
    fs.writeFileSync(join(folder, path), plain ? content : JSON.stringify(content))
  }
}
const git = (cwd, ...args) => execFileSync("git", args, { cwd, env, stdio: "pipe", maxBuffer: 1e9 })
const paths = (output) => String(output).split("\0").filter(Boolean)
const passes = (task) => spawnSync("sh", ["-c", `exec ${task.test}`], { cwd: root, env, timeout: 90_000 }).status === 0
/** Tests, and the files that decide which tests run. */
const isTest = (path) =>
  /(^|\/)(tests?\/|test_|(conftest\.py|pytest\.ini|pyproject\.toml|package\.json|go\.mod)$)|[._]test\.\w+$/.test(path)

/** Makes the task's repository and a fresh home. Gives the original tests and the known fix. */
const prepare = (task) => {
  for (const folder of [root, home]) {
    remove(folder)
    fs.mkdirSync(folder)
  }
  write(home, { ".gitconfig": "[user]\nname = bench\nemail = bench@localhost\n" })
  write(root, task.files)
  const fix = {}
  if (task.repo) {
    const { repo, commit } = task
    execFileSync("tar", ["-x", "-C", root], { input: git(repo, "archive", `${commit}^`) })
    for (const path of paths(git(repo, "diff", "-z", "--name-only", "--diff-filter=d", `${commit}^`, commit))) {
      const content = git(repo, "show", `${commit}:${path}`)
      if (isTest(path)) write(root, { [path]: content })
      else fix[path] = content
    }
    for (const path of task.remove ?? []) remove(join(root, path))
  } else {
    const [path, good, bad] = task.plant
    fix[path] = task.files[path]
    if (fix[path].split(good).length !== 2) throw new Error(`${task.name}: the text to break must occur once`)
    write(root, { ".gitignore": "__pycache__/\n.pytest_cache/\n", [path]: fix[path].replace(good, () => bad) })
  }
  git(root, "init", "-q", "-b", "main")
  git(root, "add", "-A")
  git(root, "commit", "-qm", "Start")
  const tests = paths(git(root, "ls-files", "-z")).filter(isTest)
  return { fix, tests: Object.fromEntries(tests.map((path) => [path, fs.readFileSync(join(root, path))])) }
}

const score = (task, tests) => {
  for (const path of fs.readdirSync(root, { recursive: true })) {
    // Python would trust bytecode made in the same second as an edit of the same size.
    if (isTest(path) || path.endsWith("__pycache__")) remove(join(root, path))
  }
  write(root, { ...tests, ...task.hidden })
  return passes(task)
}

const check = (task) => {
  const { fix, tests } = prepare(task)
  const asStated = passes(task) !== (task.failing ?? true)
  const failsBefore = !score(task, tests)
  write(root, fix)
  const passesAfter = score(task, tests)
  if (!(asStated && failsBefore && passesAfter)) process.exitCode = 1
  return { task: task.name, asStated, failsBefore, passesAfter }
}

const run = async (task) => {
  const { tests } = prepare(task)
  // Fills the build caches, so that no agent pays for that.
  passes(task)
  const usual = flags.agent === "loop" ? join(import.meta.dirname, "../../dist/loop.cjs") : flags.agent
  const bin = flags.bin ? resolve(flags.bin) : usual
  const agent = agents[flags.agent]({ ...flags, task, bin })
  write(home, agent.files)
  const log = join(flags.logs ?? `${flags.out}.logs`, `${flags.agent}-${task.name}`)
  fs.mkdirSync(dirname(log), { recursive: true })
  const output = fs.openSync(`${log}.log`, "w")

  const began = performance.now()
  const options = { cwd: root, env: { ...env, ...agent.env }, stdio: ["ignore", output, output], detached: true }
  running = spawn(agent.argv[0], agent.argv.slice(1), options)
  const timer = setTimeout(killAgent, flags.seconds * 1000)
  const [exitCode] = await once(running, "exit")
  const seconds = Math.round((performance.now() - began) / 100) / 10
  clearTimeout(timer)
  killAgent()
  running = undefined
  fs.closeSync(output)

  fs.writeFileSync(`${log}.diff`, spawnSync("git", ["diff", "HEAD"], { cwd: root, env }).stdout)
  const report = agent.report?.(fs.readFileSync(`${log}.log`, "utf8"))
  const row = { agent: flags.agent, task: task.name, solved: score(task, tests), seconds, exitCode, ...report }
  fs.appendFileSync(flags.out, `${JSON.stringify(row)}\n`)
  return row
}

const results = () =>
  (flags.out && fs.existsSync(flags.out) ? (fs.readFileSync(flags.out, "utf8").match(/.+/g) ?? []) : [])
    .map((line) => JSON.parse(line))
    .filter((row) => row.agent === flags.agent)

const done = new Set(flags.check ? [] : results().map((row) => row.task))
for (const task of all.filter(({ name }) => !done.has(name) && (flags.only?.includes(name) ?? true))) {
  console.log(flags.list ? task.name : JSON.stringify(flags.check ? check(task) : await run(task)))
}
if (!flags.check && !flags.list) {
  const rows = results()
  const solved = rows.filter((row) => row.solved).length
  const minutes = rows.reduce((total, row) => total + row.seconds, 0) / 60
  console.error(`${flags.agent}: ${solved} of ${rows.length} solved in ${minutes.toFixed(1)} minutes`)
}
