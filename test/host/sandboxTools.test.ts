import { chmodSync, existsSync, mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs"
import { dirname, join } from "node:path"
import { describe, expect, it } from "@effect/vitest"
import * as Effect from "effect/Effect"
import { SetupError } from "../../src/domain/errors.ts"
import { randomName } from "../../src/domain/id.ts"
import { ProgramMissing } from "../../src/host/exec.ts"
import { whyNoSandbox } from "../../src/host/sandbox/whyNone.ts"
import { Shell } from "../../src/host/shell/Shell.ts"
import { loop } from "../support/cli.ts"
import { testLayer, useTool, withProject } from "../support/layers.ts"
import { needs } from "../support/needs.ts"
import { makeProject, tempFolder } from "../support/project.ts"

const run = (command, mode = "agent") =>
  Effect.flatMap(Shell, (shell) => shell.run(command, { mode, timeoutSeconds: 30 })).pipe(
    Effect.map(({ output }) => output),
  )
const put = (path, text) => {
  mkdirSync(dirname(path), { recursive: true })
  writeFileSync(path, text)
}
const contents = (folder) =>
  readdirSync(folder, { recursive: true, withFileTypes: true }).map((entry) => {
    const path = join(entry.parentPath, entry.name)
    return [path, entry.isFile() && readFileSync(path, "latin1")]
  })

describe.runIf(process.platform === "linux")("tools in the sandbox", () => {
  needs("sandbox")
  it.live("read and write their caches, wherever those are, and the real ones stay as they were", () => {
    const project = makeProject()
    const elsewhere = tempFolder("/var/tmp")
    const folders = [
      `${project.home}/.cache/uv`,
      `${project.home}/.gradle/caches`,
      `${elsewhere}/a,b:c`,
      `${elsewhere}/m2`,
    ]
    for (const folder of folders) for (const name of ["changed", "removed"]) put(join(folder, name), "real\n")
    symlinkSync(folders[3], join(project.home, ".m2"))
    const before = [project.home, elsewhere].map(contents)
    const inEach = (command) => `for d in ~/.cache/uv ~/.gradle/caches "$GOCACHE" ~/.m2; do cd "$d"; ${command}; done`
    return Effect.gen(function* () {
      expect(yield* run(inEach("echo own >> changed; rm removed; mkdir new"))).toBe("")
      yield* (yield* Shell).stopAll
      expect(yield* run(inEach("cat changed; ls"), "tests")).toBe("real\nown\nchanged\nnew\n".repeat(4))
    }).pipe(
      Effect.provide(testLayer(project, { env: { GOCACHE: folders[2] } }).layer),
      Effect.map(() => expect([project.home, elsewhere].map(contents)).toEqual(before)),
    )
  })

  it.live("keep what they added to a cache for the next run, where the user's own changes win", () =>
    Effect.gen(function* () {
      const project = makeProject()
      const at = (path) => join(project.home, path)
      for (const path of [".cache/a/index", ".cache/b/file"]) put(at(path), "old\n")
      const inOneRun = (command) => Effect.provide(run(command), testLayer(project).layer)
      yield* inOneRun(
        "cd; mkdir .cache/c .cargo; echo own | tee .cache/a/index .cache/c/built .cargo/x; rm -r .cache/b",
      )
      for (const path of [".cache/a/index", ".cache/c/fetched"]) put(at(path), "new\n")
      expect(yield* inOneRun("cd; cat .cache/a/index .cache/b/file .cache/c/*; ls .cargo/x 2>/dev/null")).toBe(
        "new\nold\nown\nnew\n",
      )
    }),
  )

  it.live("never seem to have changed the user's own files at home", () =>
    withProject({}, function* (project) {
      put(join(project.home, "documents/notes"), "")
      expect(yield* run("echo x > ~/documents/notes")).toContain("Read-only file system")
      expect(yield* run("echo x > ~/report.md")).toContain("~/report.md changed only inside the sandbox")
      expect(existsSync(join(project.home, "report.md"))).toBe(false)
    }),
  )

  it.live("are found through a link in a folder that the sandbox covers, as fnm's are", () => {
    const [project, install, shims] = [makeProject(), tempFolder(), tempFolder()]
    put(join(install, "lib/tool.sh"), "echo found")
    chmodSync(join(install, "lib/tool.sh"), 0o755)
    mkdirSync(join(install, "bin"))
    symlinkSync("../lib/tool.sh", join(install, "bin/tool"))
    symlinkSync(install, join(shims, "123"))
    const { layer } = testLayer(project, { env: { PATH: `${shims}/123/bin:${project.env.PATH}` } })
    return Effect.provide(
      Effect.map(run("tool"), (output) => expect(output).toBe("found\n")),
      layer,
    )
  })

  it("run under --isolate as outside: at the project's path, with its environment, build folder and sparse checkout", async () => {
    const project = makeProject({ ".gitignore": "build\n.tox\n.venv\n", "in/a": "", "out/b": "" })
    for (const path of ["build/CMakeCache.txt", ".tox/py/log", ".venv/pyvenv.cfg"]) project.write(path, "real\n")
    project.write(".venv/bin/check", `cat build/* && echo own > .tox/py/log && pwd && git status --short`)
    chmodSync(project.path(".venv/bin/check"), 0o755)
    project.git("sparse-checkout", "set", "in")
    const { stdout } = await loop(project, ["run", "go", "-m", "echo", "--isolate", "--json", "--test", "check"])
    const events = stdout
      .trim()
      .split("\n")
      .map((line) => JSON.parse(line))
    expect(events.find(({ type }) => type === "test")).toMatchObject({ exitCode: 0, output: `real\n${project.root}\n` })
    expect([project.read(".tox/py/log"), events.at(-1).filesChanged]).toEqual(["real\n", []])
  })

  it.live("share one /tmp with the file tools, and a link there leads nowhere new", () =>
    withProject({}, function* (project) {
      const path = `/tmp/${randomName()}`
      yield* run(`echo one > ${path}-a; ln -s ${project.base} ${path}-link`)
      expect((yield* useTool("read", { path: `${path}-a` })).text).toContain("one")
      expect((yield* useTool("write", { path: `${path}/b`, content: "two" })).failed).toBeFalsy()
      expect(yield* run(`cat ${path}/b`, "tests")).toBe("two")
      expect(existsSync(path)).toBe(false)
      expect(yield* useTool("write", { path: `${path}-link/c`, content: "" })).toMatchObject({ denied: true })
    }),
  )
})

describe("where there is no sandbox", () => {
  const appArmor = { "/proc/sys/kernel/apparmor_restrict_unprivileged_userns": "1\n" }
  const barred = new SetupError({ message: "bwrap: loopback: Failed RTM_NEWADDR: Operation not permitted" })
  const missing = new ProgramMissing({ message: "bwrap was not found." })

  it.each([
    ["Ubuntu 24.04", barred, appArmor, {}, /AppArmor.*\n.*userns.*\n {2}sudo apparmor_parser -r/],
    ["a GitHub runner", missing, appArmor, { GITHUB_ACTIONS: "true" }, /apt install bubblewrap\n.*userns=0$/],
    ["Docker on Ubuntu", barred, { ...appArmor, "/.dockerenv": "" }, {}, /LOOP_SANDBOX=container.*seccomp=unconfined/s],
    [
      "WSL 1",
      barred,
      { "/proc/sys/kernel/osrelease": "4.4.0-Microsoft" },
      { WSL_DISTRO_NAME: "Debian" },
      /version Debian 2/,
    ],
    ["WSL 2", missing, { "/proc/sys/kernel/osrelease": "5.15.1-microsoft-standard-WSL2" }, {}, /apt install/],
    ["Rocky Linux", missing, { "/etc/os-release": 'ID="rocky"\nID_LIKE="rhel fedora"' }, {}, /dnf install/],
  ])("%s gets the cause and the commands", (_, error, files, env, advice) => {
    expect(whyNoSandbox(error, { platform: "linux", env, read: (path) => files[path] })).toMatch(advice)
  })
})
