import { describe, expect, it } from "vitest"
import { call, verdict } from "../../../src/sdk/testing/scripted.ts"
import { isRunning, loop } from "../../support/cli.ts"
import { buggyAdd, makeProject } from "../../support/project.ts"
import { modelServer } from "../../support/server.ts"
import { openTerminal } from "../../support/tmux.ts"
import { gate, patiently } from "../interactive/support.ts"
import { outside, start } from "./support.ts"

describe("the terminal UI", () => {
  it("shows a task's diff and answer, gives the prompt back before the verdict, and takes up a suggestion", async () => {
    const judge = gate()
    const { terminal, heard, project } = await start(
      {
        agent: [call("edit", { path: "add.cjs", old: "a - b", new: "a + b" }), "It **adds** now.", "Tested."],
        judge: [judge.reply, verdict(10)],
      },
      { files: buggyAdd },
    )
    terminal.send("fix add")
    await terminal.sees(/● edit add.cjs\n {2}- a - b\n {2}\+ a \+ b\n\nIt adds now.\n.*judging…/s)
    await terminal.isIdle()
    expect(terminal.all("-e")).toContain("+ a \x1b[7m+")
    judge.open(verdict(9, { suggestions: ["Add a test."] }))
    await terminal.sees(/Judge: 9\/10.*1\. Add a test.*1 file changed/s)
    terminal.send("1")
    await terminal.sees("Judge: 10/10")
    expect(heard().at(-1)).toBe("Add a test.")
    expect(project.read("add.cjs")).toContain("a + b")
  })

  it("takes an approval with one key, keeps half-typed text out of it, and refuses with the user's words", async () => {
    const first = gate()
    const commands = ["npm pkg get a", "npm pkg get b", "touch no", "touch npm", "touch actually"].map(outside)
    const { terminal, project, heard } = await start(
      { agent: [first.reply, ...commands, "Fine."], reflection: () => "{}" },
      { files: { "package.json": "{}" } },
    )
    terminal.send("go")
    await terminal.sees("Working")
    terminal.type("y")
    await terminal.sees("› y")
    first.open(outside("touch yes"))
    await terminal.sees(/run: touch yes.*Allow\?.*\n─+\n›\n/s)
    expect(terminal.tmux("display", "-p", "#{window_bell_flag}").trim()).toBe("1")
    terminal.type("y")
    await terminal.sees(/run: npm pkg get a.*Allow\?.*always for `npm pkg.* …`/s)
    terminal.type("a")
    await terminal.sees(/run: touch no.*Allow\?/s)
    expect(terminal.all()).not.toContain("run: npm pkg get b")
    terminal.type("n")
    await terminal.sees(/run: touch npm.*Allow\?/s)
    terminal.send("no, use pnpm")
    await terminal.sees(/run: touch actually.*Allow\?/s)
    terminal.send("actually, stop")
    await terminal.sees(/Fine.*─\n› y\n/s)
    expect(["yes", "no", "npm", "actually"].filter(project.has)).toEqual(["yes"])
    expect(heard().slice(-2)).toEqual([
      expect.stringMatching(/^Denied.*no, use pnpm$/),
      expect.stringMatching(/^Denied.*actually, stop$/),
    ])
  })

  it("steers with what is typed, interrupts on Esc, hands back what was not sent, and takes a follow-up", async () => {
    const first = gate()
    const sleep = `sleep 600.${process.pid}`
    const { terminal, heard, server } = await start({
      agent: [first.reply, call("shell", { command: `echo started $((6 * 7)); ${sleep}` }), "Going on."],
    })
    terminal.send("go")
    await expect.poll(heard, patiently).toEqual(["go"])
    terminal.send("use tabs")
    await terminal.sees(/› use tabs.*Working/s)
    first.open(call("read", { path: "." }))
    await expect.poll(() => isRunning(sleep), patiently).toBe(true)
    expect(heard()[1]).toContain("use tabs")

    await terminal.sees(/○ shell .*\n {2}started 42\n.*Working/)

    terminal.send("never mind")
    await terminal.sees(/› never mind.*Working/s)
    terminal.press("Escape")
    await terminal.sees(/✗ shell .*started 42.*Interrupted.*─\n› never mind\n/s)
    expect(isRunning(sleep)).toBe(false)
    terminal.send(", go on")
    await terminal.sees("Going on.")
    const roles = server.requests.agent[2].messages.map(({ role }) => role)
    expect(roles.slice(-3)).toEqual(["assistant", "tool", "user"])
    expect(heard()[2]).toBe("never mind, go on")
  })

  it("takes a paste as one block, bracketed or not, with its tabs, however long", async () => {
    const { terminal, heard } = await start({ agent: () => "Got it." })
    const long = Array.from({ length: 3000 }, (_, line) => `line ${line}`).join("\n")
    const pastes = [
      ["all:\n\tmake it\nquit", true, "quit"],
      ["one\ntwo\nthree", false, "three"],
      [long, true, "+3000 lines"],
    ]
    for (const [index, [text, bracketed, shown]] of pastes.entries()) {
      terminal.paste(text, { bracketed })
      await terminal.sees(shown)
      expect(heard()).toHaveLength(index)
      terminal.press("Enter")
      await expect.poll(() => terminal.count("tokens:"), patiently).toBe(index + 1)
      expect(heard()[index]).toBe(text)
    }
  })

  it("completes commands and paths, makes new lines, and recalls the prompts of an earlier sitting", async () => {
    const { terminal, heard, project, server } = await start(
      { agent: () => "Read." },
      { files: { "src/deep.ts": "D" } },
    )
    terminal.type("/cos")
    await terminal.sees("→ /cost")
    terminal.press("Enter")
    await terminal.sees("0 turns")
    terminal.type("see @dee")
    await terminal.sees("→ src/deep.ts")
    terminal.press("Tab")
    await terminal.sees("see @src/deep.ts")
    terminal.press("M-Enter")
    terminal.send("please")
    await terminal.sees("Read.")
    expect(heard()[0]).toBe("see @src/deep.ts \nplease\n\n<file>\nsrc/deep.ts\n1\tD\n</file>")
    terminal.press("C-d")
    await terminal.sees("loop --resume")

    const next = openTerminal(project, [...server.flags, "--continue"])
    await next.sees(/› see @src\/deep.ts\n {2}please\n\nRead\.\n\nCarrying on/)
    next.press("Up")
    await next.sees(/─\n› see @src\/deep.ts\n {2}please\n/)
  })

  it("fits wide characters into 30 columns without colour, and prints nothing twice through resizes", async () => {
    const lines = Array.from({ length: 60 }, (_, line) => `- 第${line}行 🙂 日本語のとても長い文章がここにあります`)
    const reply = `${lines.join("\n")}\n\x1b[2J\x1b]0;title\x07The end.`
    const { terminal, heard } = await start({ agent: () => reply }, { columns: 30, rows: 16, env: { NO_COLOR: "1" } })
    const typed = "こんにちは、世界。🙂 これは三十桁より長い入力です"
    terminal.send(typed)
    await terminal.sees("The end.")
    await terminal.isIdle()
    expect(heard()).toEqual([typed])

    terminal.type("草稿 draft")
    for (const [columns, rows] of [
      [90, 30],
      [26, 12],
      [60, 20],
    ]) {
      terminal.resize(columns, rows)
      await terminal.sees(new RegExp(`\n\n─{${columns - 1}}\n› 草稿 draft\n─{${columns - 1}}\n.*$`))
    }
    expect(["第0行", "第59行", "草稿", "loop 0."].map(terminal.count)).toEqual([1, 1, 1, 1])
    expect(terminal.all().match(/^─/gm)).toHaveLength(2)
    expect(terminal.all("-e")).not.toContain("\x1b[")
  })

  it("neither tests nor retries an answer that changed no file, but does so with a change", async () => {
    const project = makeProject(buggyAdd)
    project.userConfig("test_command: node check.cjs\n")
    const judge = gate()
    const edit = (old, replacement) => call("edit", { path: "add.cjs", old, new: replacement })
    const server = await modelServer({
      agent: ["It subtracts.", edit("-", "*"), "Fixed.", edit("*", "+"), "Really fixed."],
      judge: [judge.reply, verdict(9), verdict(9)],
    })
    const terminal = openTerminal(project, server.flags)
    await terminal.isIdle()
    terminal.send("what does add do?")
    await terminal.sees("judging…")
    await terminal.isIdle()
    judge.open(verdict(5))
    await terminal.sees("tokens:")
    expect(terminal.all()).not.toContain("Testing")
    terminal.send("fix it")
    await terminal.sees(/Tests failed.*Round 2 of 5.*Tests passed/s)
  })

  it("steers past a waiting /diff, and keeps what is typed after a waiting /clear for after it", async () => {
    const first = gate()
    const { terminal, server } = await start({ agent: [first.reply, "First.", "Second."] })
    for (const line of ["go", "/diff", "use tabs", "/clear", "next"]) {
      terminal.send(line)
      await terminal.sees(new RegExp(`[›↳] ${line}\n.*Type to steer`, "s"))
    }
    first.open(call("read", { path: "." }))
    await terminal.sees("Second.")
    expect(server.requests.agent[1].messages.at(-1).content).toContain("use tabs")
    expect(server.requests.agent[2].messages.slice(1)).toEqual([{ role: "user", content: "next" }])
  })

  it("records a verdict that is still to come at quit", async () => {
    const judge = gate()
    const { terminal, project } = await start({ agent: ["Done."], judge: [judge.reply] })
    terminal.send("go")
    await terminal.sees("judging…")
    terminal.send("quit")
    await terminal.sees("Waiting for the judge")
    judge.open(verdict(9))
    await terminal.sees(/Judge: 9\/10.*exited with 0/s)
    expect((await loop(project, ["history", "--json"])).json()).toMatchObject([{ task: "go", score: 9 }])
  })
})

