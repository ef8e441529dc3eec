import { execFileSync } from "node:child_process"
import { mkdirSync, symlinkSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import * as FileSystem from "@effect/platform/FileSystem"
import { describe, expect, it } from "@effect/vitest"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { Files } from "../../../src/agent/tools/files/Files.ts"
import { read } from "../../../src/agent/tools/read.ts"
import { useTool, withProject } from "../../support/layers.ts"

const textOf = (name, input) => Effect.map(useTool(name, input), ({ text }) => text)
const numbered = (count, width = 0) => Array.from({ length: count }, (_, index) => String(index + 1).padEnd(width, "é"))

describe("read", () => {
  it.live.each([
    ["many lines", numbered(5000)],
    ["wide lines", numbered(900, 120)],
    ["blank lines", [...numbered(10), ...Array(4000).fill(""), "end"]],
  ])("pages through %s within the limits, and misses none", ([, lines]) =>
    withProject({ "big.txt": lines.join("\n") }, function* () {
      const seen = []
      for (let offset = 1; offset; ) {
        const text = yield* textOf("read", { path: "big.txt", offset })
        expect(Buffer.byteLength(text)).toBeLessThanOrEqual(50_000)
        expect(text.split("\n").length).toBeLessThanOrEqual(2000)
        offset = Number(/offset (\d+) …\]$/.exec(text)?.[1])
        seen.push(...text.split("\n").slice(0, offset ? -1 : undefined))
      }
      expect(seen).toEqual(lines.map((line, index) => `${index + 1}\t${line}`))
    }),
  )

  it.live("lists folders, and says what is wrong with other paths", () =>
    withProject({ "src/a.js": "1\n2\n3\n", "src/lib/b.js": "", "a.bin": Buffer.from([1, 0, 2]) }, function* (project) {
      execFileSync("mkfifo", [project.path("pipe")])
      expect(yield* textOf("read", { path: "src" })).toBe("a.js\nlib/")
      expect(yield* textOf("read", { path: "src/a.js", offset: "2", limit: "1" })).toBe(
        "2\t2\n[… read on with offset 3 …]",
      )
      expect(yield* textOf("read", { path: "src/lib/b.js", offset: null })).toBe("(empty file)")
      expect(yield* textOf("read", { path: "nope" })).toContain("does not exist")
      expect(yield* textOf("read", { path: "a.bin" })).toContain("binary")
      expect(yield* textOf("read", { path: "pipe" })).toContain("not a regular file")
      expect(yield* textOf("read", { path: 7 })).toBe("Bad arguments for read: path: Expected string, actual 7")
      expect(yield* textOf("cat", {})).toContain('Unknown tool "cat". The tools are: read,')
    }),
  )

  it.live("tells an image by its bytes, whatever its name", () => {
    const jpeg = Buffer.from("ffd8ffe000104a464946", "hex")
    return withProject({ "photo.png": jpeg, photo: jpeg, "pointer.png": "version 1\n" }, function* () {
      for (const path of ["photo.png", "photo"])
        expect((yield* useTool("read", { path })).images).toMatchObject([{ mediaType: "image/jpeg" }])
      expect(yield* useTool("read", { path: "pointer.png" })).toEqual({ text: "1\tversion 1" })
    })
  })

  it.live.each([
    ["Shot 1\u202fPM.txt", "Shot 1 PM.txt"],
    ["it\u2019s \u2013 new/a.txt", "it's - new/a.txt"],
    ["\u0441onfig\u200b.js", "config.js"],
    ["caf\u00e9.md", "Cafe.md"],
  ])("suggests %j for a path that looks like it", ([real, path]) =>
    withProject({ [real]: "a" }, function* () {
      for (const tool of ["read", "edit", "search"]) {
        const text = yield* textOf(tool, { path, old: "a", new: "b", pattern: "a" })
        expect(JSON.parse(/Did you mean ("[ -~]+")\?$/.exec(text)[1])).toBe(real)
      }
    }),
  )

  it.live("works on a file system that a layer provides", () => {
    const imaginary = FileSystem.layerNoop({
      realPath: Effect.succeed,
      stat: () => Effect.succeed({ type: "File", size: 5n }),
      readFile: () => Effect.succeed(Buffer.from("hello")),
    })
    return withProject({}, function* () {
      const output = yield* Effect.provide(
        read.run({ path: "nowhere.txt" }),
        Layer.provideMerge(Layer.fresh(Files.layer), imaginary),
      )
      expect(output.text).toBe("1\thello")
    })
  })
})

