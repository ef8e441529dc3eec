import { mkdirSync, symlinkSync, utimesSync } from "node:fs"
import { join } from "node:path"
import { describe, expect, it } from "@effect/vitest"
import * as Effect from "effect/Effect"
import { Approver } from "../../../src/agent/tools/Approver.ts"
import { testLayer, useTool } from "../../support/layers.ts"
import { needs } from "../../support/needs.ts"
import { makeProject } from "../../support/project.ts"
import { armored, asTests, git, sh, textOf, withSecrets } from "./support.ts"

// No rule masks the word "classified", so only hiding the file keeps it from the model.

describe("the shell and the file tools", () => {
  needs("sandbox")
  it.live("hide the same files", () => {
    const untracked = {
      "prod.env": "A=classified\n",
      "ignored/deep/.env.local": "A=classified\n",
      ".npmrc": "registry=https://npm.internal\n//npm.internal/:_authToken=classified\n",
      "server.pem": "classified",
      "../sibling/.env": "A=classified\n",
      "../vault/app.txt": "A=classified\n",
    }
    const prepare = (project) => symlinkSync("../vault/app.txt", project.path(".env"))
    return withSecrets({ committed: { ".gitignore": "ignored/\n" }, untracked, prepare }, function* () {
      for (const path of [".env", ...Object.keys(untracked).slice(0, -1)])
        expect(yield* useTool("read", { path }), path).toMatchObject({ denied: true })
      expect(yield* textOf("search", { pattern: "classified" })).toMatch(/^No matches/)
      const output = yield* sh("cat .env .npmrc; grep -R classified . ../sibling | rev; grep -R A= . ../sibling")
      expect(output).toContain("registry=https://npm.internal")
      expect(output).not.toMatch(/classified|deifissalc/)
    })
  })

  it.live("show samples, certificates, plain settings and what git tracks", () => {
    const untracked = {
      "prod.env.example": "A=shown",
      "ca.pem": armored("CERTIFICATE", ["shown"]),
      ".npmrc": "tag=shown",
    }
    const committed = { "app/.env.development": "A=shown", "test/fixture.key": "shown" }
    return withSecrets({ committed, untracked }, function* () {
      for (const path of Object.keys({ ...untracked, ...committed })) {
        expect(yield* textOf("read", { path }), path).toContain("shown")
        expect(yield* sh(`cat ${path}`), path).toContain("shown")
      }
      expect(yield* textOf("search", { pattern: "shown" })).toMatch(/^5 matches/)
    })
  })

  it.live("show toolchains and caches of the home folder, and hide its other dotfiles", () => {
    const hidden = [
      ".my.cnf",
      ".claude.json",
      ".zshrc",
      ".psql_history",
      ".config/rclone/rclone.conf",
      ".local/share/new-tool/db",
      ".new-tool/login",
    ]
    const shown = [
      ".cargo/registry/a",
      ".cache/pip/a",
      ".local/share/mise/a",
      ".own-sdk/lib/a",
      ".opened/a",
      "notes.txt",
    ]
    const home = {
      ...Object.fromEntries([...hidden.map((path) => [path, "classified"]), ...shown.map((path) => [path, "shown"])]),
      ".m2/settings.xml": "<id>corp</id><password>classified</password>",
      ".gradle/gradle.properties": "org.gradle.jvmargs=-Xmx1g\nrepoPassword=classified\n",
    }
    const prepare = (project) => {
      project.env.PATH += `:${project.home}/.own-sdk/bin`
    }
    return withSecrets({ home, prepare, settings: { files: { allow_read: ["~/.opened"] } } }, function* () {
      for (const path of [...hidden, ".m2/settings.xml", ".gradle/gradle.properties"])
        expect(yield* useTool("read", { path: `~/${path}` }), path).toMatchObject({ denied: true })
      for (const path of shown) expect(yield* textOf("read", { path: `~/${path}` }), path).toContain("shown")
      for (const output of [yield* sh("grep -r . ~"), (yield* asTests("grep -r . ~")).output]) {
        expect(output).not.toContain("classified")
        expect(output.match(/shown/g)).toHaveLength(shown.length)
        expect(output).toMatch(/<id>corp<\/id>/)
        expect(output).toContain("-Xmx1g")
      }
    })
  })

  it.live("work in a project that lies in a private folder, or that a dotfile links to", () =>
    Effect.suspend(() => {
      const project = makeProject({ zshrc: "shown" }, { parent: "/var/tmp" })
      mkdirSync(join(project.home, ".config"))
      symlinkSync(project.path("zshrc"), join(project.home, ".zshrc"))
      symlinkSync(project.root, join(project.home, ".config/editor"))
      return Effect.gen(function* () {
        expect(yield* sh("cat zshrc")).toContain("shown")
        expect(yield* textOf("read", { path: "zshrc" })).toContain("shown")
      }).pipe(Effect.provide(testLayer(project).layer))
    }),
  )
})

