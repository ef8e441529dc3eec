import { execFile } from "node:child_process"
import { readdirSync, readFileSync } from "node:fs"
import { join } from "node:path"
import { promisify } from "node:util"
import { describe, expect, it } from "vitest"
import { call, verdict } from "../../src/sdk/testing/scripted.ts"
import { bin, loop } from "../support/cli.ts"
import { needs } from "../support/needs.ts"
import { makeProject, tempFolder } from "../support/project.ts"
import { modelServer } from "../support/server.ts"

const smallDisk = (folder) => ["--size", String(4 * 2 ** 20), "--tmpfs", folder]
const readOnly = (folder) => ["--ro-bind", folder, folder]
const fill = (folder) => `{ cat /dev/zero > ${folder}/filler; } 2>/dev/null`

/**
 * Runs a script with mounts that no other process sees. In it, `step NAME COMMAND…` keeps what a command printed,
 * with its exit code on the last line.
 */
const withMounts = async (project, mounts, script) => {
  needs("bwrap", "sandbox")
  const out = tempFolder()
  const functions = `loop() { ${process.execPath} ${bin} "$@"; }; step() { { "\${@:2}"; echo "exit $?"; } >${out}/$1 2>&1 </dev/null; }`
  const args = ["--dev-bind", "/", "/", ...mounts, "bash", "-c", `${functions}; cd ${project.root}; ${script}`]
  await promisify(execFile)("bwrap", args, { env: project.env })
  return Object.fromEntries(readdirSync(out).map((name) => [name, readFileSync(join(out, name), "utf8")]))
}

const original = "one\ntwo\n"
const edit = (path, text = "changed") => call("edit", { path, old: "one", new: text })
const refusal = (cause) => new RegExp(`^loop: [^\\n]*${cause}[^\\n]*LOOP_HOME[^\\n]*\\nexit 2\\n$`, "im")
const toolResults = (server) => server.requests.agent.at(-1).messages.filter(({ role }) => role === "tool")

describe("the state folder", () => {
  it.each([
    ["is full", smallDisk, fill, "no space"],
    ["is all but full", smallDisk, (home) => `${fill(home)}; truncate -s -64K ${home}/filler`, "no space"],
    ["is read-only", readOnly, () => ":", "read-only"],
  ])("that %s stops a task before its first request", async (_, mount, prepare, cause) => {
    const project = makeProject({ "a.txt": original })
    const server = await modelServer({})
    const flags = server.flags.join(" ")
    const { run, isolated, status } = await withMounts(
      project,
      mount(project.loopHome),
      `${prepare(project.loopHome)}; step run loop run go ${flags}; step isolated loop run go --isolate ${flags}
       step status loop status ${flags}`,
    )
    for (const output of [run, isolated]) expect(output).toMatch(refusal(cause))
    expect(status).toMatch(new RegExp(`Problems:[^]*${cause}`, "i"))
    expect(server.requests.agent).toEqual([])
    expect(project.git("status", "--porcelain", "--branch", "--ignored") + project.git("branch")).toBe(
      "## main\n* main\n",
    )
  })

  it("that is read-only can still be read, and refuses an undo, a lesson and a cycle", async () => {
    const project = makeProject({ "a.txt": original })
    const server = await modelServer({ agent: [edit("a.txt"), "Done."], judge: [verdict(9)] })
    await loop(project, ["run", "change it", ...server.flags])
    const { history, ...refused } = await withMounts(
      project,
      readOnly(project.loopHome),
      `step history loop history; step undo loop undo; step add loop learned add Be brief
       step optimize loop optimize --once ${server.flags.join(" ")}`,
    )
    expect(history).toMatch(/change it\nexit 0/)
    for (const output of Object.values(refused)) expect(output).toMatch(refusal("read-only"))
    expect(project.read("a.txt")).toBe("changed\ntwo\n")
  })

  it("that fills up in mid-task ends it, and with room again it can be undone and carried on", async () => {
    const project = makeProject({ "a.txt": original })
    const agent = [edit("a.txt"), call("shell", { command: `${fill(project.loopHome)}; seq 5000` }), "Done."]
    const server = await modelServer({ agent })
    const flags = `--no-judge --sandbox off --yes ${server.flags.join(" ")}`
    const { run, after, early, undo, resumed } = await withMounts(
      project,
      smallDisk(project.loopHome),
      `step run loop run go ${flags}; step after cat a.txt; step early loop undo; rm ${project.loopHome}/filler
       step undo loop undo; step resumed loop run more --continue ${flags}`,
    )
    expect(run).toMatch(/no space[^\n]*LOOP_HOME[\s\S]*exit 2\n$/i)
    expect(after).toBe("changed\ntwo\nexit 0\n")
    expect(early).toMatch(refusal("no space"))
    expect(undo).toMatch(/Undid[\s\S]*exit 0/)
    expect(project.read("a.txt")).toBe(original)
    expect(resumed).toMatch(/Done[\s\S]*exit 0/)
  })
})

