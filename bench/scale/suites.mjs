// Each suite sets a project up at a size, and gives what to measure in it. The cases run in order, a few times over.
import { randomUUID } from "node:crypto"
import { appendFileSync, cpSync, readdirSync, readFileSync, rmSync } from "node:fs"
import { join } from "node:path"
import { base, call, env, git, installSkills, makeRepository, root, write } from "../support.mjs"
import { agentModel, command, inUi, lastStep, library, models, overAcp, task, untilRequest } from "./measure.mjs"

const projects = join(env.LOOP_HOME, "projects")
const forget = (folder) => rmSync(folder, { recursive: true, force: true })
const shell = (line) => call("shell", { command: line })
const change = () => call("write", { path: "src/d0/f0.txt", content: randomUUID() })
const undo = () => command(["undo"], /Undo again/)
const status = () => command(["status", ...models])
const firstRequest = () => untilRequest(0)
const commit = (message) => git("add", "-A") + git("commit", "-qm", message)

// What the UI and an editor show once a task has its verdict.
const uiTask = ["Do it.", /9\/10.*tokens:.*A task/s]
const acpTask = ["Do it.", /9\/10.*passed/s]

/** One judged task through each front end. `script` gives the model's calls. */
const everywhere = (what, script, { flags = [], options = {} } = {}) => ({
  [`\`run\`, ${what}`]: () => task(script(), flags),
  [`The library, ${what}`]: () => library(script(), options),
  [`The UI, ${what}`]: () => inUi([uiTask], script(), flags),
  [`ACP, ${what}`]: () => overAcp([acpTask], script(), flags),
})

/** For attempts, whose requests come in no fixed order. */
const eachChanges = ({ messages }) => (messages.at(-1).role === "user" ? change() : undefined)

const noFindings = JSON.stringify({ summary: "Nothing to note.", findings: [] })

/** A review of the uncommitted changes, which some earlier case has made. */
const reviews = {
  "`review`": () => command(["review", ...agentModel], /Nothing to note/, [noFindings]),
  "The UI, `/review`": () => inUi([["/review", /Nothing to note.*A task/s]], [noFindings]),
  "ACP, `/review`": () => overAcp([["/review", /Nothing to note/]], [noFindings]),
}

const files = (count) => {
  makeRepository(count)
  write("fix.txt", "fixed\n")
  return {
    "`run`, to the first request": firstRequest,
    "`run`, to the end of the project's first write": () => forget(projects) ?? untilRequest(1, [change()]),
    "`run`, to the end of a later task's first write": () => untilRequest(1, [change()]),
    "A shell step": () => lastStep([shell("true"), shell("echo again")], /again/),
    "A shell step that writes a file": () => lastStep([change(), shell("date +%N | tee now.txt")], /\d/),
    "A `search` step with one match": () => lastStep([change(), call("search", { pattern: "^fixed" })], /fix.txt/),
    "A `glob` step that matches all": () => lastStep([change(), call("glob", { pattern: "**/*.txt" })], /f\d+\.txt/),
    ...everywhere("a task of one write", () => [change()]),
    "`undo`": undo,
    "`rewind 2`": () => command(["rewind", "2"]),
    "`status`": status,
  }
}

/** The commands that work in a copy of the project. */
const copies = (count) => {
  makeRepository(count)
  write("fix.test.sh", "test -f fix.txt\n")
  write("fix.txt", "fixed\n")
  commit("Add the file that was missing")
  const experiment = join(base, "experiment.yaml")
  write(experiment, "name: one\ntasks:\n  - { name: a, task: Do it., test: 'true' }\nvariants:\n  - { name: a }\n")
  return {
    "`run --isolate`, a task of one write": () => task([change()], ["--isolate"]),
    "`run --attempts 2`, the same": () => task(eachChanges, ["--attempts", "2"]),
    "`review` of that": reviews["`review`"],
    "`eval --estimate`": () => command(["eval", experiment, "--fresh", "--estimate", ...models], /1 run|1 replay/),
    "`eval`, one replay": () => command(["eval", experiment, "--fresh", ...models]),
    "`mine`, one commit": () => forget(projects) ?? command(["mine", "--no-llm", "--test", "sh fix.test.sh"]),
  }
}