describe("a stand-in", () => {
  needs("sandbox")
  const dotenv = "# old: classified\nPORT=3000\nNODE_ENV=development\nREGION=eu-1\nMODE=classified\n"

  it.live("keeps the harmless settings, and names the rest", () =>
    withSecrets({ committed: { ".env.example": "REGION=eu-1\n" }, untracked: { ".env": dotenv } }, function* () {
      expect(yield* sh("tail -n +2 .env")).toContain("PORT=3000\nNODE_ENV=development\nREGION=eu-1\n# MODE is hidden")
    }),
  )

  it.live("does not cover a tracked file, which moves, commits and resets like any other", () =>
    withSecrets({ committed: { "app/.env.development": "MODE=committed\n" } }, function* (project) {
      const work = `git mv app web && ${git} commit -qam move && echo x > web/.env.development && git reset -q --hard`
      expect(yield* sh(work)).toContain("[exit code 0]")
      expect(project.git("show", "HEAD:web/.env.development")).toBe("MODE=committed\n")
      expect(project.read("web/.env.development")).toBe("MODE=committed\n")
    }),
  )

  it.live("reaches no commit, even from a folder that was moved", () =>
    withSecrets(
      { committed: { "app/a": "" }, untracked: { "app/.env": dotenv, "a [1] é/.env.test": dotenv } },
      function* (project) {
        expect(yield* sh("git status --short")).toContain("(no output)")
        yield* sh(`git mv app web; git add -A; git add -f web/.env; git add -f a*; ${git} commit -qm move`)
        expect(project.git("ls-tree", "-r", "--name-only", "HEAD")).toBe("web/a\n")
        expect(project.read("web/.env")).toBe(dotenv)
        expect(project.read(".git/config")).not.toContain("loop")
      },
    ),
  )

  it.live("stays in no copy, and the real file survives", () =>
    withSecrets(
      { committed: { ".gitignore": ".env*\n" }, untracked: { "app/.env": dotenv, "app/tls.key": "classified" } },
      function* (project) {
        const output = yield* sh("cp -r app web; cp app/.env saved; (echo top; cat app/.env) > joined; rm -rf app")
        expect(output).toContain("saved was removed")
        expect(["web/.env", "web/tls.key", "saved"].filter(project.has)).toEqual([])
        expect(project.read("joined")).toBe("top\nPORT=3000\nNODE_ENV=development\n")
        expect([project.read("app/.env"), project.read("app/tls.key")]).toEqual([dotenv, "classified"])
      },
    ),
  )
})

describe("deny rules", () => {
  const claude = (...deny) => JSON.stringify({ permissions: { deny } })

  it.live("hold for every tool, with no trust and under --yes, and git does not take the files for deleted", () => {
    needs("sandbox")
    const committed = {
      ".claude/settings.json": claude("Read(./payroll/**)", "Read(*.csv)", "Edit(/locked.txt)", "Bash(curl *)"),
      "payroll/march.txt": "classified",
      "data/staff.csv": "classified",
      "locked.txt": "shown",
    }
    const prepare = (project) => {
      // Git reads a file that is as new as its index.
      utimesSync(project.path("data/staff.csv"), 1e9, 1e9)
      project.git("update-index", "--refresh")
      symlinkSync("payroll/march.txt", project.path("link"))
    }
    const home = { ".claude/settings.json": claude("Read(~/taxes/**)"), "taxes/a": "classified" }
    return withSecrets({ committed, home, prepare, approver: Approver.always(true) }, function* (project) {
      for (const path of ["payroll/march.txt", "payroll", "data/staff.csv", "link", "~/taxes/a"])
        expect(yield* useTool("read", { path }), path).toMatchObject({ denied: true })
      for (const path of ["payroll/new.txt", "locked.txt"])
        expect(yield* useTool("write", { path, content: "x" }), path).toMatchObject({ denied: true })
      expect(yield* textOf("search", { pattern: "classified" })).toMatch(/^No matches/)
      const output = yield* sh("cat link locked.txt; grep -r . payroll data ~/taxes; git log -p; echo x > locked.txt")
      expect([output.includes("classified"), output.includes("shown"), project.read("locked.txt")]).toEqual([
        false,
        true,
        "shown",
      ])

      yield* sh(`git add -A && ${git} commit -qam all`)
      expect(project.git("show", "--format=%s", "--name-only")).toBe("all\n\nlink\n")
      expect((yield* asTests("grep -c classified payroll/march.txt")).output).toBe("1\n")
    })
  })

  it.live("of all sources add up, as people save them", () => {
    needs("sandbox")
    const untracked = {
      ".claude/settings.local.json": '\uFEFF{\r\n// mine\r\n"permissions": {"deny": ["Read(a)",],},\r\n}',
      ".loop/config.yaml": "files: {deny_read: [b/], allow_read: [.env]}",
      ...Object.fromEntries(["deep/a", "b/x", "c", ".env"].map((path) => [path, "classified"])),
    }
    const prepare = (project) => project.userConfig("files: {deny_read: [./c]}")
    return withSecrets({ untracked, prepare }, function* () {
      for (const path of ["deep/a", "b/x", "c", ".env"])
        expect(yield* useTool("read", { path }), path).toMatchObject({ denied: true })
      expect(yield* sh("cat deep/a b/x c .env")).not.toContain("classified")
    })
  })

  it("in a file that cannot be parsed stop the run", async () => {
    const untracked = { ".claude/settings.json": '{"permissions": {"deny": ["Read(a)"' }
    const error = await Effect.runPromise(Effect.flip(withSecrets({ untracked }, function* () {})))
    expect(error.message).toMatch(/settings.json is not valid JSON, so its deny rules/)
  })
})