describe("a full workspace", () => {
  const long = "long line\n".repeat(2000)

  it("ends a task at the first write that fails, and every file is as it was", async () => {
    const project = makeProject({}, { git: false })
    const agent = [edit("a.txt", long), edit("linked.txt", long), call("write", { path: "new.txt", content: long })]
    const server = await modelServer({ agent })
    const run = `loop run go --no-judge ${server.flags.join(" ")}`
    const { files, ...runs } = await withMounts(
      project,
      smallDisk(project.root),
      `printf '${original}' | tee a.txt > linked.txt; ln linked.txt other.txt; mkdir .venv; ${fill(".venv")}
       step plain ${run}; step linked ${run}; step new ${run}; step files sh -c 'ls -A; cat *.txt'`,
    )
    for (const output of Object.values(runs)) expect(output).toMatch(/no space[^\n]*Free some space[\s\S]*exit 2\n$/i)
    expect(server.requests.agent).toHaveLength(3)
    expect(files).toBe(`.venv\na.txt\nlinked.txt\nother.txt\n${original.repeat(3)}exit 0\n`)
  })

  it("stops an undo with nothing half done, and with room again it works", async () => {
    const project = makeProject({}, { git: false })
    const server = await modelServer({ agent: [call("shell", { command: "echo x | tee a.txt > b.txt" }), "Done."] })
    const look = "sh -c 'ls -A; cat *.txt | wc -l'"
    const { refused, between, undone, after } = await withMounts(
      project,
      smallDisk(project.root),
      `seq 2 > a.txt; seq 50000 > b.txt; mkdir .venv; loop run go --no-judge --yes ${server.flags.join(" ")} </dev/null
       ${fill(".venv")}; truncate -s -16K .venv/filler; step refused loop undo; step between ${look}
       rm .venv/filler; step undone loop undo; step after ${look}`,
    )
    expect(refused).toMatch(/no space[\s\S]*exit 2/i)
    expect([between, after]).toEqual([2, 50_002].map((lines) => `.venv\na.txt\nb.txt\n${lines}\nexit 0\n`))
    expect(undone).toContain("Undid")
  })
})

describe("the temp folder", () => {
  it.each([
    ["is full", smallDisk, fill, "no space"],
    ["is read-only", readOnly, () => ":", "read-only"],
  ])("that %s stops a task before its first request", async (_, mount, prepare, cause) => {
    const project = makeProject()
    const server = await modelServer({})
    const script = `${prepare(project.temp)}; step run loop run go ${server.flags.join(" ")}`
    const { run } = await withMounts(project, mount(project.temp), script)
    expect(run).toMatch(new RegExp(`${cause}.*TMPDIR.*\\nexit 2`, "i"))
    expect(server.requests.agent).toEqual([])
  })

  it("that fills up in mid-task costs a long output only its middle, and no file is promised", async () => {
    const project = makeProject()
    const agent = [call("shell", { command: `${fill("$TMPDIR")}; seq 100000` }), "Done."]
    const server = await modelServer({ agent })
    const script = `step run loop run go --no-judge --yes ${server.flags.join(" ")}`
    expect((await withMounts(project, smallDisk(project.temp), script)).run).toContain("exit 0")
    expect(toolResults(server)[0].content).toMatch(/1\n2\n[\s\S]*could not be saved[\s\S]*\n100000/)
  })
})
