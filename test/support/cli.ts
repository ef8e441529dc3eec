import { spawn } from "node:child_process"
import { once } from "node:events"
import { cpSync, existsSync, mkdirSync, readdirSync, readFileSync } from "node:fs"
import { join } from "node:path"
import { inject, onTestFinished } from "vitest"

/** The built bin. `npm test` builds it first; the install check names an installed one. */
export const bin = process.env.LOOP_TEST_BIN ?? join(import.meta.dirname, "../../dist/loop.cjs")

/** Starts `loop` in a project. With `input: "open"`, stdin is left for the test to write to. */
export const startLoop = (project, args, { input = undefined, env = {}, cwd = project.root, program = bin } = {}) => {
  const codeCache = join(project.loopHome, "cache/code")
  if (!existsSync(codeCache)) {
    mkdirSync(codeCache, { recursive: true, mode: 0o700 })
    cpSync(inject("codeCache"), codeCache, { recursive: true })
  }
  const child = spawn(process.execPath, [program, ...args], {
    cwd,
    env: { ...project.env, ...env },
    stdio: [input === undefined ? "ignore" : "pipe", "pipe", "pipe"],
  })
  onTestFinished(() => void child.kill("SIGKILL"))
  child.stdin?.on("error", () => {})
  if (input !== undefined && input !== "open") child.stdin.end(input)
  const output = { stdout: "", stderr: "" }
  for (const name of ["stdout", "stderr"]) {
    child[name].setEncoding("utf8").on("data", (text) => {
      output[name] += text
    })
  }
  const done = once(child, "close").then(([code]) => ({
    code,
    ...output,
    /** Each line of stdout, parsed. */
    events: () =>
      output.stdout
        .trim()
        .split("\n")
        .map((line) => JSON.parse(line)),
    /** The last line of stdout, parsed. */
    json: () => JSON.parse(output.stdout.trim().split("\n").at(-1)),
  }))
  return { child, output, done }
}

export const loop = (project, args, options = {}) => startLoop(project, args, options).done

/** Whether any process has this text in its command line. */
export const isRunning = (text) =>
  readdirSync("/proc").some((pid) => {
    try {
      return readFileSync(`/proc/${pid}/cmdline`, "utf8").replaceAll("\0", " ").includes(text)
    } catch {
      return false
    }
  })

/** A long command that `isRunning` can tell from every other test's. */
export const uniqueSleep = () => `sleep 600.${String(Math.random()).slice(2, 10)}`
