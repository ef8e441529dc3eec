import { execFileSync } from "node:child_process"
import { existsSync, mkdirSync, symlinkSync, truncateSync, utimesSync } from "node:fs"
import { join } from "node:path"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Schema from "effect/Schema"
import { describe, expect, it } from "vitest"
import { Shell } from "../../src/host/shell/Shell.ts"
import { Snapshots } from "../../src/host/snapshots/Snapshots.ts"
import { agentLayer } from "../../src/layers.ts"
import { ReplayJob } from "../../src/learning/replay/Replay.ts"
import { Replayer } from "../../src/learning/replay/Replayer.ts"
import { call, verdict } from "../../src/sdk/testing/scripted.ts"
import { testLayer } from "../support/layers.ts"
import { needs } from "../support/needs.ts"
import { makeProject } from "../support/project.ts"
import { contentsOf, isolated, manyFiles, shell, within, worktreesOf } from "../task/isolate/support.ts"

/** Like `make`, it goes by modification times. It names each file that it compiles, and then prints the program. */
const buildScript = `out=\${OUT:-build}; mkdir -p $out
for name in a b; do
  if [ ! -e $out/$name.o ] || [ $name.c -nt $out/$name.o ]; then echo compiled $name; cp $name.c $out/$name.o; fi
done
cat $out/a.o $out/b.o`
const testCommand = "bash build.sh"
const build = (project) => execFileSync("bash", ["build.sh"], { cwd: project.root, env: project.env })
const date = (project, seconds, ...paths) => paths.map((path) => utimesSync(project.path(path), seconds, seconds))
const sources = { ".gitignore": "build\n*.local\n*.pem\n", "build.sh": buildScript, "a.c": "a1\n", "b.c": "b1\n" }

/** A project whose build is up to date. A `marker` makes its build folder one that is overlaid, and not copied. */
const builtProject = (marker, files = {}) => {
  const project = makeProject({ ...sources, ...files })
  date(project, 1000, "a.c", "b.c")
  build(project)
  date(project, 2000, "build/a.o", "build/b.o")
  if (marker) project.write(`build/${marker}`, "")
  return project
}

const editA = call("write", { path: "a.c", content: "a2\n" })
const tested = ({ events }) => events.find(({ type }) => type === "test").output

/** Replays a snapshot. Gives the result, and what its last command printed. */
const replay = async (project, snapshot, script, options = {}) => {
  const { layer, requests } = testLayer(project, {
    scripts: { agent: [...script, "Done."], judge: [verdict(9)] },
    ...options,
  })
  const task = { text: "Do it.", success: [], failure: [], testCommand: `${testCommand} | grep -q a2` }
  const job = Schema.decodeSync(ReplayJob)({ task, snapshot, directory: "", lessons: [] })
  const result = await Effect.flatMap(Replayer, (replayer) => replayer.replay(job)).pipe(
    Effect.provide(Layer.provideMerge(Replayer.layer(agentLayer), layer)),
    Effect.runPromise,
  )
  return { ...result, output: requests.agent.at(-1).messages.at(-1).text }
}
const snapshotOf = (project) =>
  within(
    project,
    Effect.flatMap(Snapshots, ({ take }) => take),
  )

