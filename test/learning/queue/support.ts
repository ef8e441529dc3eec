import { Redis } from "ioredis"
import { expect, onTestFinished } from "vitest"
import { startLoop } from "../../support/cli.ts"
import { needs } from "../../support/needs.ts"
import { makeProject, tempFolder } from "../../support/project.ts"
import { spawnRedis } from "./redis.mjs"

export const PASSWORD = "open/sesame@4711"
export const patiently = { timeout: 90_000 }

export const startRedis = async () => {
  needs("redis-server")
  const redis = await spawnRedis(tempFolder(), PASSWORD)
  const client = new Redis(redis.url).on("error", () => {})
  onTestFinished(() => {
    client.disconnect()
    redis.child.kill("SIGKILL")
  })
  /** The keys of jobs and batches. The rest is BullMQ's bookkeeping, and the list of workers. */
  const leftovers = async () =>
    (await client.keys("*")).filter((key) => /:(job-|batch:|inbox:|wait$|active$)/.test(key))
  return { ...redis, client, leftovers, flags: ["--queue", redis.url] }
}

/** A worker with a home of its own, and no checkout. */
export const startWorker = async (redis, server, { config = "", env = {}, flags = redis.flags } = {}) => {
  const machine = makeProject({}, { git: false })
  machine.userConfig(config)
  const worker = startLoop(machine, ["worker", ...flags, "--base-url", `${server.url}/v1`], { env })
  await expect.poll(() => worker.output.stderr, patiently).toContain("Ready")
  return { ...worker, machine }
}

/** Tasks that pass once `answer.txt` is there, in a file for `loop eval`. */
export const writeExperiment = (
  project,
  count,
  { test = "test -f answer.txt", variants = [{ name: "plain" }] } = {},
) => {
  const tasks = Array.from({ length: count }, (_, number) => ({ task: `Task ${number}`, test }))
  project.write("experiment.yaml", JSON.stringify({ name: "trial", tasks, variants }))
  return ["eval", "experiment.yaml", "--json", "--no-judge"]
}

export const taskNumber = ({ messages }) => Number(/Task (\d+)/.exec(messages[1].content)[1])

/** Solves the even tasks, and all of them if it is told to try hard. */
export const agent = (body) => {
  const solves = taskNumber(body) % 2 === 0 || body.messages[0].content.includes("Try hard")
  const write = { name: "write", arguments: { path: "answer.txt", content: "42" } }
  return solves && body.messages.at(-1).role !== "tool" ? { calls: [write] } : "Done."
}
