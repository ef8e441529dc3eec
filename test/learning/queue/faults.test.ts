import { join } from "node:path"
import { describe, expect, it } from "vitest"
import { sampleFiles, sampleTask } from "../../../src/app/demo/sample.ts"
import { loop } from "../../support/cli.ts"
import { makeProject } from "../../support/project.ts"
import { modelServer } from "../../support/server.ts"
import { fixedProject } from "../mine/support.ts"
import { simulatedScripts } from "../support.ts"
import { startRedis, startWorker } from "./support.ts"

describe("the queue", { timeout: 180_000 }, () => {
  it("sends no committed file of keys, with the code or with the hidden tests", async () => {
    const secret = [".env", "api/.env.production", "test/.env", "deploy/id_rsa", "server.key", "api/.loop/config.yaml"]
    const harmless = [".env.example", "test/fixture.pem"]
    const project = fixedProject({
      ...Object.fromEntries(secret.map((path) => [path, "PASS=the-secret"])),
      ...Object.fromEntries(harmless.map((path) => [path, "sample"])),
    })
    project.write("tasks.json", JSON.stringify([{ task: "Fix add.", commit: "HEAD", test: "true" }]))
    const [server, redis] = await Promise.all([modelServer({ agent: () => "Done." }), startRedis()])
    const worker = await startWorker(redis, server)
    const { code, stderr } = await loop(project, ["eval", "tasks.json", "--no-judge", ...server.flags, ...redis.flags])

    expect(code, stderr).toBe(0)
    expect(stderr.match(/Not sent to workers.*deploy\/id_rsa/g)).toHaveLength(1)
    const store = `--git-dir=${join(worker.machine.loopHome, "worker/snapshots")}`
    const received = project.git(store, "cat-file", "--batch-all-objects", "--batch")
    expect(received).not.toContain("the-secret")
    expect(received).toMatch(/\.env\.example/)
    expect(received).toMatch(/fixture\.pem/)
  })

  it("spends none of the optimizer's budget on a broken worker", async () => {
    const project = makeProject(sampleFiles)
    const [server, refusing, redis] = await Promise.all([
      modelServer(simulatedScripts()),
      modelServer({ agent: () => new Error("Wrong key.") }),
      startRedis(),
    ])
    for (let number = 0; number < 6; number++)
      await loop(project, ["run", sampleTask(number).text, "--test", "node check.cjs", ...server.flags])
    const learnOn = async (models, config = "") => {
      const worker = await startWorker(redis, models, { config })
      const outcome = await loop(project, [
        "optimize",
        "--once",
        "--budget",
        "18",
        "--json",
        ...server.flags,
        ...redis.flags,
      ])
      worker.child.kill("SIGTERM")
      await worker.done
      return outcome
    }

    expect(await learnOn(refusing)).toMatchObject({ code: 2, stderr: expect.stringMatching(/Worker .*Wrong key/) })
    expect(await learnOn(server, "worker: { setup: exit 7 }")).toMatchObject({
      code: 2,
      stderr: expect.stringMatching(/Worker .*exit code 7/),
    })
    expect((await learnOn(server)).json()).toMatchObject({ outcome: "promoted", replays: 18, failed: 0 })
  })

  it("goes on past a job whose own files break a set-up command that works", async () => {
    const project = makeProject({ "good/package.json": "good", "bad/package.json": "bad" })
    const tasks = ["good", "bad"].map((repo) => ({ task: "Go.", repo, test: "true" }))
    project.write("tasks.json", JSON.stringify(tasks))
    const [server, redis] = await Promise.all([modelServer({ agent: () => "Done." }), startRedis()])
    await startWorker(redis, server, { config: "worker: { setup: grep good package.json }" })
    const args = ["eval", "tasks.json", "--no-judge", "--json", "--concurrency", "1", ...server.flags, ...redis.flags]
    expect((await loop(project, args)).json().tasks.map(({ passRates }) => passRates)).toEqual([[1], [null]])
  })
})
