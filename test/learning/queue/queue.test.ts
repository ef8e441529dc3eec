import { randomBytes } from "node:crypto"
import { readdirSync } from "node:fs"
import { join } from "node:path"
import { Queue } from "bullmq"
import { describe, expect, it, onTestFinished } from "vitest"
import manifest from "../../../package.json" with { type: "json" }
import { sampleFiles, sampleTask } from "../../../src/app/demo/sample.ts"
import { loop, startLoop } from "../../support/cli.ts"
import { buggyAdd, makeProject } from "../../support/project.ts"
import { modelServer } from "../../support/server.ts"
import { simulatedScripts } from "../support.ts"
import { agent, PASSWORD, patiently, startRedis, startWorker, taskNumber, writeExperiment } from "./support.ts"

const never = () => {}
const outcomeOf = ({ variants, tasks, comparisons, missing }) => ({
  variants: variants.map(({ seconds, ...rest }) => rest),
  tasks,
  comparisons,
  missing,
})
const prices = "prices: { compat/agent: { input: 1000, output: 0 } }\n"

describe("the queue", { timeout: 180_000 }, () => {
  it("gives the in-process results on three workers, one of them killed mid-task", async () => {
    const project = makeProject(buggyAdd)
    project.userConfig(prices)
    const variants = [{ name: "plain" }, { name: "keen", instructions: "Try hard." }]
    const args = writeExperiment(project, 4, { variants })
    const [server, redis] = await Promise.all([modelServer({ agent }), startRedis()])
    const local = await loop(project, [...args, ...server.flags])
    const localCalls = server.requests.agent.splice(0).length

    // Its first reply comes, and is paid for. It is killed while it waits for the second.
    const slow = await modelServer({ agent: [{ calls: [{ name: "glob", arguments: { pattern: "*" } }] }, never] })
    const [doomed, ...others] = await Promise.all([slow, server, server].map((each) => startWorker(redis, each)))
    const run = startLoop(project, [...args, "--fresh", ...server.flags, ...redis.flags])
    await expect.poll(() => slow.requests.agent.length, patiently).toBe(2)
    doomed.child.kill("SIGKILL")
    const queued = await run.done

    expect(queued.code).toBe(0)
    expect(local.json().variants.map(({ passed }) => passed)).toEqual([2, 4])
    expect(outcomeOf(queued.json())).toEqual(outcomeOf(local.json()))
    expect(server.requests.agent).toHaveLength(localCalls)
    expect(others.flatMap(({ output }) => output.stdout.trim().split("\n"))).toHaveLength(8)
    expect(queued.stderr).toContain(`cost: $${((localCalls + 1) / 10).toFixed(4)}`)
    await expect.poll(redis.leftovers, patiently).toEqual([])
  })

  it("learns on a worker, and sends no key and no file twice", async () => {
    const [key, fileKey] = ["callers-key-0123456789", "project-key-0123456789"]
    const noise = randomBytes(1_500_000)
    const project = makeProject({ ...sampleFiles, "noise.bin": noise })
    project.userConfig(`providers: { compat: { api_key: ${key} } }`)
    project.write(".loop/config.yaml", `providers: { groq: { api_key: ${fileKey} } }`)
    const [server, remote, redis] = await Promise.all([
      modelServer(simulatedScripts()),
      modelServer(simulatedScripts()),
      startRedis(),
    ])
    for (let number = 0; number < 6; number++)
      await loop(project, ["run", sampleTask(number).text, "--test", "node check.cjs", ...server.flags])
    const ownCalls = server.requests.agent.length
    const worker = await startWorker(redis, remote, { config: "worker: { concurrency: 2 }" })
    const commands = []
    const monitor = await redis.client.monitor()
    onTestFinished(() => monitor.disconnect())
    monitor.on("monitor", (_, words) => commands.push(words))

    const learned = await loop(project, [
      "optimize",
      "--once",
      "--budget",
      "18",
      "--json",
      ...server.flags,
      ...redis.flags,
    ])

    expect(learned.json()).toMatchObject({ outcome: "promoted", replays: 18, failed: 0 })
    expect(server.requests.agent).toHaveLength(ownCalls)
    const pieces = commands.filter(([name, , field]) => name === "hset" && /^\w{40}-\d+$/.test(field))
    expect(new Set(pieces.map(([, , field]) => field)).size).toBe(pieces.length)
    expect(pieces.filter(([, , , bytes]) => bytes.length > 100_000)).toHaveLength(2)
    expect(commands.join()).not.toContain(key)
    expect(commands.join()).not.toContain(server.url)
    const store = join(worker.machine.loopHome, "worker/snapshots")
    const received = project.git(`--git-dir=${store}`, "rev-list", "--objects", "--all")
    expect(received).toContain("check.cjs")
    expect(received).not.toContain("config.yaml")
  })

  it("installs dependencies once with the worker's command, and scores by hidden tests", async () => {
    const project = makeProject({ "add.cjs": buggyAdd["add.cjs"], ".gitignore": "node_modules\n" })
    project.write("add.cjs", "module.exports = (a, b) => a + b\n")
    project.write("test/add.test.cjs", 'require("assert").equal(require("../add.cjs")(2, 3), require("five"))')
    project.commit("Fix add")
    project.write("node_modules/five/index.js", "module.exports = 5")
    const task = { commit: "HEAD", test: "node test/add.test.cjs" }
    project.write("tasks.yaml", JSON.stringify({ tasks: [0, 1].map((n) => ({ ...task, task: `Task ${n}` })) }))
    const command = (body) => (taskNumber(body) === 0 ? "sed -i 's/a - b/a + b/' add.cjs" : "ls -R; env")
    const server = await modelServer({
      agent: (body) =>
        body.messages.at(-1).role === "tool"
          ? "Done."
          : { calls: [{ name: "shell", arguments: { command: command(body) } }] },
    })
    const redis = await startRedis()
    const args = ["eval", "tasks.yaml", "--json", "--no-judge", ...server.flags, ...redis.flags]

    const bare = await startWorker(redis, server)
    const refused = await loop(project, args)
    expect(refused).toMatchObject({ code: 2, stderr: expect.stringMatching(/uses node_modules.*worker\.setup/) })
    bare.child.kill("SIGTERM")
    await bare.done

    const worker = await startWorker(redis, server, {
      config: "worker:\n  setup: mkdir -p node_modules/five && echo 'module.exports = 5' > node_modules/five/index.js",
      flags: ["--queue", `redis://127.0.0.1:${redis.port}`],
      env: { LOOP_QUEUE_PASSWORD: PASSWORD },
    })
    expect((await loop(project, args)).json().tasks.map(({ passRates }) => passRates[0])).toEqual([1, 0])
    expect(worker.output.stderr.match(/Setting up/g)).toHaveLength(1)
    const seen = server.requests.agent.map(({ messages }) => messages.at(-1).content).join()
    expect(seen).toContain("index.js")
    expect(seen).not.toMatch(/add\.test\.cjs\n|LOOP_QUEUE_PASSWORD/)
  })

  it("stops a worker at the caller's cost limit, in the middle of a task", async () => {
    const project = makeProject(buggyAdd)
    project.userConfig(prices)
    let turn = 0
    const server = await modelServer({
      agent: () => ({ calls: [{ name: "glob", arguments: { pattern: `${turn++}` } }] }),
    })
    const redis = await startRedis()
    await startWorker(redis, server)
    const args = [...writeExperiment(project, 3), "--max-total-cost", "0.25", ...server.flags, ...redis.flags]

    expect(await loop(project, args)).toMatchObject({ code: 4, stderr: expect.stringContaining("cost: $0.3000") })
    expect(server.requests.agent).toHaveLength(3)
  })

  it("leaves no job when cancelled, and a stopped worker hands its job back", async () => {
    const project = makeProject(buggyAdd)
    let open = 0
    const hang = (response) => {
      open++
      response.on("close", () => open--)
    }
    const [stuck, server, redis] = await Promise.all([
      modelServer({ agent: () => hang }),
      modelServer({ agent }),
      startRedis(),
    ])
    const worker = await startWorker(redis, stuck)
    const args = [...writeExperiment(project, 3), ...server.flags, ...redis.flags]

    const cancelled = startLoop(project, args)
    await expect.poll(() => open, patiently).toBe(1)
    expect(await redis.leftovers()).not.toEqual([])
    cancelled.child.kill("SIGINT")
    expect(await cancelled.done).toMatchObject({ code: 130 })
    await expect.poll(async () => [open, ...(await redis.leftovers())], patiently).toEqual([0])

    // A killed caller's batch lapses. The test does not wait for that.
    const killed = startLoop(project, args)
    await expect.poll(() => open, patiently).toBe(1)
    killed.child.kill("SIGKILL")
    await killed.done
    const [batch] = await redis.client.keys("loop:batch:*")
    expect(await redis.client.pttl(batch)).toBeGreaterThan(0)
    await redis.client.del(batch)
    await expect.poll(async () => [open, ...(await redis.leftovers())], patiently).toEqual([0])

    const resumed = startLoop(project, args)
    await expect.poll(() => open, patiently).toBe(1)
    worker.child.kill("SIGTERM")
    await worker.done
    expect(await redis.client.llen("loop:replays:active")).toBe(0)
    expect(readdirSync(join(worker.machine.loopHome, "worker/replays"))).toEqual([])
    await startWorker(redis, server)
    expect((await resumed.done).json().variants[0]).toMatchObject({ runs: 3, passed: 2 })
  })

  it("takes no endpoint, sandbox setting or local model from a job", async () => {
    const project = makeProject(buggyAdd)
    const shell = { name: "shell", arguments: { command: `touch ${project.path("escaped")}` } }
    const [own, other, redis] = await Promise.all([
      modelServer({ agent: [{ calls: [shell] }, "Done."] }),
      modelServer({}),
      startRedis(),
    ])
    const worker = await startWorker(redis, own)
    const queue = new Queue("replays", { connection: redis.client, prefix: "loop" })
    const submit = async (jobId, order) => {
      await redis.client.hset("loop:batch:mine", jobId, "")
      await queue.add("mine", JSON.stringify(order), { jobId })
      while (true) {
        const { news } = JSON.parse((await redis.client.blpop("loop:inbox:mine", 90))[1])
        if (news._tag === "Asks") await redis.client.hset("loop:batch:mine", news.ticket, "")
        else if (news._tag !== "Spent") return news
      }
    }
    const extra = { base_url: `${other.url}/v1`, sandbox: { enabled: false, writable: [project.root] } }
    const terms = {
      ...{ model: "compat/agent", convergence_threshold: 8, max_turns: 5, max_cost: 1, test_timeout: 60, prices: {} },
      ...{ tools: { enabled: true }, compaction: { enabled: true, threshold: 0.5 }, ...extra },
    }
    const emptyTree = project.git("hash-object", "-t", "tree", "/dev/null").trim()
    const task = { text: "Go", success: [], failure: [] }
    const job = { task, snapshot: emptyTree, directory: "", lessons: [], settings: { judge: false, ...extra } }
    const order = { version: manifest.version, job, terms, bundles: [], dependencies: [] }

    expect(await submit("job-a", order)).toMatchObject({ result: { _tag: "Scored", turns: 2 } })
    expect(other.requests.agent).toEqual([])
    expect(project.has("escaped")).toBe(false)
    const local = { ...order, terms: { ...terms, model: `local/${project.path("model.gguf")}` } }
    expect((await submit("job-b", local)).message).toContain("only if started with that model")
    expect((await submit("job-c", { ...order, version: "0.0.0" })).message).toContain("same version")
    expect((await submit("job-d", "nonsense")).message).toContain("cannot read the job")
    expect(worker.child.exitCode).toBe(null)
  })

  it("says what is wrong with the queue, and never shows its password", async () => {
    const project = makeProject(buggyAdd)
    const [server, redis] = await Promise.all([modelServer({ agent: () => never }), startRedis()])
    const args = [...writeExperiment(project, 1), ...server.flags]
    const expectFailure = async (running, message) => {
      const { code, stdout, stderr } = await running
      expect({ code, stderr }).toMatchObject({ code: 2, stderr: expect.stringContaining(message) })
      expect(stdout + stderr).not.toContain("sesame")
    }
    const address = `127.0.0.1:${redis.port}`
    await expectFailure(loop(project, [...args, ...redis.flags, "--debug"]), `No worker is on the queue at ${address}`)
    await expectFailure(loop(project, ["worker", "--queue", `redis://:sesame@${address}`]), "WRONGPASS")
    await expectFailure(loop(project, ["worker", "--queue", `${redis.url}/99`]), "out of range")
    await expectFailure(loop(project, ["worker", "--queue", `redis://:${PASSWORD}@${address}`]), "needs a URL like")
    await expectFailure(loop(project, ["worker"]), "--queue")

    await startWorker(redis, server)
    const running = loop(project, [...args, ...redis.flags])
    await expect.poll(() => server.requests.agent.length, patiently).toBe(1)
    await redis.client.flushall()
    await expectFailure(running, "has lost this run's jobs")

    redis.child.kill("SIGKILL")
    await expectFailure(
      loop(project, ["optimize", ...server.flags, ...redis.flags]),
      `Could not use Redis at ${address}`,
    )
  })
})
