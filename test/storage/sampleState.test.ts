import { cpSync, readdirSync, readFileSync } from "node:fs"
import { join } from "node:path"
import { describe, expect, it } from "vitest"
import { call, verdict } from "../../src/sdk/testing/scripted.ts"
import { relocate, SAMPLE_BASE } from "../fixtures/relocate.ts"
import { loop } from "../support/cli.ts"
import { makeProject } from "../support/project.ts"
import { modelServer } from "../support/server.ts"
import { openTerminal } from "../support/tmux.ts"

const fixtures = join(import.meta.dirname, "../fixtures")

/** It signs a note whatever the lessons say, so a replay passes if it can run at all. */
const agent = ({ messages }) => {
  const { role, content } = messages.at(-1)
  if (role === "tool") return "Done."
  if (content.includes("the saved rule")) return call("shell", { command: "echo approved", unsandboxed: true })
  const name = /note-\d+/.exec(content)?.[0]
  return name ? call("write", { path: `notes/${name}`, content: "signed\n" }) : "Done."
}

describe.each(readdirSync(fixtures).filter((name) => name.startsWith("state-")))("the sample %s", (sample) => {
  const open = async () => {
    const project = makeProject()
    cpSync(join(fixtures, sample, "project"), project.root, { recursive: true })
    project.commit()
    const server = await modelServer({ agent, judge: () => verdict(9), reflection: () => "```\n- Be kind.\n```" })
    /** Runs a command, which must find nothing wrong with the state. */
    const json = async (...args) => {
      const { code, stdout, stderr } = await loop(project, [...args, "--json"])
      expect({ code, stderr }).toEqual({ code: 0, stderr: expect.not.stringMatching(/could not|cannot|skipped/i) })
      return JSON.parse(stdout.trim().split("\n").at(-1))
    }
    const { state } = await json("status")
    cpSync(join(fixtures, sample, "state"), state, { recursive: true })
    relocate(state, SAMPLE_BASE, project.base)
    return { project, server, state, json }
  }

  it("gives its history, lessons, trust and experiments, and its killed work is seen to", async () => {
    const { state, json } = await open()
    const history = await json("history")
    expect(history.map(({ task }) => task)).toEqual([0, 1, 2, 3, 4, 5, 6].map((number) => `Write note-${number}.`))
    expect(await json("history", history[6].id)).toMatchObject({
      passed: true,
      generation: 2,
      rounds: [{ verdict: { score: 9 } }],
    })
    expect(readdirSync(join(state, "unfinished"))).toEqual([])

    expect((await json("learned")).lessons.map(({ text }) => text)).toEqual(["Be brief.", "Sign every note."])
    expect(await json("learned", "log")).toMatchObject([{ origin: "promoted", evidence: {} }, { origin: "added" }])
    expect(await json("learned", "rollback")).toMatchObject({ generation: 1 })
    expect((await json("status")).settings.test_command.value).toBe("true")
    await json("report")
    expect(readFileSync(join(state, "report.html"), "utf8")).toMatch(/Sign every note[\s\S]*sample/)
  })

  it("undoes its last task, and brings it back", async () => {
    const { project, json } = await open()
    expect(await json("undo")).toMatchObject({ status: "undone", files: ["notes/note-6"] })
    expect(project.has("notes/note-6")).toBe(false)
    await json("undo")
    expect(project.read("notes/note-6")).toBe("note-6\nnote-6\nsigned\n")
  })

  it("carries on a named, compacted conversation, with a saved approval and the earlier prompts", async () => {
    const { project, server, json } = await open()
    await json("run", "Use the saved rule.", "--resume", "kept", "--no-judge", ...server.flags)
    const { messages } = server.requests.agent.at(-1)
    expect(messages[1].content).toMatch(/Remember number 1[\s\S]*Remember number 2/)
    expect(messages.at(-1).content).toBe("approved\n[exit code 0]")

    const terminal = openTerminal(project, [...server.flags, "--no-judge"])
    await terminal.isIdle()
    terminal.press("Up")
    await terminal.sees("› An earlier prompt")
  })

  it("replays its episodes and mined task, and takes up its cycle and its experiment", async () => {
    const { server, json } = await open()
    const cycle = await json("optimize", "--once", "--budget", "18", ...server.flags)
    expect(cycle).toMatchObject({ failed: 0, generation: 2 })
    expect(JSON.stringify(server.requests)).toContain("sh test/greeting.test.sh")
    expect(cycle.resumed).toBeGreaterThan(0)
    expect(cycle.replays).toBeGreaterThan(cycle.resumed)

    // The second repeat starts from the pinned tree: the task's repository is nowhere to be had.
    const before = server.requests.judge.length
    const { variants } = await json("eval", "experiment.yaml", "--repeats", "2", ...server.flags)
    expect(variants).toMatchObject([
      { runs: 2, passed: 2 },
      { runs: 2, passed: 2 },
    ])
    expect(server.requests.judge.length - before).toBe(2)
  })
})
