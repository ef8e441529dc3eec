// Times one `loop eval` on one worker and on four, with a model that takes a fixed time for each reply.
// Usage: node bench/queue/speed.mjs [TASKS] [SECONDS_A_REPLY]
import { once } from "node:events"
import { writeFileSync } from "node:fs"
import { createServer } from "node:http"
import { join } from "node:path"
import { json } from "node:stream/consumers"
import { setTimeout as sleep } from "node:timers/promises"
import { spawnRedis } from "../../test/learning/queue/redis.mjs"
import { base, makeRepository, start } from "../isolation/support.mjs"

const [tasks = 12, latency = 3] = process.argv.slice(2).map(Number)

const model = createServer(async (request, response) => {
  const body = await json(request).catch(() => undefined)
  if (!body) return response.writeHead(404).end()
  await sleep(latency * 1000)
  const call = { index: 0, id: "call", function: { name: "write", arguments: '{"path":"answer.txt","content":"42"}' } }
  const delta = body.messages.at(-1).role === "tool" ? { content: "Done." } : { tool_calls: [call] }
  response.writeHead(200, { "content-type": "text/event-stream" })
  response.end(`data: ${JSON.stringify({ choices: [{ delta, finish_reason: "stop" }] })}\n\ndata: [DONE]\n\n`)
})
await once(model.listen(0, "127.0.0.1"), "listening")
const modelFlags = ["-m", "compat/agent", "--base-url", `http://127.0.0.1:${model.address().port}/v1`]

makeRepository(200)
const file = join(base, "experiment.yaml")
const list = Array.from({ length: tasks }, (_, number) => ({ task: `Task ${number}`, test: "test -f answer.txt" }))
writeFileSync(file, JSON.stringify({ tasks: list }))
const redis = await spawnRedis(base, "bench")
const children = [redis.child]
process.on("exit", () => {
  for (const child of children) child.kill("SIGKILL")
})

const startWorker = () => {
  const { child } = start(["worker", "--queue", redis.url, ...modelFlags])
  children.push(child)
  return once(child.stderr, "data")
}

const time = async (name, flags) => {
  const started = performance.now()
  const { code, stderr } = await start(["eval", file, "--fresh", "--no-judge", ...modelFlags, ...flags]).done
  if (code !== 0 || stderr.match(/ passed: /g)?.length !== tasks) throw new Error(stderr)
  const seconds = (performance.now() - started) / 1000
  console.log(`${name}: ${seconds.toFixed(1)} s`)
  return seconds
}

await startWorker()
const one = await time("one worker", ["--queue", redis.url])
await Promise.all([startWorker(), startWorker(), startWorker()])
const four = await time("four workers", ["--queue", redis.url])
await time("in process, four at a time", [])
console.log(`Four workers are ${(one / four).toFixed(2)} times as fast as one.`)
process.exit()
