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
      expect(seen).toEqual(lines)
    }),
  )

  it.live("lists folders, and says what is wrong with other paths", () =>
    withProject({ "src/a.js": "1\n2\n3\n", "src/lib/b.js": "", "a.bin": Buffer.from([1, 0, 2]) }, function* (project) {
      execFileSync("mkfifo", [project.path("pipe")])
      expect(yield* textOf("read", { path: "src" })).toBe("a.js\nlib/")
      expect(yield* textOf("read", { path: "src/a.js", offset: 2, limit: 1 })).toBe("2\n[… read on with offset 3 …]")
      expect(yield* textOf("read", { path: "src/lib/b.js", offset: null })).toBe("(empty file)")
      expect(yield* textOf("read", { path: "nope" })).toContain("does not exist")
      expect(yield* textOf("read", { path: "a.bin" })).toContain("binary")
      expect(yield* textOf("read", { path: "pipe" })).toContain("not a regular file")
      expect(yield* textOf("read", { path: 7 })).toBe("Bad arguments for read: path: Expected string, actual 7")
      expect(yield* textOf("cat", {})).toContain('Unknown tool "cat". The tools are: read,')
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
      expect(output.text).toBe("hello")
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
      expect(yield* textOf("search", { pattern: "needle$" })).toBe("src/a.ts:1:needle\nsrc/b.js:2:needle")
      expect(yield* textOf("search", { pattern: "needle", path: "src", glob: "*.js" })).toBe("src/b.js:2:needle")
      expect(yield* textOf("search", { pattern: "--flag", path: "-v" })).toBe("-v:1:--flag")
      expect(yield* textOf("search", { pattern: "absent" })).toBe("No matches.")
      expect(yield* textOf("search", { pattern: "(" })).toContain("regex parse error")
      expect(yield* textOf("glob", { pattern: "**/*.js" })).toBe("src/b.js")
      expect(yield* textOf("glob", { pattern: "src/*" })).toBe("src/a.ts\nsrc/b.js")
      expect(yield* textOf("glob", { pattern: "**/*" })).toBe("-v\n.gitignore\nsrc/a.ts\nsrc/b.js")
    }),
  )

  it.live("obey ignore files whatever the glob, unless the ignored place is named", () =>
    withProject(files, function* () {
      expect(yield* textOf("glob", { pattern: "**/*.*" })).toBe(".gitignore\nsrc/a.ts\nsrc/b.js")
      expect(yield* textOf("search", { pattern: "needle", glob: "*.log" })).toBe("No matches.")
      expect(yield* textOf("glob", { pattern: "*.js", path: "dist" })).toBe("dist/c.js")
      expect(yield* textOf("search", { pattern: "needle", path: "run.log", glob: "*.log" })).toBe("run.log:1:needle")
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
    withProject(files, function* (project) {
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
        expect(yield* textOf("search", { pattern: "needle", ...input })).toBe("No matches.")
      }
      expect(yield* textOf("read", { path: ".env.example" })).toBe("A=sample\n")
    }),
  )
})
