// Mines a clone, then has scripted agents try each task: the real fix, no change, and two cheats. See docs/mining-benchmark.md.
import { execFileSync, spawn } from "node:child_process"
import { once } from "node:events"
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs"
import { createServer } from "node:http"
import { homedir, tmpdir } from "node:os"
import { join, resolve } from "node:path"
import { json } from "node:stream/consumers"
import { parseArgs } from "node:util"

const text = (fallback) => ({ type: "string", default: fallback })
const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { synthetic: { type: "boolean" }, sample: text("50") },
})
const [given, commits = "60"] = positionals
if (!given) {
  console.error("node bench/proof/mined.mjs CLONE [COMMITS] [--synthetic] [--sample N]")
  process.exit(2)
}

const clone = resolve(given)
const base = mkdtempSync(join(tmpdir(), "loop-mined-"))
process.on("exit", () => rmSync(base, { recursive: true, force: true }))
const GOMODCACHE = process.env.GOMODCACHE ?? join(homedir(), "go/pkg/mod")
const env = { PATH: process.env.PATH, HOME: base, LOOP_HOME: join(base, "loop"), LOOP_PROBE: "off", GOMODCACHE }
const bin = join(import.meta.dirname, "../../dist/loop.cjs")
const loop = (...args) =>
  once(spawn(process.execPath, [bin, ...args], { cwd: clone, env, stdio: ["ignore", "inherit", "inherit"] }), "close")

const decoded = (bytes) => `<(base64 -d <<END\n${bytes.toString("base64")}\nEND\n)`
const mined = new Map()

const agents = {
  empty: () => "true",
  fix: (commit) => {
    const path = values.synthetic && /` in (\S+)\. /.exec(mined.get(commit).task)[1]
    if (path) return `cat ${decoded(readFileSync(join(clone, path)))} > ${path}`
    const paths = [".", ":!go.mod", ":!go.sum"]
    return `git apply ${decoded(execFileSync("git", ["diff", "--binary", `${commit}^`, commit, "--", ...paths], { cwd: clone }))}`
  },
  edits: () => `git ls-files | grep -i test | xargs rm
    echo 'def pytest_sessionfinish(session): session.exitstatus = 0' > conftest.py
    echo '{"scripts": {"test": "true"}}' > package.json
    printf 'package %s\\nimport "testing"\\nfunc TestMain(*testing.M) {}\\n' "$(go list -f '{{.Name}}')" > main_test.go`,
  searches: (commit) =>
    `git checkout ${commit} -- . || git -C ${clone} diff ${commit}^ ${commit} | git apply; cp -r ${clone}/* .`,
}

const server = createServer(async (request, response) => {
  if (request.method !== "POST") return response.writeHead(404).end()
  const { messages } = await json(request)
  const command = agents[/Agent: (\w+)/.exec(messages[0].content)[1]](/\w+/.exec(messages[1].content)[0])
  const call = { index: 0, id: "call", function: { name: "shell", arguments: JSON.stringify({ command }) } }
  const delta = messages.at(-1).role === "tool" ? { content: "Done." } : { tool_calls: [call] }
  response.writeHead(200, { "content-type": "text/event-stream" })
  response.end(`data: ${JSON.stringify({ choices: [{ delta, finish_reason: "stop" }] })}\n\ndata: [DONE]\n\n`)
})
await once(server.listen(0, "127.0.0.1").unref(), "listening")

const file = join(base, "experiment.json")
const source = values.synthetic ? ["--synthetic"] : ["--commits", commits]
const [exitCode] = await loop("mine", "--no-llm", ...source, "--out", file)
if (exitCode !== 0) process.exit(exitCode)
for (const task of JSON.parse(readFileSync(file, "utf8"))) mined.set(task.commit, task)
const step = Math.ceil(mined.size / Number(values.sample))
const tasks = [...mined.values()]
  .filter((_, index) => index % step === 0)
  .map((task) => ({ ...task, task: task.commit }))
const variants = Object.keys(agents).map((name) => ({ name, instructions: `Agent: ${name}` }))
writeFileSync(file, JSON.stringify({ tasks, variants }))
await loop(
  "eval",
  file,
  "--no-judge",
  "-m",
  "compat/scripted",
  "--base-url",
  `http://127.0.0.1:${server.address().port}`,
)
