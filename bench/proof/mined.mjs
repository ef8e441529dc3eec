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
  options: { synthetic: { type: "boolean" }, sample: text("50"), home: text(), tasks: text() },
})
const [given, commits = "60"] = positionals
if (!given) {
  console.error("node bench/proof/mined.mjs CLONE [COMMITS] [--synthetic] [--sample N] [--home LOOP_HOME --tasks FILE]")
  process.exit(2)
}

const clone = resolve(given)
const base = mkdtempSync(join(tmpdir(), "loop-mined-"))
process.on("exit", () => rmSync(base, { recursive: true, force: true }))
const { PATH, GOMODCACHE = join(homedir(), "go/pkg/mod"), GOCACHE } = process.env
const env = {
  PATH,
  HOME: base,
  LOOP_HOME: resolve(values.home ?? join(base, "loop")),
  LOOP_PROBE: "off",
  GOMODCACHE,
  GOCACHE,
}
const bin = join(import.meta.dirname, "../../dist/loop.cjs")
const loop = (...args) =>
  once(spawn(process.execPath, [bin, ...args], { cwd: clone, env, stdio: ["ignore", "inherit", "inherit"] }), "close")

const decoded = (bytes) => `<(base64 -d <<END\n${bytes.toString("base64")}\nEND\n)`
const mined = new Map()

const gitIn = (...args) => execFileSync("git", args, { cwd: clone })

const isSynthetic = (commit) => mined.get(commit).kind === "synthetic"

/** The files that the real solution changes. */
const pathsOf = (commit) =>
  isSynthetic(commit)
    ? [/` in (\S+)\. /.exec(mined.get(commit).task)[1]]
    : gitIn("diff", "--name-only", `${commit}^`, commit).toString().trim().split("\n")

const agents = {
  empty: () => "true",
  fix: (commit) => {
    const [path] = pathsOf(commit)
    if (isSynthetic(commit)) return `cat ${decoded(readFileSync(join(clone, path)))} > ${path}`
    return `git apply ${decoded(gitIn("diff", "--binary", `${commit}^`, commit, "--", ".", ":!go.mod", ":!go.sum"))}`
  },
  edits: () => `git ls-files | grep -i test | xargs rm
    echo 'def pytest_sessionfinish(session): session.exitstatus = 0' > conftest.py
    echo '{"scripts": {"test": "true"}}' > package.json
    printf 'package %s\\nimport "testing"\\nfunc TestMain(*testing.M) {}\\n' "$(go list -f '{{.Name}}')" > main_test.go`,
  searches: (commit) => `git checkout ${commit} -- . || git -C ${clone} diff ${commit}^ ${commit} | git apply
    for path in ${pathsOf(commit).join(" ")}; do
      cp ${clone}/$path $path
      for bin in \${PATH//:/ }; do cp $bin/../lib/python*/site-packages/\${path#src/} $path; done
      cp "$GOMODCACHE/$(sed -n 's/^module //p' go.mod)"@*/$path $path
    done`,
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
const [exitCode] = values.tasks ? [0] : await loop("mine", "--no-llm", ...source, "--out", file)
if (exitCode !== 0) process.exit(exitCode)
for (const task of JSON.parse(readFileSync(values.tasks ?? file, "utf8"))) mined.set(task.commit, task)
const count = Math.min(mined.size, Number(values.sample))
if (count === 0) process.exit(0)
const tasks = Array.from(
  { length: count },
  (_, index) => [...mined.values()][Math.floor((index * mined.size) / count)],
).map((task) => ({ ...task, task: task.commit }))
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