describe("the terminal afterwards", () => {
  /** Line editing and echo are back, the cursor shows, and a paste is not bracketed. */
  const expectRestored = async (terminal) => {
    terminal.send("stty -a; cat -v")
    await terminal.sees(/ icanon .* echo /s)
    terminal.paste("pasted\n")
    await terminal.sees(/\npasted\npasted$/)
    expect(terminal.tmux("display", "-p", "#{cursor_flag}#{wrap_flag}").trim()).toBe("11")
    expect(terminal.all()).not.toContain("──")
  }

  const crash = "data:text/javascript,process.on(%22SIGUSR2%22,()=>{throw%20Error(%22Boom%22)})"
  const signal = (name) => (terminal) => process.kill(terminal.pid(), name)
  it.each([
    ["/quit", (terminal) => terminal.send("/quit"), 0],
    ["Ctrl-D", (terminal) => terminal.press("C-d"), 0],
    ["SIGTERM", signal("SIGTERM"), 130],
    ["SIGHUP", signal("SIGHUP"), 130],
    ["a crash", signal("SIGUSR2"), 1],
  ])("is restored after %s in the middle of a task", async (_, leave, code) => {
    const { terminal, heard } = await start({ agent: [gate().reply] }, { env: { NODE_OPTIONS: `--import=${crash}` } })
    terminal.send("go")
    await expect.poll(heard, patiently).toEqual(["go"])
    leave(terminal)
    await terminal.sees(`exited with ${code}`)
    await expectRestored(terminal)
  })

  it("is restored during Ctrl-Z, and after Ctrl-C twice", async () => {
    const { terminal } = await start({})
    terminal.press("C-z")
    await terminal.sees("Stopped")
    await expectRestored(terminal)
    terminal.press("C-d")
    terminal.send("clear; fg")
    await terminal.isIdle()
    terminal.press("C-c")
    await terminal.sees("Ctrl-C again")
    terminal.press("C-c")
    await terminal.sees(/\$$/)
    terminal.send("clear")
    await expectRestored(terminal)
  })

  it("leaves nothing running when its window is closed", async () => {
    const sleep = `sleep 601.${process.pid}`
    const { terminal, server } = await start({ agent: [call("shell", { command: sleep })] })
    terminal.send("go")
    await expect.poll(() => isRunning(sleep), patiently).toBe(true)
    terminal.tmux("new-window", "-d", "cat", ";", "kill-pane")
    await expect.poll(() => isRunning(sleep) || isRunning(server.url), patiently).toBe(false)
  })
})
