// Counts the messages after which the built `loop` offers a rule. See docs/real-model-results.md.
//   node bench/rules/offers.mjs BASE_URL MODEL     a Chat Completions server, whose model words the rules
import { spawn } from "node:child_process"
import { createHash } from "node:crypto"
import { once } from "node:events"
import { createServer } from "node:http"
import { Readable } from "node:stream"
import { text } from "node:stream/consumers"
import { bin, env, root, serveModel, write } from "../support.mjs"
import { lasting, passing } from "./messages.mjs"

const [baseUrl, model] = process.argv.slice(2)
const agent = await serveModel(() => "Done.")

// The agent is scripted, and only the wording goes to the model under test.
let calls = 0
const router = createServer(async (request, response) => {
  const body = await text(request)
  if (body === "") return response.writeHead(404).end()
  const isWording = JSON.parse(body).model === model
  calls += Number(isWording)
  const headers = { "content-type": "application/json" }
  const reply = await fetch(`${isWording ? baseUrl : agent.url}/chat/completions`, { method: "POST", headers, body })
  Readable.fromWeb(reply.body).pipe(response.writeHead(reply.status, { "content-type": "text/event-stream" }))
})
await once(router.listen(0, "127.0.0.1").unref(), "listening")

const hashOf = ({ message }) => createHash("sha256").update(message).digest("hex")
const cases = Object.entries({ lasting, passing })
  .flatMap(([label, pairs]) => pairs.map(([request, message]) => ({ label, request, message })))
  .sort((a, b) => hashOf(a).localeCompare(hashOf(b)))

write(`${env.LOOP_HOME}/config.yaml`, "providers: { compat: { idle_timeout: 3000 } }\n")
const models = [
  "-m",
  "compat/agent",
  "-r",
  `compat/${model}`,
  "--base-url",
  `http://127.0.0.1:${router.address().port}/v1`,
]
const child = spawn(process.execPath, [bin, "repl", "--json", "--no-judge", "--no-optimizer", ...models], {
  cwd: root,
  env,
})
// `/learned` waits for the offer, and its output ends the case. No offer is kept, so every case starts with no rules.
child.stdin.end(cases.map(({ request, message }) => `/clear\n${request}\n${message}\n/learned\n`).join(""))
const parts = (await text(child.stdout)).split("Nothing has been learned yet")
if (parts.length !== cases.length + 1) throw new Error(await text(child.stderr))

const results = cases.map((each, index) => ({ ...each, offer: /Keep as a rule\? (.*?)\\n/.exec(parts[index])?.[1] }))
for (const result of results) console.log(JSON.stringify(result))
const offered = (label) => results.filter((each) => each.label === label && each.offer).length
console.log(JSON.stringify({ lasting: offered("lasting"), passing: offered("passing"), ofEach: lasting.length, calls }))
process.exit()
