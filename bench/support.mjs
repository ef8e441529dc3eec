// What the benchmarks share: a temp project, a scripted model on loopback, and the built `loop` with a clean environment.
import { execFileSync, spawn } from "node:child_process"
import { once } from "node:events"
import { mkdirSync, mkdtempSync, realpathSync, rmSync, statfsSync, writeFileSync } from "node:fs"
import { createServer } from "node:http"
import { tmpdir } from "node:os"
import { dirname, join, resolve } from "node:path"
import { text } from "node:stream/consumers"
import { setTimeout as sleep } from "node:timers/promises"

export const bin = join(import.meta.dirname, "../dist/loop.cjs")

export const base = realpathSync(mkdtempSync(join(tmpdir(), "loopbench-")))
process.on("exit", () => rmSync(base, { recursive: true, force: true, maxRetries: 5 }))
export const root = join(base, "repo")
mkdirSync(root)
export const env = {
  PATH: process.env.PATH,
  HOME: base,
  TMPDIR: base,
  LOOP_HOME: join(base, "loop"),
  LOOP_PROBE: "off",
}

export const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1]

const TMPFS = 0x01021994

/** For five seconds after a tree is removed, ext4 can be several times slower to make files. */
export const letDiskSettle = () => {
  if (statfsSync(base).type === TMPFS) return
  execFileSync("sync", ["-f", base])
  return sleep(6000)
}

export const git = (...args) =>
  execFileSync("git", ["-c", "user.name=bench", "-c", "user.email=bench@localhost", "-c", "gc.auto=0", ...args], {
    cwd: root,
    env,
    encoding: "utf8",
    stdio: "pipe",
  })

export const write = (path, content) => {
  mkdirSync(dirname(resolve(root, path)), { recursive: true })
  writeFileSync(resolve(root, path), content)
}

/** Commits `count` files of about 1 KB, 50 to a folder, packed as in a clone. */
export const makeRepository = (count) => {
  const files = Array.from({ length: count }, (_, n) => {
    const content = `line of file ${n}\n`.repeat(50)
    return `M 100644 inline src/d${Math.floor(n / 50)}/f${n}.txt\ndata ${content.length}\n${content}\n`
  })
  const input = `commit refs/heads/main\ncommitter bench <bench@localhost> 0 +0000\ndata 5\nstart\n${files.join("")}`
  git("init", "-q", "-b", "main")
  execFileSync("git", ["fast-import", "--quiet", "--depth=0"], { cwd: root, env, input })
  git("reset", "-q", "--hard")
}

export const installSkills = (home, count) => {
  for (let n = 0; n < count; n++) {
    const top = `---\nname: skill-${n}\ndescription: "${"Use it when asked. ".repeat(15)}"\n---\n`
    write(
      join(home, `.agents/skills/skill-${n}/SKILL.md`),
      top + "One step → the next, as a line of text.\n".repeat(200),
    )
  }
}

/** Starts `loop`, or another `program` for Node. `variables` are laid over the environment. */
export const start = (args, { program = [bin], variables = {} } = {}) => {
  const options = { cwd: root, env: { ...env, ...variables }, stdio: ["ignore", "pipe", "pipe"] }
  const child = spawn(process.execPath, [...program, ...args], options)
  const output = { stdout: "", stderr: "" }
  for (const name of ["stdout", "stderr"]) {
    child[name].setEncoding("utf8").on("data", (chunk) => {
      output[name] += chunk
    })
  }
  return { child, done: once(child, "close").then(([code]) => ({ code, ...output })) }
}

export const call = (name, input) => ({
  tool_calls: [{ index: 0, id: "call", function: { name, arguments: JSON.stringify(input) } }],
})

/** Serves a model. `reply` gets a request's body, and gives text or a `call`. It counts three characters a token. */
export const serveModel = async (reply) => {
  const server = createServer(async (request, response) => {
    // A client that was killed leaves half a request.
    const body = await text(request).catch(() => "")
    if (body === "") return response.writeHead(404).end()
    const answer = reply(body)
    const chunk = {
      choices: [{ delta: typeof answer === "string" ? { content: answer } : answer, finish_reason: "stop" }],
      usage: { prompt_tokens: Math.ceil(body.length / 3), completion_tokens: 9 },
    }
    response.writeHead(200, { "content-type": "text/event-stream" })
    response.end(`data: ${JSON.stringify(chunk)}\n\ndata: [DONE]\n\n`)
  })
  await once(server.listen(0, "127.0.0.1").unref(), "listening")
  const url = `http://127.0.0.1:${server.address().port}/v1`
  return { url, flags: ["-m", "compat/agent", "--base-url", url], close: () => server.close() }
}

/** Starts an unjudged task whose model makes the calls in turn, and then answers. `requests` are ms since the launch. */
export const startTask = async (flags, calls, options) => {
  const requests = []
  const model = await serveModel(() => calls[requests.push(performance.now() - began) - 1] ?? "Done.")
  const began = performance.now()
  const { child, done } = start(["run", "task", "--no-judge", "--json", ...model.flags, ...flags], options)
  return { child, began, requests, done: done.finally(model.close) }
}
