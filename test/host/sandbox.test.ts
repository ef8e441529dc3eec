import { once } from "node:events"
import { mkdirSync, symlinkSync, writeFileSync } from "node:fs"
import { createServer } from "node:net"
import { join } from "node:path"
import { describe, expect, it } from "@effect/vitest"
import * as Effect from "effect/Effect"
import { Shell } from "../../src/host/shell/Shell.ts"
import { testLayer, useTool, withProject } from "../support/layers.ts"
import { needs } from "../support/needs.ts"
import { makeProject } from "../support/project.ts"
import { serve } from "../support/server.ts"

const run = (command, mode = "agent") =>
  Effect.flatMap(Shell, (shell) => shell.run(command, { mode, timeoutSeconds: 30 }))
const connect = (address) => `node -e 'require("net").connect(${address}).on("connect", () => process.exit(0))'`
const ownServer = Effect.promise(async () => `${new URL(await serve(() => {})).port}, "127.0.0.1"`)

// The sandbox has a /tmp of its own, so a project elsewhere is what shows that the disk is read-only.
needs("sandbox")

describe.each(["/tmp", "/var/tmp"])("the sandbox, for a project in %s", (parent) => {
  it.live("lets commands write to the workspace and nowhere else", () =>
    withProject(
      { ".loop/config.yaml": "" },
      function* (project) {
        expect(yield* run("echo in > inside && echo temp > /tmp/private && cat /tmp/private")).toEqual({
          exitCode: 0,
          output: "temp\n",
        })
        expect(project.read("inside")).toBe("in\n")

        yield* run("echo out > ../outside; mount -o remount,rw /; echo out > ../outside")
        expect(project.has("../outside")).toBe(false)
        for (const path of [".git/config", ".git/hooks/pre-commit", ".loop/config.yaml", "$LOOP_HOME/config.yaml"]) {
          expect((yield* run(`echo x >> ${path}`)).output, path).toContain("Read-only file system")
        }
        expect((yield* run("mv .git moved")).exitCode).not.toBe(0)
        yield* run("echo ../planted > .git/commondir")
        expect(project.has(".git/commondir")).toBe(false)
      },
      { parent },
    ),
  )

  it.live("hides keys, and .env files from all but the user's own tests", () =>
    withProject(
      { ".gitignore": ".env\n", "api/.env": "MODE=classified\n" },
      function* (project) {
        mkdirSync(join(project.home, ".ssh"))
        writeFileSync(join(project.home, ".ssh/id_rsa"), "classified")
        project.userConfig("# classified")
        expect(
          (yield* run("cat api/.env ~/.ssh/id_rsa $LOOP_HOME/config.yaml; grep -r classified .")).output,
        ).not.toContain("classified")
        expect((yield* run("cat api/.env", "tests")).output).toContain("classified")
      },
      { parent },
    ),
  )
})

const identity = "-c user.name=test -c user.email=test@example.invalid"

describe("git in the sandbox", () => {
  it.live("commits in submodules and nested repositories, and cannot change their config or any hooks", () =>
    withProject({ ".husky/pre-commit": "", ".husky/_/h": "" }, function* (project) {
      project.git("-c", "protocol.file.allow=always", "submodule", "add", makeProject({ a: "" }).root, "libs/sub")
      project.git("init", "-q", "inner")
      project.git("config", "core.hooksPath", ".husky/_")
      for (const path of [
        ".git/modules/libs/sub/config",
        ".git/modules/libs/sub/hooks/pre-commit",
        "libs/sub/.git",
        "inner/.git/config",
        "inner/.git/hooks/pre-commit",
        ".husky/pre-commit",
        ".husky/_/h",
      ]) {
        expect((yield* run(`echo x >> ${path}`)).output, path).toContain("Read-only file system")
        expect(yield* useTool("write", { path, content: "x" }), path).toMatchObject({ denied: true })
      }
      for (const folder of ["libs/sub", "inner"])
        expect((yield* run(`git -C ${folder} ${identity} commit --allow-empty -m a`)).exitCode).toBe(0)
    }),
  )

  it.live("gains nothing from a pointer or a link that leads out of the workspace", () =>
    withProject({}, function* (project) {
      const other = makeProject({}, { parent: "/var/tmp" })
      project.write("inner/.git", `gitdir: ${other.path(".git")}\n`)
      mkdirSync(join(project.home, ".ssh"))
      writeFileSync(join(project.home, ".ssh/id_rsa"), "classified")
      symlinkSync(join(project.home, ".ssh"), project.path(".loop"))
      const { output } = yield* run(`cat .loop/id_rsa; touch ${other.path(".git/planted")}`)
      expect([output.includes("classified"), other.has(".git/planted")]).toEqual([false, false])
    }),
  )
})

describe("the home folder as the workspace", () => {
  it.live("has read-only dotfiles", () => {
    const project = makeProject({ ".bashrc": "", ".local/bin/tool": "", ".ssh/id_rsa": "classified" }, { git: false })
    return Effect.gen(function* () {
      const { output } = yield* run("echo x > notes; echo x > .bashrc; echo x > .local/bin/tool; cat .ssh/id_rsa")
      expect(output).not.toContain("classified")
      expect(["notes", ".bashrc", ".local/bin/tool"].map(project.read)).toEqual(["x\n", "", ""])
      expect(yield* useTool("write", { path: "~/.zshrc", content: "x" })).toMatchObject({ denied: true })
    }).pipe(Effect.provide(testLayer(project, { env: { HOME: project.root } }).layer))
  })
})

describe("the sandbox's network", () => {
  it.live("reaches a server that an earlier command started, and none outside", () =>
    withProject({}, function* (project) {
      const socket = join(project.temp, "outside.sock")
      const server = createServer().listen(socket).unref()
      yield* Effect.promise(() => once(server, "listening"))
      expect((yield* run(connect(yield* ownServer))).output).toContain("ECONNREFUSED")
      expect((yield* run(connect(`"${socket}"`))).output).toContain("ENOENT")
      server.close()

      yield* run(
        `node -e 'require("net").createServer().listen(4000, () => fs.writeFileSync("up", ""))' & until [ -e up ]; do sleep 0.05; done`,
      )
      expect((yield* run(connect('4000, "127.0.0.1"'))).exitCode).toBe(0)
    }),
  )

  it.live("is open with --network", () =>
    withProject(
      {},
      function* () {
        expect((yield* run(connect(yield* ownServer))).exitCode).toBe(0)
      },
      { settings: { sandbox: { network: true } } },
    ),
  )
})
