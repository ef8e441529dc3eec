import { expect, it } from "vitest"
import { rules, sampleFiles, sampleTask } from "../../../src/app/demo/sample.ts"
import { verdict } from "../../../src/sdk/testing/scripted.ts"
import { simulatedScripts } from "../../learning/support.ts"
import { loop, startLoop } from "../../support/cli.ts"
import { makeProject } from "../../support/project.ts"
import { modelServer } from "../../support/server.ts"
import { openTerminal } from "../../support/tmux.ts"
import { gate, lastSaid, patiently } from "./support.ts"

const eager = "optimizer:\n  min_episodes: 2\n  interval: 0.1\n"

it("gives the next task a generation that another process promoted, and the one before after a rollback", async () => {
  const project = makeProject(sampleFiles)
  const server = await modelServer(simulatedScripts())
  const flags = [...server.flags, "--no-optimizer", "--test", "node check.cjs", "-i", "1"]
  const { child, output, done } = startLoop(project, ["repl", ...flags], { input: "open" })
  let tasks = 0
  /** Gives the system prompt that the task had. */
  const doTask = async () => {
    child.stdin.write(`/clear\n${sampleTask(tasks++).text}\n!git checkout -q . && git clean -qfd\n/cost\n`)
    await expect.poll(() => output.stdout.match(/turns \|/g)?.length, patiently).toBe(tasks)
    return server.requests.agent.at(-1).messages[0].content
  }

  while (tasks < 12) expect(await doTask()).not.toContain("Lessons")
  const cycle = await loop(project, ["optimize", "--once", "--json", ...server.flags])
  expect(cycle.json()).toMatchObject({ outcome: "promoted", generation: 1 })
  expect(await doTask()).toContain(rules.exported.lesson)
  child.stdin.write("/learned rollback\n")
  expect(await doTask()).not.toContain("Lessons")
  child.stdin.end("quit\n")
  expect((await done).code).toBe(0)
}, 180_000)

/** A project with enough failed tasks for a cycle, whose reflection model answers when the test lets it. */
const readyToLearn = async () => {
  const project = makeProject()
  project.userConfig(eager)
  const reflection = gate()
  const server = await modelServer({
    agent: () => "Done.",
    judge: () => verdict(3),
    reflection: () => reflection.reply,
  })
  const input = "one\n/clear\ntwo\n"
  await loop(project, ["repl", "--no-optimizer", ...server.flags], { input })
  expect(server.requests.reflection).toEqual([])
  const isReflecting = () => expect.poll(() => server.requests.reflection.length, patiently).toBeGreaterThan(0)
  return { project, server, reflection, isReflecting }
}

it("runs a task and quits while the optimizer is in the middle of a cycle", async () => {
  const { project, server, isReflecting } = await readyToLearn()
  const { child, done } = startLoop(project, ["repl", ...server.flags], { input: "open" })
  await isReflecting()
  child.stdin.write("/learn Be brief.\none more\nquit\n")

  expect(await done).toMatchObject({ code: 0, stdout: expect.stringContaining("Done.") })
  const request = server.requests.agent.find((each) => lastSaid(each) === "one more")
  expect(request.messages[0].content).toContain("Be brief.")
})

it("prints the optimizer's notice above what is being typed in the UI", async () => {
  const { project, server, reflection, isReflecting } = await readyToLearn()
  const terminal = openTerminal(project, server.flags)
  await isReflecting()
  terminal.type("half a th")
  await terminal.sees("› half a th")
  reflection.open("```\n- Try harder.\n```")
  await terminal.sees(/(No gain|Not proven).*\n\n─+\n› half a th\n─+\n/is)
  terminal.send("ought")
  await expect.poll(() => server.requests.agent.map(lastSaid), patiently).toContain("half a thought")
  expect(terminal.count("half a th")).toBe(1)
})

it("learns nothing with echo, and leaves the tasks for a real model", async () => {
  const { project, server, isReflecting } = await readyToLearn()
  const run = await loop(project, ["repl", "-m", "echo", "--no-optimizer"], { input: "/optimize\n" })
  expect(run.stderr).toContain("Nothing can be learned with echo")
  startLoop(project, ["repl", ...server.flags], { input: "open" })
  await isReflecting()
})
