import { describe, expect, it } from "vitest"
import { call, verdict } from "../../../src/sdk/testing/scripted.ts"
import { loop } from "../../support/cli.ts"
import { buggyAdd, makeProject } from "../../support/project.ts"
import { modelServer } from "../../support/server.ts"
import { openTerminal } from "../../support/tmux.ts"
import { gate, lastSaid, patiently } from "./support.ts"

const echo = (request) => `Heard: ${lastSaid(request).split("\n")[0]}`
const script = (project, server, lines, flags = []) =>
  loop(project, ["repl", ...server.flags, ...flags], { input: lines.join("\n") })

describe("a piped REPL", () => {
  it("is what a bare `loop` gives, remembers the conversation until /clear, and reads a file saved on Windows", async () => {
    const server = await modelServer({ agent: echo, judge: () => verdict(9) })
    const input = "\ufeff/HELP\r\nfirst\r\n\r\nsecond\r\n/clear\r\nthird\r\nQuit\r\nnever\r\n"
    const run = await loop(makeProject(), server.flags, { input })

    expect(run.code).toBe(0)
    expect(run.stdout).toMatch(/\/compact.*Heard: first\nHeard: second\n.*\nHeard: third\n$/s)
    expect(server.requests.agent.map(({ messages }) => messages.length)).toEqual([2, 4, 2])
  })

  it("goes on while the judge thinks, and still records every verdict at the end of its input", async () => {
    const project = makeProject()
    const judge = gate()
    const server = await modelServer({ agent: echo, judge: () => judge.reply })
    const running = script(project, server, ["one", "two"])
    await expect.poll(() => server.requests.judge.length, patiently).toBe(2)
    judge.open(verdict(9))

    expect((await running).stderr).toContain('On "one":\nJudge: 9/10')
    const history = (await loop(project, ["history", "--json"])).json()
    expect(history.map(({ task }) => task).sort()).toEqual(["one", "two"])
  })

  it("never takes a line for an approval", async () => {
    const project = makeProject({ "a b.txt": "spaced", "note.txt": "noted" })
    project.write(".env", "TOKEN=abcdef123456789\n")
    const server = await modelServer({
      agent: [call("shell", { command: "touch ran", unsandboxed: true }), "Denied.", "Yes what?", "Read."],
    })
    const lines = ["go", "y", 'see @.env, @"a b.txt", @types/node and @note.txt.']
    const run = await script(project, server, lines, ["--no-judge"])

    expect(project.has("ran")).toBe(false)
    expect(lastSaid(server.requests.agent[2])).toBe("y")
    expect(run.stderr).toContain(".env is not attached")
    expect(lastSaid(server.requests.agent[3])).toMatch(/a b.txt\n1\tspaced.*note.txt\n1\tnoted/s)
    expect(JSON.stringify(server.requests)).not.toContain("abcdef")
  })

  it("takes up a suggestion for a bare number only, and only while it is open", async () => {
    const suggesting = verdict(6, { suggestions: ["Add a test.", "Rename it."] })
    const server = await modelServer({
      agent: echo,
      judge: (request) => (/<task>\nRename/.test(lastSaid(request)) ? verdict(9) : suggesting),
    })
    const lines = ["go", "/cost", "remove todo 2", "/cost", "write the tests first", "7", "2", "1"]
    await script(makeProject(), server, lines)

    const heard = server.requests.agent.map(lastSaid)
    expect(heard).toEqual(["go", "remove todo 2", "write the tests first", "7", "Rename it.", "1"])
  })

  it("keeps slash commands from the model, mistyped ones too", async () => {
    const project = makeProject({ ".claude/commands/greet.md": "Say hello to $ARGUMENTS" })
    const server = await modelServer({ agent: echo })
    const commands = "status history cost context compact undo diff model skills learned optimize session".split(" ")
    const lines = [...commands.map((name) => `/${name}`), "/hlep", "/clear all", "/greet $& Ann", "/etc/hosts is odd"]
    const run = await script(project, server, lines, ["--no-judge"])

    expect(server.requests.agent.map(lastSaid)).toEqual(["Say hello to $& Ann", "/etc/hosts is odd"])
    expect(run.stderr).toMatch(/^Unknown command \/hlep. Did you mean \/help\?.*\n\/clear takes nothing.*\nfinished/)
    expect(run.stdout).toContain("The model is compat/agent.")
  })

  it("plans without writing, shows and undoes a change, and tells the model of it and of !commands", async () => {
    const project = makeProject(buggyAdd)
    const fix = call("edit", { path: "add.cjs", old: "a - b", new: "a + b" })
    const server = await modelServer({ agent: [fix, "A plan.", fix, "Fixed.", "Aside.", "I see."] })
    const lines = ["/plan fix add", "/diff", "/plan", "do it", "/diff", "/undo", "!node check.cjs", "/btw why?", "and?"]
    const run = await script(project, server, lines, ["--no-judge"])

    expect(run.stdout).toMatch(
      /no changes to show.*\+module.exports = \(a, b\) => a \+ b.*got -1\n\[exit code 1\]\nAside/s,
    )
    expect(project.read("add.cjs")).toBe(buggyAdd["add.cjs"])
    expect(lastSaid(server.requests.agent[5])).toMatch(/^and\?.*ran \/undo.*\$ node check.cjs\nexpected 5/s)
    expect(JSON.stringify(server.requests.agent[5])).not.toContain("why?")
  })

  it("keeps the conversation through /model, and through /session in another process", async () => {
    const project = makeProject()
    const server = await modelServer({ agent: echo, reflection: () => "Another voice." })
    const lines = ["one", "/model openai/x", "two", "/model compat/reflection", "three", "/session save work"]
    const first = await script(project, server, lines, ["--no-judge"])
    const second = await script(project, server, ["/session load work", "four"], ["--no-judge"])

    // The server of --base-url is not handed on to another provider.
    expect(first.stderr).toContain("OPENAI_API_KEY")
    expect(server.requests.reflection[0].messages).toHaveLength(6)
    expect(second.stdout).toContain("Another voice.")
    expect(server.requests.agent.at(-1).messages).toHaveLength(8)
  })

  it("outlives a provider's failure, and exits 3 if that is the last word", async () => {
    const server = await modelServer({ agent: [new Error("Nope."), "Better.", new Error("Nope.")] })
    const project = makeProject()
    expect(await script(project, server, ["a", "b"], ["--no-judge"])).toMatchObject({ code: 0, stdout: "Better.\n" })
    const failed = await script(project, server, ["c"], ["--no-judge", "--json"])
    expect(failed.code).toBe(3)
    expect(failed.json()).toMatchObject({ type: "result", status: "error" })
  })

  it("merges an isolated task's work, and carries the conversation on", async () => {
    const project = makeProject()
    const server = await modelServer({ agent: [call("write", { path: "a", content: "A" }), "Done.", "Yes."] })
    await script(project, server, ["write a", "done?"], ["--no-judge", "--isolate"])

    expect(project.read("a")).toBe("A")
    expect(server.requests.agent[0].messages[0].content).not.toContain(`${project.root} `)
    expect(server.requests.agent[2].messages).toHaveLength(6)
  })
})

describe("a REPL on a terminal", () => {
  it("asks for approval, and prints a late verdict above what is being typed", async () => {
    const project = makeProject()
    const judge = gate()
    const server = await modelServer({
      agent: [call("shell", { command: "touch ran", unsandboxed: true }), "Touched.", "Heard."],
      judge: () => judge.reply,
    })
    const terminal = openTerminal(project, ["repl", ...server.flags], { columns: 40 })
    await terminal.sees(/^>$/)
    terminal.send("go")
    await terminal.sees("Allow?")
    terminal.send("y")
    await terminal.sees("Touched.")
    const typed = "a half-typed line that is longer than the window"
    terminal.type(typed)
    await terminal.sees("window")
    judge.open(verdict(9))
    await terminal.sees("tokens:")

    expect(project.has("ran")).toBe(true)
    expect(terminal.all("-J")).toMatch(new RegExp(`Touched.\nJudge: 9/10.*\npassed.*\ntokens.*\n> ${typed}$`))
    terminal.press("C-u", "C-d")
    await terminal.sees("exited with 0")
  })
})