const changes = (count) => {
  makeRepository(count)
  const changeAll = () => [shell(`for file in src/*/*; do echo ${randomUUID()} >> $file; done`)]
  return {
    ...everywhere("a task that changes them all", changeAll),
    ...reviews,
    "`undo`": undo,
    "The UI, `/undo`": () => inUi([["/undo", /Undo\s+again.*A task/s]]),
    "ACP, `/undo`": () => overAcp([["/undo", /Undo again/]]),
    "The UI, `/diff` after such a task": () => inUi([uiTask, ["/diff", /f\d+\.txt.*A task/s]], changeAll()),
  }
}

const ignored = (count) => {
  makeRepository(50)
  write(".gitignore", "data\n")
  commit("Ignore the data")
  for (let n = 0; n < count; n++) write(`data/d${n % 50}/${n}.json`, `[${n}]\n`.repeat(200))
  return {
    "`run`, to the end of the project's first write": () => forget(projects) ?? untilRequest(1, [change()]),
    ...everywhere("a later task of one write", () => [change()]),
    "`run`, a task that deletes them": () => task([shell("git clean -fdxq")]),
    "`undo`": undo,
  }
}

/** Each task of the conversation has five checkpoints. */
const checkpoints = async (count) => {
  makeRepository(50)
  const steps = () => [...Array.from({ length: 4 }, () => shell(`echo ${randomUUID()} >> log.txt`)), "Done."]
  await overAcp(Array(count).fill(acpTask), Array.from({ length: count }, steps).flat())
  return {
    "`rewind --all`": () => command(["rewind", "--all"], /log.txt/),
    "`rewind`, nearly to the start": () => command(["rewind", String(count - 5)]),
    "`undo` of that": undo,
    "The UI, `/diff all`": () => inUi([["/diff all", /log.txt.*A task/s]], [], ["--continue"]),
    "The UI, `/rewind 3 files`": () => inUi([["/rewind 3 files", /log.txt.*A task/s]], [], ["--continue"]),
    "`run --continue`, a task of one write": () => undo().then(() => task([change()], ["--continue"])),
  }
}

/** The runner takes no time of its own: it prints a report, in which a tenth of the tests fail if `broken` exists. */
const tests = (count) => {
  makeRepository(50)
  const report = (fails) =>
    Array.from({ length: count }, (_, n) =>
      fails(n) ? `not ok ${n + 1} - case ${n}\n  ---\n  error: expected ${n}\n  ...\n` : `ok ${n + 1} - case ${n}\n`,
    ).join("")
  write("passes.tap", `TAP version 13\n${report(() => false)}1..${count}\n`)
  write("fails.tap", `TAP version 13\n${report((n) => n % 10 === 0)}1..${count}\n`)
  write("Makefile", "test:\n\t@if [ -e broken ]; then cat fails.tap; false; else cat passes.tap; fi\n")
  commit("Add tests")
  return {
    ...everywhere("a task of one write", () => [change()]),
    ...everywhere("three attempts at it", () => eachChanges, { flags: ["--attempts", "3"], options: { attempts: 3 } }),
    "`run`, where a tenth failed before": () => {
      write("broken", "")
      return task([change()], [], /"excused":true/).finally(() => forget(join(root, "broken")))
    },
  }
}

const secrets = (count) => {
  makeRepository(50)
  const values = Array.from({ length: count }, () => randomUUID())
  write(".gitignore", ".env\n*.log\n")
  write(".env", values.map((value, n) => `SERVICE_${n}_TOKEN=${value}\n`).join(""))
  write("debug.log", Array.from({ length: 20_000 }, (_, n) => `sent ${values[n % count]} to host ${n}\n`).join(""))
  const show = () => shell("cat debug.log")
  return {
    "`run`, to the first request": firstRequest,
    "A shell step that prints them 20,000 times": () => lastStep([shell("true"), show()], /masked secret/),
    "A `read` step on the same": () => lastStep([shell("true"), call("read", { path: "debug.log" })], /masked secret/),
    ...everywhere("a task that prints them and writes", () => [show(), change()]),
  }
}

