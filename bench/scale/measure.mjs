// Runs the built `loop` once, through one of its front ends. Each function gives `{ ms, megabytes }`, and throws
// unless the work was done.
import { spawn } from "node:child_process"
import { once } from "node:events"
import { join } from "node:path"
import { createInterface } from "node:readline"
import { stripVTControlCharacters } from "node:util"
import { quote } from "shell-quote"
import { bin, env, root, serveModel, start } from "../support.mjs"

let calls = []
let requests = []
let lastRequest = ""

const model = await serveModel((body) => {
  const { model: role } = JSON.parse(body)
  if (role === "judge") return JSON.stringify({ score: 9, critique: "Fine." })
  if (role === "reflection") return "```\n- Run the tests.\n```"
  lastRequest = body
  const number = requests.push(performance.now()) - 1
  return (Array.isArray(calls) ? calls[number] : calls(JSON.parse(body))) ?? "Done."
})
export const agentModel = model.flags
export const models = [...agentModel, "-j", "compat/judge", "-r", "compat/reflection"]

/** Sets what the agent's model replies, as a list or as a function of the request. Otherwise it says "Done.". */
const willReply = (script) => {
  calls = script
  requests = []
}

const peak = ["-r", join(import.meta.dirname, "peak.cjs")]
const megabytesIn = (output) => Number(/VmHWM:\s*(\d+)/.exec(output)[1]) / 1024

const measure = async (program, args, script, pattern) => {
  willReply(script)
  const began = performance.now()
  const { code, stdout, stderr } = await start(args, { program: [...peak, program] }).done
  const ms = performance.now() - began
  if (code !== 0 || stdout.includes('"failed":true') || !pattern.test(stdout + stderr))
    throw new Error(`${args.join(" ")} exited with ${code}:\n${stdout.slice(-2000)}${stderr.slice(-2000)}`)
  return { began, ms, megabytes: megabytesIn(stderr) }
}

/** From launch to exit. The output has to match the pattern. */
export const command = (args, pattern = /./, script = []) => measure(bin, args, script, pattern)

/** A judged task whose model makes these calls, from launch to exit. */
export const task = (script, flags = [], pattern = /"status":"passed"/) =>
  measure(bin, ["run", "Do it.", "--json", ...models, ...flags], script, pattern)

/** The same through `runLoop`, with these options. */
export const library = (script, options = {}) =>
  measure(join(import.meta.dirname, "library.mjs"), [model.url, JSON.stringify(options)], script, /passed/)

/** From launch to the model's request of this number, counted from 0. */
export const untilRequest = async (number, script = [], flags = []) => {
  const { began, megabytes } = await task(script, flags)
  return { ms: requests[number] - began, megabytes }
}

/** The last of the calls, from the model's asking to its hearing the result, which has to match the pattern. */
export const lastStep = async (script, pattern) => {
  const { megabytes } = await task(script)
  const result = JSON.parse(lastRequest).messages.at(-1).content
  if (!pattern.test(result)) throw new Error(`The result was: ${result.slice(0, 2000)}`)
  return { ms: requests.at(-1) - requests.at(-2), megabytes }
}

const options = { cwd: root, env: { ...env, TERM: "xterm-256color" }, timeout: 60_000 }

/**
 * Types each `[line, pattern]` in the UI, on a pseudo-terminal of util-linux's `script`, and waits for the pattern
 * to show. The last one is timed. With no lines, the time is from launch to the status line.
 */
export const inUi = async (lines, script = [], flags = []) => {
  willReply(script)
  const loop = quote([process.execPath, ...peak, bin, ...models, "--no-optimizer", ...flags])
  let began = performance.now()
  const child = spawn("script", ["-qfec", `stty cols 100 rows 40; exec ${loop}`, "/dev/null"], options)
  let shown = ""
  child.stdout.setEncoding("utf8").on("data", (text) => {
    shown = shown.slice(-20_000) + stripVTControlCharacters(text)
  })
  const closed = once(child, "close")
  const until = async (pattern) => {
    while (!pattern.test(shown))
      if (await Promise.race([once(child.stdout, "data").then(() => false), closed]))
        throw new Error(`The UI never showed ${pattern}:\n${shown.slice(-2000)}`)
  }
  await until(/% context/)
  for (const [line, pattern] of lines) {
    shown = ""
    began = performance.now()
    child.stdin.write(`${line}\r`)
    await until(pattern)
  }
  const ms = performance.now() - began
  child.stdin.write("quit\r")
  await closed
  return { ms, megabytes: megabytesIn(shown) }
}

/** The same as an editor's prompts, each until its response. With no lines, the time is from launch to a new thread. */
export const overAcp = async (lines, script = [], flags = []) => {
  willReply(script)
  let began = performance.now()
  const child = spawn(process.execPath, [...peak, bin, "acp", ...models, ...flags], options)
  const stderr = child.stderr.toArray()
  const messages = createInterface(child.stdout)[Symbol.asyncIterator]()
  const request = async (method, params, pattern = /./) => {
    child.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", id: method, method, params })}\n`)
    let heard = ""
    for (let next = await messages.next(); !next.done; next = await messages.next()) {
      heard += next.value
      const { id, result } = JSON.parse(next.value)
      if (id === method && result && pattern.test(heard)) return result
      if (id === method) break
    }
    throw new Error(`${method} did not give ${pattern}:\n${heard.slice(-2000)}`)
  }
  await request("initialize", { protocolVersion: 1 })
  const { sessionId } = await request("session/new", { cwd: root, mcpServers: [] })
  for (const [text, pattern] of lines) {
    began = performance.now()
    await request("session/prompt", { sessionId, prompt: [{ type: "text", text }] }, pattern)
  }
  const ms = performance.now() - began
  child.stdin.end()
  return { ms, megabytes: megabytesIn((await stderr).join("")) }
}
