import { execFileSync } from "node:child_process"
import { mkdirSync, readdirSync, readFileSync, statSync, symlinkSync } from "node:fs"
import { join } from "node:path"
import { describe, expect, it } from "vitest"
import { call, verdict } from "../../../src/sdk/testing/scripted.ts"
import { bin, isRunning, loop, startLoop, uniqueSleep } from "../../support/cli.ts"
import { buggyAdd, makeProject } from "../../support/project.ts"
import { modelServer } from "../../support/server.ts"

const firstPrompt = (server) => server.requests.agent[0].messages.at(-1).content

describe("exit codes", () => {
  it("give 3 for a rejected key, which is never shown", async () => {
    const key = "sk-wrong-0123456789"
    const server = await modelServer({
      agent: [(response) => response.writeHead(401).end(`{"error":{"message":"Bad key ${key}"}}`)],
    })
    const run = await loop(makeProject(), ["run", "hi", "--json", "--debug", ...server.flags], {
      env: { COMPAT_API_KEY: key },
    })
    expect([run.code, run.json().status]).toEqual([3, "error"])
    expect(run.json().reason).toContain("Check COMPAT_API_KEY")
    expect(run.stderr).toContain("Check COMPAT_API_KEY")
    expect(run.stdout + run.stderr).not.toContain(key)
  })

  it("give 1 when a tool was denied and nothing judged the work, and 0 with --yes", async () => {
    const project = makeProject()
    const script = [call("write", { path: "../outside", content: "x" }), "Done."]
    const server = await modelServer({ agent: [...script, ...script] })
    const denied = await loop(project, ["run", "go", "--no-judge", "--json", ...server.flags])
    expect([denied.code, denied.json().status, project.has("../outside")]).toEqual([1, "failed", false])
    const allowed = await loop(project, ["run", "go", "--no-judge", "--json", "--yes", ...server.flags])
    expect([allowed.code, allowed.json().status, project.has("../outside")]).toEqual([0, "finished", true])
  })

  it("give 4 when the agent repeats itself", async () => {
    const server = await modelServer({ agent: () => call("read", { path: "." }) })
    const run = await loop(makeProject(), ["run", "go", ...server.flags])
    expect([run.code, run.stdout]).toEqual([4, ""])
    expect(run.stderr).toContain("repeated itself")
  })

  it.each([[[]], [["--sandbox", "off", "--yes"]]])(
    "give 130 on Ctrl-C with %j, and nothing is left running",
    async (flags) => {
      const project = makeProject()
      const sleep = uniqueSleep()
      const server = await modelServer({ agent: [call("shell", { command: `touch begun; ${sleep}; echo end` })] })
      const { child, done } = startLoop(project, ["run", "go", "--json", ...flags, ...server.flags])
      await expect.poll(() => isRunning(sleep), { timeout: 20_000 }).toBe(true)
      child.kill("SIGINT")
      const run = await done
      expect(run.code).toBe(130)
      expect(run.events().filter(({ type }) => type === "result")).toMatchObject([
        { status: "interrupted", turns: 1, filesChanged: ["begun"] },
      ])
      expect(isRunning(sleep)).toBe(false)
      expect(readdirSync(project.temp)).toEqual([])
    },
  )

  it.each([
    [["run", "x", "--max-turn", "3"], "Did you mean --max-turns?"],
    [["run", "x", "-t", "many"], "--max-turns: max_turns: Expected number"],
    [["run", "x", "--threshold", "80"], "between 0 and 10"],
    [["run", "x", "--test"], "--test needs a value"],
    [["run", "x", "--tools", "read,reed"], 'Unknown tool "reed"'],
    [["run", "x", "-d", "nowhere"], "nowhere is not a folder"],
    [["run", "x", "-c", "nothing.md"], "Could not read --context nothing.md"],
    [["run", "x", "-m", "opnai/gpt"], 'Unknown provider "opnai"'],
    [["run", "x", "-m", "openai/gpt"], "Set OPENAI_API_KEY"],
    [["run"], "No task was given"],
  ])("give 2 for %j, with the cause and a result", async (args, cause) => {
    const run = await loop(makeProject({}, { git: false }), ["--json", ...args])
    expect(run.stderr).toContain(cause)
    expect([run.code, run.events()]).toMatchObject([2, [{ type: "result", status: "error", score: null }]])
  })
})