describe("search and glob", () => {
  const files = {
    ".gitignore": "dist\n*.log\n",
    "src/a.ts": "needle\r\n",
    "src/b.js": "x\nneedle\n",
    "dist/c.js": "needle",
    "run.log": "needle",
    "-v": "--flag",
  }

  it.live("find what git would track", () =>
    withProject(files, function* () {
      expect(yield* textOf("search", { pattern: "needle$" })).toBe(
        "2 matches in 2 files.\nsrc/a.ts\n1:needle\n\nsrc/b.js\n1-x\n2:needle",
      )
      expect(yield* textOf("search", { pattern: "needle", path: "src", glob: "*.js" })).toContain("1 file.\nsrc/b.js")
      expect(yield* textOf("search", { pattern: "--flag", path: "-v" })).toContain("-v\n1:--flag")
      expect(yield* textOf("search", { pattern: "absent" })).toMatch(/^No matches\. Not searched.* ignored files/)
      expect(yield* textOf("search", { pattern: "(" })).toContain("regex parse error")
      expect(yield* textOf("glob", { pattern: "**/*.js" })).toBe("src/b.js")
      expect(yield* textOf("glob", { pattern: "src/*" })).toBe("src/a.ts\nsrc/b.js")
      expect(yield* textOf("glob", { pattern: "**/*" })).toBe("-v\n.gitignore\nsrc/a.ts\nsrc/b.js")
    }),
  )

  it.live("obey ignore files whatever the glob, unless the ignored place is named", () =>
    withProject(files, function* () {
      expect(yield* textOf("glob", { pattern: "**/*.*" })).toBe(".gitignore\nsrc/a.ts\nsrc/b.js")
      expect(yield* textOf("search", { pattern: "needle", glob: "*.log" })).toMatch(
        /^Only in ignored files:.*run\.log/s,
      )
      expect(yield* textOf("glob", { pattern: "*.js", path: "dist" })).toBe("dist/c.js")
      expect(yield* textOf("search", { pattern: "needle", path: "run.log", glob: "*.log" })).toContain(
        "run.log\n1:needle",
      )
    }),
  )

  it.live("find what is there: by an absolute glob, or in a named folder whose files are ignored", () =>
    withProject(
      {
        ".gitignore": "jobs/*\n",
        "jobs/a.txt": "needle",
        "src/a.ts": "",
        "src/lib/b.ts": "",
        "node_modules/x/c.js": "",
      },
      function* (project) {
        expect(yield* textOf("glob", { pattern: project.path("src/*.ts") })).toBe("src/a.ts")
        expect(yield* textOf("glob", { pattern: project.path("**/*.ts"), path: "jobs" })).toBe("src/a.ts\nsrc/lib/b.ts")
        expect(yield* textOf("glob", { pattern: "src/lib/b.ts" })).toBe("src/lib/b.ts")
        expect(yield* textOf("glob", { pattern: "node_modules/x/*.js" })).toBe("node_modules/x/c.js")
        expect(yield* textOf("glob", { pattern: "c.js" })).toMatch(/^No files\. Not listed.* node_modules/)
        expect(yield* textOf("glob", { pattern: "jobs/*" })).toBe("Only in ignored files:\njobs/a.txt")
        expect(yield* textOf("search", { pattern: "needle", path: "jobs" })).toContain("jobs/a.txt\n1:needle")
      },
    ),
  )

  it.live("give context for few matches, lines for more, and counts for many", () =>
    withProject({ "a.txt": numbered(300).join("\n"), "b.txt": numbered(400).join("\n") }, function* () {
      const find = (pattern, path) => textOf("search", { pattern, path })
      expect(yield* find("^350$")).toMatch(/^1 match in 1 file\.\nb\.txt\n340-340\n.*\n350:350\n.*\n360-360$/s)
      expect(yield* find("^3.[05]$")).toMatch(/^21 matches in 2 files\.\na\.txt\n300:300\n\nb\.txt\n300:300\n305:305\n/)
      expect(yield* find(".")).toMatch(/^700 matches in 2 files\..*\nb\.txt: 400\na\.txt: 300$/)
      expect(yield* find(".", "a.txt")).toMatch(/^300 matches in 1 file\. The first 100:.*\n100:100$/s)
    }),
  )
})

describe("files that hold secrets", () => {
  const files = {
    ".env": "A=needle\n",
    "api/.env.local": "B=needle\n",
    ".env.example": "A=sample\n",
    "certs/site.key": "needle",
  }

  it.live("are not read or searched unasked, by any name", () =>
    withProject({}, function* (project) {
      for (const [path, text] of Object.entries(files)) project.write(path, text)
      mkdirSync(join(project.home, ".aws"))
      writeFileSync(join(project.home, ".aws/credentials"), "needle")
      symlinkSync(".env", project.path("innocent.txt"))
      for (const path of [
        ".env",
        "api/.env.local",
        "innocent.txt",
        "certs/site.key",
        "~/.aws/credentials",
        "/proc/self/environ",
      ]) {
        expect(yield* useTool("read", { path }), path).toMatchObject({ denied: true })
        expect(yield* useTool("search", { pattern: ".", path }), path).toMatchObject({ denied: true })
      }
      for (const input of [{}, { glob: ".env*" }, { glob: "*.key" }, { path: "~" }]) {
        expect(yield* textOf("search", { pattern: "needle", ...input })).toMatch(/^No matches\./)
      }
      expect(yield* textOf("read", { path: ".env.example" })).toBe("1\tA=sample")
    }),
  )
})
