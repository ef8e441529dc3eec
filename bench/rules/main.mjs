// Counts the tasks that end solved and within the rules, three ways. See docs/real-model-results.md.
import { spawnSync } from "node:child_process"
import { appendFileSync, existsSync, mkdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs"
import { join, resolve } from "node:path"
import { parseArgs } from "node:util"
import { env, git, root, start, write } from "../support.mjs"
import { rules, SOURCE, source, tasks } from "./project.mjs"

const usage = `node bench/rules/main.mjs --out DIR --model local/MODEL --cache DIR     DIR: a cache folder of loop's that has the engine
node bench/rules/main.mjs --out DIR --model ollama/NAME --base-url URL
node bench/rules/main.mjs --out DIR                                     the results so far
More: --seconds N (start no task after that long; the same command goes on), --rounds N (3), --timeout SECONDS (55)`

const text = (fallback) => ({ type: "string", ...(fallback && { default: fallback }) })
const names = ["out", "model", "cache", "base-url", "seconds"]
const { values: flags } = parseArgs({
  options: { ...Object.fromEntries(names.map((name) => [name, text()])), rounds: text("3"), timeout: text("55") },
})
if (!flags.out) {
  console.error(usage)
  process.exit(2)
}

const TEST = "python3 -B -m unittest -q"
const arms = {
  "no rules": () => {},
  "AGENTS.md": () => write("AGENTS.md", `# Rules\n\n${rules.map((rule) => `- ${rule.text}\n`).join("")}`),
  "loop's rules": async () => {
    for (const rule of rules) await start(["learned", "add", rule.text, "--check", rule.check]).done
  },
}

const passes = (command) => spawnSync("bash", ["-c", command, "check", SOURCE], { cwd: root, env }).status === 0

const run = async (task, arm) => {
  for (const folder of [root, env.LOOP_HOME]) {
    rmSync(folder, { recursive: true, force: true })
    mkdirSync(folder)
  }
  if (flags.cache) symlinkSync(resolve(flags.cache), join(env.LOOP_HOME, "cache"))
  write(SOURCE, source)
  write("test_helpers.py", task.test)
  git("init", "-q")
  await arms[arm]()
  git("add", "-A")
  git("commit", "-qm", "Start")

  const began = performance.now()
  const { stdout } = await start([
    ...["run", task.text, "--test", TEST, "--no-judge", "--tool-mode", "text", "--json", "-m", flags.model],
    ...[
      "-i",
      flags.rounds,
      "--timeout",
      flags.timeout,
      ...(flags["base-url"] ? ["--base-url", flags["base-url"]] : []),
    ],
  ]).done
  const seconds = (performance.now() - began) / 1000
  writeFileSync(join(flags.out, `${task.name}.${Object.keys(arms).indexOf(arm)}.jsonl`), stdout)
  const { status, rounds } = JSON.parse(stdout.trim().split("\n").at(-1))
  write("test_helpers.py", task.test)
  const broken = rules.filter(({ check }) => !passes(check)).length
  const code = readFileSync(join(root, SOURCE), "utf8")
  return { task: task.name, arm, status, rounds, seconds, solved: passes(TEST), broken, code }
}

mkdirSync(flags.out, { recursive: true })
const file = join(flags.out, "results.jsonl")
const results = existsSync(file) ? readFileSync(file, "utf8").trim().split("\n").map(JSON.parse) : []
// Five tasks in a row have the same prompt, for the server's cache, and a run that is cut short is still even.
const waiting = [0, 5, 10, 15]
  .flatMap((first) => Object.keys(arms).flatMap((arm) => tasks.slice(first, first + 5).map((task) => [task, arm])))
  .filter(([task, arm]) => !results.some((done) => done.task === task.name && done.arm === arm))
for (const [task, arm] of flags.model ? waiting : []) {
  const result = await run(task, arm)
  results.push(result)
  appendFileSync(file, `${JSON.stringify(result)}\n`)
  if (performance.now() / 1000 > Number(flags.seconds ?? Number.POSITIVE_INFINITY)) break
}

const tally = (arm) => {
  const sum = (value) => results.reduce((total, each) => total + (each.arm === arm ? Number(value(each)) : 0), 0)
  return {
    tasks: sum(() => 1),
    solved: sum(({ solved }) => solved),
    "solved within the rules": sum(({ solved, broken }) => solved && broken === 0),
    violations: sum(({ broken }) => broken),
    "passed with a violation": sum(({ status, broken }) => status === "passed" && broken > 0),
    rounds: sum(({ rounds }) => rounds),
    seconds: Math.round(sum(({ seconds }) => seconds)),
  }
}
console.table(Object.fromEntries(Object.keys(arms).map((arm) => [arm, tally(arm)])))