describe("the task", () => {
  it("is taken from words around the flags, stdin and context files", async () => {
    const project = makeProject({ "notes.md": "\uFEFFsome\r\nnotes" })
    const server = await modelServer({ agent: ["Done."] })
    const args = [
      "-c",
      "notes.md",
      "run",
      "--no-judge",
      "on",
      ...server.flags,
      "- the list",
      "--success=a=b",
      "--",
      "--verbose",
    ]
    expect((await loop(project, args, { input: "piped text" })).code).toBe(0)
    expect(firstPrompt(server)).toMatch(/^on - the list --verbose\n.*piped text.*notes.md\nsome\nnotes.*- a=b/s)
  })

  it("does not wait for ever on a parent that leaves stdin open", async () => {
    const server = await modelServer({ agent: ["Done."] })
    expect((await loop(makeProject(), ["run", "go", "--no-judge", ...server.flags], { input: "open" })).stdout).toBe(
      "Done.\n",
    )
  })

  it("is refused past its size limit", async () => {
    const run = await loop(makeProject(), ["run"], { input: "x".repeat(5_000_000) })
    expect([run.code, run.stderr]).toEqual([2, expect.stringContaining("over 4 MB")])
  })

  it.each([
    ["readonly", "write"],
    ["none", "read"],
  ])("with --tools %s is not offered %s", async (list, absent) => {
    const server = await modelServer({ agent: [call(absent, { command: "touch made", path: "." }), "Done."] })
    const project = makeProject()
    await loop(project, ["run", "go", "--no-judge", "--tools", list, ...server.flags])
    expect(server.requests.agent[1].messages.at(-1).content).toContain("Unknown tool")
    expect(project.has("made")).toBe(false)
  })
})

describe("the answer", () => {
  it("shows once where stdout and stderr are one pipe", async () => {
    const { root: cwd, env } = makeProject()
    const output = execFileSync("sh", ["-c", '"$0" "$1" run marco -m echo 2>&1 </dev/null', process.execPath, bin], {
      cwd,
      env,
      encoding: "utf8",
    })
    expect(output.match(/marco/g)).toHaveLength(1)
  })
})

describe("safety", () => {
  it("keeps escape sequences from the terminal", async () => {
    const hostile = "a\x1b]0;title\x07\x1b[2Jb\x9b2J\r"
    const server = await modelServer({ agent: () => hostile, judge: () => verdict(9, { critique: hostile }) })
    for (const flags of [[], ["--json"]]) {
      const run = await loop(makeProject(), ["run", "go", ...flags, ...server.flags])
      expect(run.stdout + run.stderr).not.toMatch(/[^\P{Cc}\n]/u)
    }
  })

  it("stores only private files, with no key in them, and leaves .git alone", async () => {
    const key = "sk-live-0123456789"
    const project = makeProject({ ".env": "STRIPE_SECRET=stripe-0123456789\n" })
    const gitState = () =>
      execFileSync("sh", ["-c", "find .git -type f | sort | xargs cksum"], { cwd: project.root, encoding: "utf8" })
    const before = gitState()
    const server = await modelServer({
      agent: [call("write", { path: "a", content: "a" }), "Done."],
      judge: [verdict(9)],
    })
    const task = `use ${key} and ghp_${"aB3dE5gH7jK9".repeat(3)}`
    await loop(project, ["run", task, "--test", "cat .env", ...server.flags], { env: { COMPAT_API_KEY: key } })

    const files = readdirSync(project.loopHome, { recursive: true }).map((name) => join(project.loopHome, name))
    expect(files.filter((path) => statSync(path).mode & 0o077)).toEqual([])
    const stored = files
      .filter((path) => /\.jsonl?$/.test(path))
      .map((path) => readFileSync(path, "utf8"))
      .join()
    expect(stored).toContain("STRIPE_SECRET=[masked secret]")
    expect(stored).not.toMatch(/0123456789|ghp_/)
    expect(gitState()).toBe(before)
  })

  it("without a sandbox, runs file tools and the user's tests but no command, and says how to get one", async () => {
    const project = makeProject(buggyAdd)
    const bin = join(project.base, "bin")
    mkdirSync(bin)
    for (const name of ["git", "bash", "node"])
      symlinkSync(execFileSync("which", [name], { encoding: "utf8" }).trim(), join(bin, name))
    const agent = [
      call("shell", { command: "echo > made" }),
      call("edit", { path: "add.cjs", old: "-", new: "+" }),
      "Done.",
    ]
    const server = await modelServer({ agent, judge: [verdict(9)] })
    const run = await loop(project, ["run", "go", "--test", "node check.cjs", ...server.flags], {
      env: { PATH: bin, LOOP_SANDBOX: undefined },
    })
    expect([run.code, project.has("made")]).toEqual([0, false])
    expect(run.stderr).toContain("apt install bubblewrap")
  })
})