/** Each job listens on a port, as a dev server does. */
const jobs = (count) => {
  makeRepository(50)
  const server = `${process.execPath} -e 'require("net").createServer().listen(0, "127.0.0.1")'`
  const started = () => Array.from({ length: count }, () => call("shell", { command: server, job: true }))
  return {
    "A step that starts the last of them": () => lastStep(started(), /running/),
    "A shell step beside them": () => lastStep([...started(), shell("true"), shell("echo again")], /again/),
    "The UI, `/jobs`": () => inUi([uiTask, ["/jobs", /running.*A task/s]], started()),
    "ACP, `/jobs`": () => overAcp([acpTask, ["/jobs", /running/]], started()),
  }
}

/** The rules and facts are a team's, in AGENTS.md, and each rule has a check. */
const rules = async (count) => {
  makeRepository(50)
  const entries = Array.from({ length: count }, (_, n) => [
    `- Never write word${n}. (check: \`! grep -q word${n} "$@" /dev/null\`)`,
    `- Fact: \`make part${n}\` worked, where \`make\` failed.`,
  ])
  write("AGENTS.md", `<!-- loop:lessons:start -->\n${entries.flat().join("\n")}\n<!-- loop:lessons:end -->\n`)
  commit("Share the rules")
  await command(["trust"], /word1/)
  return {
    "`run`, to the first request": firstRequest,
    ...everywhere("a task of one write", () => [change()]),
    "`learned`": () => command(["learned"], /word1/),
    "`learned export`": () => command(["learned", "export"], /entries/),
  }
}

/** Each commit adds a function and its test. */
const commits = (count) => {
  makeRepository(50)
  write("package.json", JSON.stringify({ scripts: { test: "node --test" } }))
  commit("Add the package")
  const [source, cases] = [[], ['const { test } = require("node:test")', 'const { equal } = require("node:assert")']]
  for (let n = 0; n < count; n++) {
    const body = `  let total = ${n}\n  for (const each of list) {\n    total += each\n  }\n  return total`
    source.push(`/** Sums a list, from ${n}. */\nfunction sum${n}(list) {\n${body}\n}\nexports.sum${n} = sum${n}\n`)
    cases.push(`test("sum${n}", () => equal(require("./sums.js").sum${n}([1, 2]), ${n + 3}))`)
    write("sums.js", source.join("\n"))
    write("sums.test.js", cases.join("\n"))
    commit(`Add a sum that starts from ${n}`)
  }
  const mine = (...flags) => forget(projects) ?? command(["mine", "--no-llm", ...flags])
  return { "`mine`": () => mine(), "`mine --synthetic`": () => mine("--synthetic") }
}

/** Records one real task, and copies its episode and its conversation. */
const fillHistory = async (count) => {
  await task([shell("seq 1000"), change()])
  const state = join(projects, readdirSync(projects)[0])
  const read = (name) => readFileSync(join(state, name), "utf8")
  const [summary, session] = ["history.jsonl", "sessions.jsonl"].map(read)
  const [episodeId, sessionId] = [summary, session].map((lines) => JSON.parse(lines.trim().split("\n")[0]).id)
  const episode = read(`episodes/${episodeId}.json`)
  for (let n = 1; n < count; n++) {
    const copyOf = (text, id) => text.replaceAll(id, `copy-${n}`).replaceAll("Do it.", `Do task ${n}.`)
    write(join(state, `episodes/copy-${n}.json`), copyOf(episode, episodeId))
    appendFileSync(join(state, "history.jsonl"), copyOf(summary, episodeId))
    cpSync(join(state, "sessions", sessionId), join(state, `sessions/copy-${n}`), { recursive: true })
    appendFileSync(join(state, "sessions.jsonl"), copyOf(session, sessionId))
  }
}

