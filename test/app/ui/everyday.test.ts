import { mkdirSync, readFileSync, statSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { expect, it } from "vitest"
import { call } from "../../../src/sdk/testing/scripted.ts"
import { loop } from "../../support/cli.ts"
import { buggyAdd, makeProject } from "../../support/project.ts"
import { sendEvents, serve } from "../../support/server.ts"
import { openTerminal } from "../../support/tmux.ts"
import { patiently } from "../interactive/support.ts"
import { start } from "./support.ts"

const fix = call("edit", { path: "add.cjs", old: "a - b", new: "a + b" })

it("offers a plan and carries it out under /test, then rewinds, resumes, trusts and writes AGENTS.md", async () => {
  const { terminal, heard, project, server } = await start(
    { agent: ["1. Swap the sign.", fix, "Swapped.", "Wrote it."] },
    { files: { ...buggyAdd, ".loop/config.yaml": "max_turns: 9\n" } },
  )
  const enter = async (line, shown) => {
    terminal.send(line)
    await terminal.sees(shown)
    await terminal.isIdle()
  }
  await enter("/test", "No tests are run.")
  await enter("/test node check.cjs", "tested with: node check.cjs")
  await enter("/plan fix add", "Enter carries out the plan")
  await enter("", /Swapped.*Tests passed/s)
  expect(heard()[1]).toContain("Carry out this plan.\n\n<plan>\n1. Swap the sign.\n</plan>")
  expect(terminal.all()).toMatch(/A task.*\n─+\n {2}compat/)

  terminal.press("Escape", "Escape")
  await terminal.sees("→ 1. Carry out this plan.")
  terminal.press("Escape")
  await terminal.sees("Not answered.")
  await terminal.isIdle()
  terminal.send("/rewind")
  await terminal.sees("→ 1. Carry out this plan.")
  terminal.press("Enter")
  await terminal.sees("Take back what?")
  terminal.press("Down")
  await enter("", "› The files alone")
  expect(project.read("add.cjs")).toContain("a - b")

  await enter("/trust", /Trusted.*\n- \.loop\/config\.yaml/)
  await enter("/clear", "Started a new conversation.")
  await enter("/init", "Wrote it.")
  expect(heard().at(-1)).toContain("Write AGENTS.md")
  terminal.press("C-d")
  await terminal.sees("exited with 0")

  const next = openTerminal(project, ["--resume", ...server.flags])
  await next.sees(/→ Write AGENTS.md.*\n {2}fix add +(just now|\d+ minutes? ago)/)
  next.send("ADD fix")
  await next.sees(/› fix add\n\n1\. Swap the sign\..*● edit add.cjs\n {2}- a - b\n.*Swapped\.\n\nCarrying on/s)
  next.send("/resume")
  await next.sees(/Carrying on.*→ Write AGENTS.md/s)
  next.press("Escape")
  await next.isIdle()
  expect(next.count("Carrying on")).toBe(1)
})

it("takes images from a drop and the clipboard, highlights and copies code, and has Ctrl-R and $EDITOR", async () => {
  const project = makeProject()
  const [bin, shot, copied] = ["bin", "my shot.png", "copied"].map((name) => join(project.base, name))
  const png = Buffer.from("89504e470d0a1a0a0000", "hex")
  writeFileSync(shot, png)
  mkdirSync(bin)
  const programs = {
    xclip: `case "$*" in *-out) cat '${shot}';; *) cat > ${copied};; esac`,
    edit: 'echo "Editing: $(cat "$2")"; read -r typed; printf "\\r\\n\\t%s\\r\\n" "$typed" >> "$2"',
  }
  for (const [name, text] of Object.entries(programs))
    writeFileSync(join(bin, name), `#!/bin/sh\n${text}\n`, { mode: 0o755 })
  const env = { PATH: `${bin}:${project.env.PATH}`, DISPLAY: "none", EDITOR: "edit --wait" }
  const agent = ["Here:\n```py\nreturn 'a'\n```", "Second.", "Third."]
  const { terminal, heard } = await start({ agent }, { project, env })

  terminal.paste(`'${shot}' `)
  terminal.press("C-v")
  terminal.send("compare")
  await terminal.sees("tokens:")
  const image = { type: "image_url", image_url: { url: `data:image/png;base64,${png.toString("base64")}` } }
  expect(heard()[0]).toEqual([{ type: "text", text: `[image 1: ${shot}] [image 2] compare` }, image, image])
  expect(terminal.all("-e")).toContain("return\x1b[39m \x1b[32m'a'")
  terminal.send("/copy code")
  await terminal.sees("Copied 1 line.")
  expect(readFileSync(copied, "utf8")).toBe("return 'a'")

  terminal.type("draft")
  terminal.press("C-g")
  await terminal.sees("Editing: draft")
  terminal.send("more")
  await terminal.sees(/› draft\n.*more\n─/)
  terminal.press("Enter")
  await terminal.sees("Second.")
  await terminal.isIdle()
  terminal.press("C-r")
  terminal.send("MORE")
  await terminal.sees(/Second.*› draft\n.*more\n─/s)
  terminal.press("Enter")
  await expect.poll(() => heard().slice(1), patiently).toEqual(["draft\n\tmore", "draft\n\tmore"])
})

it("takes a key on the first run, never shows it, stores it privately, and lists the provider's models", async () => {
  const KEY = "made-up-key-0123456789"
  const asked = []
  const url = await serve((body, response, { headers }) => {
    if (headers.authorization !== `Bearer ${KEY}`) return response.writeHead(401).end("{}")
    if (!body) return response.end(JSON.stringify({ data: ["big", "small", "tiny"].map((id) => ({ id })) }))
    asked.push(body.model)
    sendEvents(response, [{ choices: [{ delta: { content: "Hello." }, finish_reason: "stop" }] }, "[DONE]"])
  })
  const project = makeProject()
  const env = { DEEPSEEK_BASE_URL: url }
  const terminal = openTerminal(project, ["--no-judge"], { env })
  await terminal.sees("Pick a provider")
  terminal.send("deepseek")
  await terminal.sees("Paste your key for deepseek")
  terminal.send("wrong-key-123")
  await terminal.sees(/Nothing was stored.*Paste your key/s)
  terminal.paste(KEY)
  await terminal.sees("•".repeat(KEY.length))
  terminal.press("Enter")
  await terminal.isIdle()
  expect(statSync(join(project.loopHome, "credentials/deepseek.key")).mode & 0o777).toBe(0o600)

  terminal.send("/model")
  await terminal.sees(/in use\n {2}deepseek\/big\n {2}deepseek\/small\n/)
  terminal.press("Down", "Down", "Enter")
  await terminal.sees("The model is now deepseek/small.")
  terminal.send("hi")
  await terminal.sees("Hello.")
  expect(asked).toEqual(["small"])
  expect(terminal.all()).not.toMatch(/made-up-key|wrong-key/)
  expect((await loop(project, ["run", "--no-judge", "hi"], { env })).stdout).toBe("Hello.\n")
})

it("runs a project's own /test in place of the built-in one", async () => {
  const project = makeProject({ ".claude/commands/test.md": "Write tests for $ARGUMENTS." })
  const { stdout } = await loop(project, ["repl", "-m", "echo"], { input: "/test add\n/help\n" })
  expect(stdout).toContain("Write tests for add.")
  expect(stdout.match(/^\/test /gm)).toHaveLength(1)
})
