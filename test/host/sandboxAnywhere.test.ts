// What holds on Linux and on macOS alike. The macOS workflow runs this file.
import { execFileSync } from "node:child_process"
import { mkdirSync, symlinkSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { describe, expect, it } from "@effect/vitest"
import * as Effect from "effect/Effect"
import * as Fiber from "effect/Fiber"
import { makePolicy } from "../../src/host/sandbox/policy.ts"
import { Sandbox } from "../../src/host/sandbox/Sandbox.ts"
import { seatbeltArguments } from "../../src/host/sandbox/seatbelt.ts"
import { Shell } from "../../src/host/shell/Shell.ts"
import { Snapshots } from "../../src/host/snapshots/Snapshots.ts"
import { runInCopy } from "../../src/task/tests/runInCopy.ts"
import { useTool, withProject } from "../support/layers.ts"
import { needs } from "../support/needs.ts"
import { makeProject, tempFolder } from "../support/project.ts"

const run = (command, mode = "agent", timeoutSeconds = 30) =>
  Effect.flatMap(Shell, (shell) => shell.run(command, { mode, timeoutSeconds }))
const withDependency = { ".gitignore": "node_modules\n", "node_modules/a/index.js": 'console.log("lent")' }
const inCopy = (command) =>
  Effect.flatMap(Snapshots, ({ take }) => Effect.flatMap(take, (tree) => runInCopy(tree, { command, directory: "" })))

describe("the sandbox of this system", () => {
  needs("sandbox")
  // Outside the temp folders, which are writable on macOS.
  const test = (name, files, body) => it.live(name, () => withProject(files, body, { parent: "/var/tmp" }))

  test("runs git, pipes, temp files and a server on loopback", {}, function* () {
    const serve = `node -e 'const s = net.createServer((c) => c.end("d")).listen(0, "127.0.0.1", () => net.connect(s.unref().address().port, "127.0.0.1").pipe(process.stdout))'`
    const work = `echo a > a && git add a && git diff --cached --name-only && echo b > /dev/stderr && echo c | tee $(mktemp) && ${serve}`
    expect(yield* run(work)).toEqual({ exitCode: 0, output: "a\nb\nc\nd" })
  })

  test("guards what lies outside, git's config and keys", {}, function* (project) {
    mkdirSync(join(project.home, ".ssh"))
    writeFileSync(join(project.home, ".ssh/id_rsa"), "classified")
    for (const command of [
      "echo > ../outside",
      "echo >> .git/config",
      "mv .git moved",
      "grep classified ~/.ssh/id_rsa",
    ])
      expect((yield* run(command)).exitCode, command).not.toBe(0)
    expect((yield* run("echo > ../outside")).sandboxProblem).toContain("sandbox.writable")
    expect((yield* run("echo > inside", "readonly")).exitCode).not.toBe(0)
  })

  test("gives a copy its own files and the original's dependencies", withDependency, function* (project) {
    expect(yield* inCopy(`node -e 'require("a")' && echo > made`)).toMatchObject({ exitCode: 0, output: "lent\n" })
    expect(project.has("made")).toBe(false)
  })

  test("gives the real result of a command that ended while loop was suspended", {}, function* (project) {
    const command = yield* Effect.fork(
      run("touch started; until [ -e go ]; do sleep 0.01; done; echo done; touch ended", "agent", 2),
    )
    yield* Effect.promise(() => expect.poll(() => project.has("started"), { interval: 10, timeout: 20_000 }).toBe(true))
    // A synchronous child stops this process's timers and reading, as Ctrl-Z does.
    // It lasts until the command has ended and its time is up.
    const suspend = `touch go; until [ -e ended ] && [ $(date +%s) -gt ${Math.floor(Date.now() / 1000) + 2} ]; do sleep 0.05; done`
    execFileSync("sh", ["-c", suspend], { cwd: project.root })
    expect(yield* Fiber.join(command)).toEqual({ exitCode: 0, output: "done\n" })
  })
})

it.live("gives a command's output without colour codes, and masks a secret that they split", () =>
  withProject(
    {},
    function* () {
      const { output } = yield* run(String.raw`printf '\033[31mFAIL\033[0m deploy-\033[1m1234567\033[0m'`)
      expect(output).toBe("FAIL [masked secret]")
    },
    { env: { DEPLOY_TOKEN: "deploy-1234567" } },
  ),
)

it.live("in a container that is declared the boundary, commands and copies run unasked", () => {
  const bin = tempFolder()
  for (const name of ["git", "bash", "node", "rm"])
    symlinkSync(execFileSync("which", [name], { encoding: "utf8" }).trim(), join(bin, name))
  return withProject(
    withDependency,
    function* () {
      expect(yield* (yield* Sandbox).state).toEqual({ on: true, name: "container" })
      expect((yield* useTool("shell", { command: "echo ran" })).text).toBe("ran\n[exit code 0]")
      expect((yield* inCopy(`node -e 'require("a")'`)).output).toBe("lent\n")
    },
    { env: { PATH: bin, LOOP_SANDBOX: "container" } },
  )
})

it("has a macOS profile in which a copy inside the hidden state can use its files and dependencies", () => {
  const project = makeProject(withDependency, { parent: "/var/tmp" })
  const root = join(project.loopHome, "replays/repo")
  mkdirSync(root, { recursive: true })
  const origin = { root: project.root, dependencies: ["node_modules"] }
  const policy = makePolicy({
    workspace: { root, directory: root, state: root, cache: project.temp, origin },
    settings: { writable: [], network: false },
    env: project.env,
    cwd: root,
    temp: project.temp,
    canMount: false,
    overlays: new Map(),
    network: { rules: [], closedPorts: [5432] },
    ...{
      readable: [],
      writable: [],
      hidden: { root, files: [], dotfiles: [], unreadable: [], readOnly: [], tracked: new Set(), opened: [] },
      nested: [],
      readOnly: false,
    },
  })
  const [, profile] = seatbeltArguments(policy)
  /** The last clause for an operation that matches decides. */
  const may = (operation, path) =>
    [...profile.matchAll(/\((allow|deny) file-(read|write)\* \(subpath "([^"]+)"\)\)/g)].findLast(
      ([, , kind, folder]) => kind === operation && `${path}/`.startsWith(`${folder}/`),
    )?.[1]
  expect([may("read", `${root}/a`), may("write", `${root}/a`)]).toEqual(["allow", "allow"])
  expect([may("read", project.path("node_modules/a")), may("write", project.path("node_modules/a"))]).toEqual([
    "allow",
    "deny",
  ])
  expect([may("read", project.path("a")), may("read", `${project.loopHome}/config.yaml`)]).toEqual(["deny", "deny"])
  expect(profile).not.toContain("file-read-data")
})