const episodes = async (count) => {
  makeRepository(50)
  await fillHistory(count)
  write(join(base, "brief.yaml"), "name: study\n")
  const forge = ["forge", "--brief", join(base, "brief.yaml"), "--no-llm"]
  return {
    "`run`, to the first request": firstRequest,
    "The same, the very first time": () => forget(join(env.LOOP_HOME, "cache/code")) ?? firstRequest(),
    "`run --continue`, to the first request": () => untilRequest(0, [], ["--continue"]),
    "The UI, to its status line": () => inUi([]),
    "ACP, to a new thread": () => overAcp([]),
    ...everywhere("a task of one write", () => [change()]),
    "`undo`": undo,
    "`repl`, started and ended": () => command(["repl", ...models]),
    "`mcp`, started and ended": () => command(["mcp", ...models]),
    "`history`": () => command(["history"], /earlier tasks/),
    "`history ID`": () => command(["history", "copy-1"], /Do task 1\./),
    "`history --json`": () => command(["history", "--json"], /copy-1"/),
    "`status`": status,
    "`learned`": () => command(["learned"]),
    "`report`": () => command(["report"], /report.html/),
    "`optimize --estimate`": () => command(["optimize", "--once", "--estimate", ...models], /replays/),
    "`optimize --once`, with too small a budget to start": () =>
      command(["optimize", "--once", "--budget", "10", ...models], /budget is too small/),
    "`forge`": () => forget(join(root, "study")) ?? command(forge),
    "`init`": () => forget(join(root, ".loop")) ?? command(["init"]),
    "`trust`": () => command(["trust"]),
  }
}

const file = (megabytes) => {
  makeRepository(50)
  const lines = megabytes * 20_000
  const content = Array.from(
    { length: lines },
    (_, n) => `${`${n}, ${(n * 2654435761) % 2 ** 32}`.padEnd(49, ", a")}\n`,
  )
  write("big.csv", `${content.join("")}the end\n`)
  const afterSnapshot = (name, input, pattern) =>
    lastStep([change(), call(name, { path: "big.csv", ...input })], pattern)
  return {
    "`run`, to the end of the project's first write": () => forget(projects) ?? untilRequest(1, [change()]),
    "A `read` step, at the start": () => afterSnapshot("read", {}, /read on/),
    "A `read` step, at the end": () => afterSnapshot("read", { offset: lines }, /the end/),
    "A `search` step": () => afterSnapshot("search", { pattern: "the end" }, /the end/),
    "An `edit` step": () => afterSnapshot("edit", { old: "the end", new: `the end ${randomUUID()}` }, /Edited/),
    "`run`, a whole task of one edit": () => task([call("edit", { path: "big.csv", old: "the end", new: "finis" })]),
    "`undo`": undo,
    "A `write` step over it": async () => {
      const measured = await afterSnapshot("write", { content: "short\n" }, /Overwrote/)
      await undo()
      return measured
    },
  }
}

const output = (megabytes) => {
  makeRepository(50)
  const flood = `yes a line of what the build prints | head -c ${megabytes}000000`
  return {
    "A shell step": () => lastStep([shell("true"), shell(flood)], new RegExp(`cut from ${megabytes}0000\\d\\d bytes`)),
    "`run`, a whole task whose tests print it": () => task([change()], ["--test", flood]),
  }
}

const skills = (count) => {
  makeRepository(50)
  installSkills(env.HOME, count)
  return {
    "`run`, to the first request": firstRequest,
    "A shell step": () => lastStep([shell("true"), shell("echo again")], /again/),
    "`skills`": () => command(["skills"], /skill-49/),
    "`status`": status,
  }
}

export const suites = {
  files: { usual: 10_000, unit: "files", setUp: files },
  copies: { usual: 10_000, unit: "files, in a copy", setUp: copies },
  changes: { usual: 100, unit: "changed files", setUp: changes },
  ignored: { usual: 1000, unit: "ignored files", setUp: ignored },
  checkpoints: { usual: 10, unit: "tasks to rewind", setUp: checkpoints },
  tests: { usual: 1000, unit: "tests", setUp: tests },
  secrets: { usual: 20, unit: "secrets", setUp: secrets },
  jobs: { usual: 1, unit: "jobs", setUp: jobs },
  rules: { usual: 4, unit: "rules, and as many facts", setUp: rules },
  commits: { usual: 3, unit: "commits or functions to mine", setUp: commits },
  episodes: { usual: 1000, unit: "episodes", setUp: episodes },
  file: { usual: 10, unit: "MB in one file", setUp: file },
  output: { usual: 20, unit: "MB of output", setUp: output },
  skills: { usual: 50, unit: "skills", setUp: skills },
}