describe.runIf(process.platform === "linux").each([
  ["copied", undefined],
  ["overlaid", "CMakeCache.txt"],
])("a build folder that is %s", (_, marker) => {
  needs("sandbox")

  it("spares an isolated task all but what it changed, and stays as it was", async () => {
    const project = builtProject(marker)
    const before = contentsOf(project.path("build"))
    const run = await isolated(project, [editA], { testCommand })
    expect([tested(run), run.filesChanged]).toEqual(["compiled a\na2\nb1\n", ["a.c"]])
    expect(contentsOf(project.path("build"))).toEqual(before)
  })

  it("does not hide what the user changed and has not built", async () => {
    const project = builtProject(marker)
    project.write("b.c", "b2\n")
    date(project, 3000, "b.c")
    expect(tested(await isolated(project, [editA], { testCommand }))).toBe("compiled a\ncompiled b\na2\nb2\n")
  })

  it("does not hide the agent's change when the user builds other changes later", async () => {
    const project = builtProject(marker)
    const userWorks = () => {
      for (const name of ["a", "b"]) project.write(`${name}.c`, "mine\n")
      build(project)
    }
    const run = await isolated(project, [shell(testCommand), editA, userWorks, shell(testCommand)], { testCommand })
    expect(run.outputs.at(-1)).toMatch(/^a2\nb1\n/m)
    expect(tested(run)).toMatch(/^a2\nb1\n$/m)
  })

  it("does not hide it when the user builds while the tests run", async () => {
    const project = builtProject(marker)
    const run = isolated(project, [editA], {
      testCommand: `touch started.local; until [ -e go.local ]; do sleep 0.01; done; ${testCommand}`,
    })
    const inWorktree = (name) => join(worktreesOf(project)[0] ?? "", name)
    await expect.poll(() => existsSync(inWorktree("started.local")), { timeout: 30_000 }).toBe(true)
    project.write("build/a.o", "mine\n")
    execFileSync("touch", [inWorktree("go.local")])
    expect(tested(await run)).toMatch(/^a2\nb1\n$/m)
  })

  it("gives a replay neither code that its snapshot lacks, nor a pass", async () => {
    const project = builtProject(marker)
    const snapshot = await snapshotOf(project)
    project.write("a.c", "a2\n")
    build(project)
    const search = shell(`grep -rs '^a2' . ${project.root} ~; ${testCommand}`)
    expect(await replay(project, snapshot, [search])).toMatchObject({
      passed: false,
      output: "compiled a\ncompiled b\na1\nb1\n[exit code 0]",
    })
  })
})

describe.runIf(process.platform === "linux")("an isolated task", () => {
  needs("sandbox")

  it("gets small ignored files and empty folders, but no large ones, checkouts or keys within folders", async () => {
    const project = builtProject()
    for (const path of ["settings.local", "huge.local", "build/key.pem", "build/clone/.git/HEAD"])
      project.write(path, "x")
    truncateSync(project.path("huge.local"), 100 * 2 ** 20)
    mkdirSync(project.path("build/empty"))
    symlinkSync(project.path("a.c"), project.path("build/link"))
    const look = "ls *.local; ls build; cat build/link; git status --short; rm -r build"
    const run = await isolated(project, [editA], { testCommand: look })
    expect(tested(run)).toBe("settings.local\na.o\nb.o\nempty\nlink\na2\n M a.c\n")
    expect([run.status, run.branch, project.has("build/a.o")]).toEqual(["passed", null, true])
  })

  it("in a large repository has the user's times too, and its changes are still seen", async () => {
    const project = builtProject("CMakeCache.txt", manyFiles)
    const run = await isolated(project, [shell("cp a.c b.c; git status --short; stat -c %Y a.c")])
    expect([run.outputs[0], run.filesChanged]).toEqual([" M b.c\n1000\n[exit code 0]", ["b.c"]])
  })

  it("leaves no build in a kept cache to pass for the user's, and nor does a replay", async () => {
    const project = builtProject()
    const options = { env: { OUT: join(project.home, ".cache/build") } }
    mkdirSync(join(project.home, ".cache"))
    await replay(project, await snapshotOf(project), [editA, shell(testCommand)], options)
    const failing = await isolated(project, [editA], { testCommand: `${testCommand}; false`, ...options })
    expect(tested(failing)).toContain("a2")
    expect(tested(await isolated(project, [shell("touch new")], { testCommand, ...options }))).toContain("a1")
    const inPlace = Effect.flatMap(Shell, ({ run }) => run(testCommand, { mode: "tests", timeoutSeconds: 30 }))
    expect((await within(project, inPlace, options)).output).toContain("a1")
  })
})

it("a replay runs in a container that is declared the boundary, and leaves the user's files alone", async () => {
  const project = builtProject()
  const bin = join(project.base, "bin")
  mkdirSync(bin)
  for (const name of ["git", "bash", "cat", "cp", "grep", "mkdir", "rm"])
    symlinkSync(execFileSync("sh", ["-c", `command -v ${name}`], { encoding: "utf8" }).trim(), join(bin, name))
  const before = contentsOf(project.root)
  const options = { env: { PATH: bin, LOOP_SANDBOX: "container" } }
  expect(await replay(project, await snapshotOf(project), [shell("echo a2 > a.c")], options)).toMatchObject({
    passed: true,
  })
  expect(contentsOf(project.root)).toEqual(before)
})
