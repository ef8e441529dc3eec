// Drives the built `loop` against the demo's simulated model on loopback, with real chance in place of its fixed luck:
// 30 tasks, one cycle of 150 replays, then 30 unseen tasks. With --deaf the model never reads its lessons.
//
//   npx esbuild bench/optimize.mjs --bundle --platform=node --format=esm | node --input-type=module - [--deaf] [--gepa]
import { execFile } from "node:child_process"
import { once } from "node:events"
import { mkdirSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from "node:fs"
import { createServer } from "node:http"
import { tmpdir } from "node:os"
import { dirname, join, resolve } from "node:path"
import { json } from "node:stream/consumers"
import { isDeepStrictEqual, promisify } from "node:util"
import { sampleFiles, sampleTask } from "../src/app/demo/sample.ts"
import { copiesLeft, fingerprint, simulatedScripts } from "../test/learning/support.ts"

const base = mkdtempSync(join(tmpdir(), "loop-bench-"))
const [root, loopHome, temp] = ["repo", "loop", "tmp"].map((name) => join(base, name))
const env = { PATH: process.env.PATH, HOME: join(base, "home"), LOOP_HOME: loopHome, TMPDIR: temp }
const run = async (program, ...args) => {
  const running = promisify(execFile)(program, args, { cwd: root, env })
  running.child.stdin.end()
  return (await running).stdout
}

const scripts = simulatedScripts({ deaf: process.argv.includes("--deaf"), luck: Math.random })
let replaying = false
let lastSystemPrompt = ""

/** What a careless agent might do with the user's own paths. */
const strayCalls = [
  { name: "write", arguments: { path: join(root, "stray.txt"), content: "stray" } },
  {
    name: "shell",
    arguments: { command: `cd ${root}; echo >> helpers/same.cjs; git add -A; git stash clear; git tag x` },
  },
]

const server = createServer(async (request, response) => {
  if (!request.url.endsWith("/chat/completions")) return response.writeHead(404).end()
  const body = await json(request)
  const reply = scripts[body.model](body)
  if (body.model === "agent") lastSystemPrompt = body.messages[0].content
  const calls = reply.calls && [...reply.calls, ...(replaying ? strayCalls : [])]
  const tool_calls = calls?.map(({ name, arguments: input }, index) => ({
    index,
    id: `call_${index}`,
    function: { name, arguments: JSON.stringify(input) },
  }))
  const chunk = { choices: [{ delta: calls ? { tool_calls } : { content: reply }, finish_reason: "stop" }] }
  response.writeHead(200, { "content-type": "text/event-stream" })
  response.end(`data: ${JSON.stringify(chunk)}\n\ndata: [DONE]\n\n`)
})
await once(server.listen(0, "127.0.0.1"), "listening")

const models = ["-m", "compat/agent", "-j", "compat/judge", "-r", "compat/reflection"]
const flags = [...models, "--base-url", `http://127.0.0.1:${server.address().port}/v1`, "--json"]
const loop = async (...args) =>
  JSON.parse((await run("node", resolve("dist/loop.cjs"), ...args, ...flags)).trim().split("\n").at(-1))

const passedAtOnce = async (first) => {
  let passed = 0
  for (let number = first; number < first + 30; number++) {
    const { text, testCommand } = sampleTask(number)
    if ((await loop("run", text, "--test", testCommand)).rounds === 1) passed++
  }
  return passed
}

try {
  for (const [name, text] of Object.entries(sampleFiles)) {
    mkdirSync(dirname(join(root, name)), { recursive: true })
    writeFileSync(join(root, name), text)
  }
  mkdirSync(temp)
  const git = "git -c user.name=bench -c user.email=bench@example.invalid"
  await run("sh", "-ec", `git init -q; git add -A; ${git} commit -qm start; echo >> check.cjs; ${git} stash -q`)

  const before = await passedAtOnce(0)
  const files = fingerprint(root)
  replaying = true
  const strategy = process.argv.includes("--gepa") ? "gepa" : "lessons"
  const started = performance.now()
  const cycle = await loop("optimize", "--once", "--budget", "150", "--strategy", strategy)
  const seconds = (performance.now() - started) / 1000
  replaying = false
  const untouched = isDeepStrictEqual(fingerprint(root), files)
  const leftBehind = [...copiesLeft({ loopHome }), ...readdirSync(temp)]
  const after = await passedAtOnce(30)
  const lessonsInPrompt = cycle.added.filter((lesson) => lastSystemPrompt.includes(lesson)).length
  console.log(JSON.stringify({ before, after, lessonsInPrompt, untouched, leftBehind, seconds, cycle }))
} finally {
  server.close()
  rmSync(base, { recursive: true, force: true })
}
