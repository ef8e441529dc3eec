// Times the built UI on a pseudo-terminal (util-linux `script`): how long a key takes to show, as the turns pile up.
// Usage: npm run build && node bench/ui/typing.mjs [TURNS] [FILES]
import { spawn } from "node:child_process"
import { once } from "node:events"
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs"
import { createServer } from "node:http"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { setTimeout as sleep } from "node:timers/promises"

const [turns = 2000, files = 20_000] = process.argv.slice(2).map(Number)
const base = mkdtempSync(join(tmpdir(), "loop-bench-"))
const root = join(base, "repo")
mkdirSync(root)

let reply = "## Done\n\nI changed `a.ts`, and **the tests pass**.\n\n- one\n- two\n\n```ts\nconst a = 1\n```\n"
const server = createServer((request, response) =>
  request.resume().on("end", () => {
    const chunks = reply.match(/.{1,40}/gs).map((content) => ({ choices: [{ delta: { content } }] }))
    const events = [...chunks, { choices: [{ delta: {}, finish_reason: "stop" }] }].map((each) => JSON.stringify(each))
    response.writeHead(200, { "content-type": "text/event-stream" })
    response.end([...events, "[DONE]"].map((event) => `data: ${event}\n\n`).join(""))
  }),
)
await once(server.listen(0, "127.0.0.1"), "listening")

const command = `stty cols 100 rows 40; exec "$NODE" "$LOOP" -m compat/bench --base-url "$URL" --no-judge`
const env = {
  PATH: process.env.PATH,
  HOME: base,
  LOOP_HOME: join(base, "loop"),
  TERM: "xterm-256color",
  NODE: process.execPath,
  LOOP: process.env.LOOP_TEST_BIN ?? join(import.meta.dirname, "../../dist/loop.cjs"),
  URL: `http://127.0.0.1:${server.address().port}/v1`,
}
const child = spawn("script", ["-qfec", command, "/dev/null"], { cwd: root, env })
child.on("exit", (code) => code === 0 || process.exit(1)).stdout.setEncoding("utf8")

/** Milliseconds from sending the input until the output has the pattern. */
const time = (input, pattern) =>
  new Promise((resolve) => {
    const start = performance.now()
    let seen = ""
    const look = (text) => {
      seen = seen.slice(-4000) + text
      if (!pattern.test(seen)) return
      child.stdout.off("data", look)
      resolve(performance.now() - start)
    }
    child.stdout.on("data", look)
    child.stdin.write(input)
  })

const show = (what, ms) => console.log(`${what.padEnd(34)}${ms.toFixed(1).padStart(8)} ms`)
const idle = /tokens:.*A task/s
const clear = () => time("\x15", /A task/)

const timeKeys = async (when) => {
  const times = []
  for (let key = 0; key < 101; key++) {
    times.push(await time("§", /§/))
    await clear()
    await sleep(5)
  }
  show(`a key ${when} (median)`, times.sort((a, b) => a - b)[50])
}

const [firstFrame, statusLine] = await Promise.all([time("", /›/), time("", /% context/)])
show("start, to the first frame", firstFrame)
show("start, to the status line", statusLine)
await timeKeys("at turn 0")
for (let turn = 1; turn <= turns; turn++) {
  await time(`task ${turn}\r`, idle)
  if (turn === 500 || turn === turns) await timeKeys(`at turn ${turn}`)
}

for (const lines of [2000, 20_000]) {
  const text = "- a line of **Markdown** with some `code` in it\n".repeat(lines)
  show(`a paste of ${lines} lines`, await time(`\x1b[200~${text}\x1b[201~`, /paste #/))
  await clear()
  reply = text
  await time("/clear\r", /Started.*A task/s)
  show(`a reply of ${lines} lines`, await time("go\r", idle))
}

for (let file = 0; file < files; file++) {
  mkdirSync(join(root, `package${file % 200}`), { recursive: true })
  writeFileSync(join(root, `package${file % 200}`, `module${file}.ts`), "")
}
show(`first @ among ${files} files`, await time("@", /package\d/))
show("the next letter", await time("m", /module\d/))

child.stdin.write("\x15\x04")
await once(child, "close")
server.close()
rmSync(base, { recursive: true })
