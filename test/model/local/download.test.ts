import { randomBytes } from "node:crypto"
import { once } from "node:events"
import { existsSync, readFileSync, statSync, writeFileSync } from "node:fs"
import { createServer } from "node:http"
import { join } from "node:path"
import * as Effect from "effect/Effect"
import * as Fiber from "effect/Fiber"
import { expect, it, onTestFinished } from "vitest"
import { Environment } from "../../../src/domain/Environment.ts"
import { Events } from "../../../src/domain/Event.ts"
import { User } from "../../../src/host/User.ts"
import { acquire } from "../../../src/model/local/acquire.ts"
import { makeProject } from "../../support/project.ts"
import { fakeNpm, serveHub } from "./support.ts"

const weights = randomBytes(2_000_000)

const setUp = async ({
  files = { "tiny-Q4_K_M.gguf": weights },
  send = undefined,
  fails = false,
  variables = {},
} = {}) => {
  const project = makeProject({}, { git: false })
  const hub = await serveHub(files, { send })
  const env = {
    ...project.env,
    PATH: fakeNpm(project, { fails }),
    HF_ENDPOINT: hub.url,
    HF_TOKEN: "hf_secret123",
    ...variables,
  }
  const events = []
  const acquiring = (model = "acme/tiny", yes = true) =>
    acquire(model, { mayDownload: yes }).pipe(
      Effect.provideService(Environment, env),
      Effect.provideService(Events, (event) => Effect.sync(() => events.push(event))),
    )
  const file = join(project.loopHome, "cache/models/acme/tiny/tiny-Q4_K_M.gguf")
  return { project, hub, events, acquiring, file, isWhole: () => readFileSync(file).equals(weights) }
}
const failure = async (effect) => (await Effect.runPromise(Effect.flip(effect))).message

it("states the sizes and downloads only after a yes", async () => {
  const { project, hub, events, acquiring, isWhole } = await setUp()
  const questions = []
  const answering = (answer) =>
    Effect.provideService(acquiring("acme/tiny", false), User, {
      ask: (question) => Effect.sync(() => questions.push(question) && answer),
    })
  expect(await failure(acquiring("acme/tiny", false))).toMatch(/--yes/)
  expect(await failure(answering(""))).toMatch(/Nothing was downloaded/)
  expect(questions[0]).toMatch(/acme\/tiny \(2 MB\) and the engine .*80 MB/)
  expect(hub.requests.store).toEqual([])
  expect(existsSync(join(project.base, "npm.log"))).toBe(false)

  await Effect.runPromise(answering("Y"))
  expect(isWhole()).toBe(true)
  expect(events.at(-1)).toMatchObject({ type: "progress", percent: 100, milestone: true })
  expect(readFileSync(join(project.base, "npm.log"), "utf8")).toContain("--ignore-scripts")
})

it("gives the token to the hub alone, and asks nobody once the model is here", async () => {
  const { hub, acquiring, file } = await setUp()
  await Effect.runPromise(acquiring())
  expect(hub.requests.hub.map(({ authorization }) => authorization)).toEqual(Array(2).fill("Bearer hf_secret123"))
  expect(hub.requests.store.map(({ authorization }) => authorization)).toEqual([undefined])
  for (const name of ["acme/tiny", "acme/tiny:q4_k_m", "hf.co/acme/tiny/tiny-Q4_K_M.gguf"])
    expect((await Effect.runPromise(acquiring(name, false))).weights).toBe(file)
  expect(hub.requests.hub).toHaveLength(2)
})

it("goes on from where it was interrupted", async () => {
  const { hub, acquiring, file, isWhole } = await setUp({
    send: ({ start, rest, count }) => count === 1 && (start().write(rest.subarray(0, 500_000)) || true),
  })
  const fiber = Effect.runFork(acquiring())
  await expect.poll(() => statSync(`${file}.part`).size, { timeout: 30_000 }).toBe(500_000)
  await Effect.runPromise(Fiber.interrupt(fiber))
  expect(existsSync(file)).toBe(false)
  await Effect.runPromise(acquiring())
  expect(hub.requests.store[1].range).toBe("bytes=500000-")
  expect(isWhole()).toBe(true)
})

it("outlasts a cut connection, a 503 and a server that ignores the range", async () => {
  const { acquiring, isWhole } = await setUp({
    send: ({ start, response, whole, count }) => {
      if (count === 1) start().write(whole.subarray(0, 500_000), () => response.destroy())
      else if (count === 2) response.writeHead(503).end()
      else response.end(whole)
      return true
    },
  })
  await Effect.runPromise(acquiring())
  expect(isWhole()).toBe(true)
})

it("keeps no file whose checksum is wrong", async () => {
  const { acquiring, file, isWhole } = await setUp({
    send: ({ start, rest, count }) => count === 1 && start().end(Buffer.alloc(rest.length)),
  })
  expect(await failure(acquiring())).toMatch(/came damaged/)
  expect([file, `${file}.part`].filter(existsSync)).toEqual([])
  await Effect.runPromise(acquiring())
  expect(isWhole()).toBe(true)
})

it("fetches every part of a split model, and nothing else", async () => {
  const names = ["Q8_0/big-Q8_0-00001-of-00002.gguf", "Q8_0/big-Q8_0-00002-of-00002.gguf", "mmproj-Q8_0.gguf"]
  const { hub, acquiring } = await setUp({ files: Object.fromEntries(names.map((name) => [name, randomBytes(9)])) })
  expect((await Effect.runPromise(acquiring("acme/tiny:Q8_0"))).weights).toContain(names[0])
  expect(hub.requests.store).toHaveLength(2)
})

it("tries a failed install afresh, and fetches no weights before it works", async () => {
  const { project, hub, acquiring, isWhole } = await setUp({ fails: true })
  expect(await failure(acquiring())).toMatch(/Could not install node-llama-cpp.*npm error network/)
  expect(hub.requests.store).toEqual([])
  fakeNpm(project)
  await Effect.runPromise(acquiring())
  expect(isWhole()).toBe(true)
})

it("asks the hub through the proxy", async () => {
  const tunnels = []
  const proxy = createServer().on("connect", (request, socket) => {
    tunnels.push(request.url)
    socket.end("HTTP/1.1 502 Bad Gateway\r\n\r\n")
  })
  await once(proxy.listen(0, "127.0.0.1"), "listening")
  onTestFinished(() => void proxy.close())
  const variables = { HF_ENDPOINT: "https://hub.invalid", HTTPS_PROXY: `http://127.0.0.1:${proxy.address().port}` }
  const { acquiring } = await setUp({ variables })
  expect(await failure(acquiring())).toMatch(/Could not look up acme\/tiny.*502/)
  expect(tunnels).toEqual(["hub.invalid:443"])
})

it("says what is wrong with a name", async () => {
  const files = { "a-Q8_0.gguf": weights, "a-F16.gguf": weights, "../../out-Q4_K_M.gguf": weights }
  const { project, acquiring } = await setUp({ files })
  expect(await failure(acquiring())).toMatch(/Choose a file .*: a-Q8_0.gguf, a-F16.gguf$/)
  expect(await failure(acquiring("acme/other"))).toMatch(/401.*Check the model's name/)
  expect(await failure(acquiring("models/gone.gguf"))).toMatch(/no model file at/)
  expect(await failure(acquiring("qwen"))).toMatch(/is no local model/)
  expect(await failure(acquiring(project.home))).toMatch(/is no local model/)
  writeFileSync(join(project.home, "My Model.GGUF"), "")
  expect((await Effect.runPromise(acquiring("~/My Model.GGUF"))).weights).toBe(join(project.home, "My Model.GGUF"))
})
