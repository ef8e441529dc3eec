import { chmodSync, linkSync, lstatSync, mkdirSync, readdirSync, statSync, symlinkSync, utimesSync } from "node:fs"
import { join } from "node:path"
import { describe, expect, it } from "@effect/vitest"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import * as fc from "effect/FastCheck"
import { splice } from "../../../src/agent/tools/files/splice.ts"
import { syntaxFault } from "../../../src/agent/tools/files/syntax.ts"
import { Environment } from "../../../src/domain/Environment.ts"
import { call } from "../../../src/sdk/testing/scripted.ts"
import { runScripted, testLayer, useTool, withProject } from "../../support/layers.ts"
import { needs } from "../../support/needs.ts"
import { makeProject } from "../../support/project.ts"

const edit = (old, replacement, rest = {}) => useTool("edit", { path: "a.txt", old, new: replacement, ...rest })
const BOM = "\uFEFF"

describe("edit", () => {
  it.live.each([
    ["a CRLF file with LF in the search text", "a\r\nb\r\nc\r\n", "a\nb", "x\ny\nz", "x\r\ny\r\nz\r\nc\r\n"],
    ["an LF file with CRLF in the search text", "a\nb\n", "a\r\nb", "x\r\ny", "x\ny\n"],
    ["a mixed file, by the local ending", "a\nb\r\nc\n", "b", "b\nb2", "a\nb\r\nb2\r\nc\n"],
    ["a last line with no ending", "a\r\nb", "b", "b\nc", "a\r\nb\r\nc"],
    ["a file with a byte order mark", `${BOM}a\n`, "a", "b", `${BOM}b\n`],
    ["replacement patterns, literally", "one two\n", "one", "$& $' $` $$ $1", "$& $' $` $$ $1 two\n"],
    ["text beyond ASCII", "größe 日本\n", "日本", "😀", "größe 😀\n"],
  ])("handles %s", ([, before, old, replacement, after]) =>
    withProject({ "a.txt": before }, function* (project) {
      expect((yield* edit(old, replacement)).failed).toBeFalsy()
      expect(project.read("a.txt")).toBe(after)
    }),
  )

  it.live("keeps bytes that are not UTF-8, and refuses to mix encodings", () =>
    withProject({ "a.txt": Buffer.from("one\ntwo \x99\n", "latin1") }, function* (project) {
      yield* edit("one", "1")
      expect((yield* edit("two", "zwölf")).text).toContain("not UTF-8")
      expect((yield* useTool("write", { path: "a.txt", content: "1\ntwo \uFFFD\n" })).text).toContain("not UTF-8")
      expect(project.bytes("a.txt").toString("latin1")).toBe("1\ntwo \x99\n")
    }),
  )

  it.live("refuses a match that is missing, repeated or overlapping, unless all are wanted", () =>
    withProject({ "a.txt": "aaa b b\n" }, function* (project) {
      expect((yield* edit("c", "x")).text).toContain("not found")
      expect((yield* edit("b", "x")).text).toContain("2 times")
      expect((yield* edit("aa", "x")).text).toContain("more than once")
      yield* edit("b", "x", { all: true })
      expect(project.read("a.txt")).toBe("aaa x x\n")
    }),
  )

  const source = "def a():\n\treturn total + 1\n\ndef b():\n\tlog('start')\n\treturn total + 1\n"

  it.live("gives the count and lines of a repeated match, and the nearest text to a missing one", () =>
    withProject({ "a.txt": source }, function* (project) {
      expect((yield* edit("return total", "x")).text).toMatch(/found 2 times, at lines 2, 6\..*\n1\tdef a\(\):\n2\t/)
      expect((yield* edit("def b():\n    log('start')", "x")).text).toBe(
        "`old` was not found (0 matches). The nearest text differs only in white space:\n3\t\n4\tdef b():\n5\t\tlog('start')\n6\t\treturn total + 1",
      )
      expect((yield* edit('def b():\n\tlog("start")\n\treturn total', "x")).text).toContain("first differs at line 5")
      expect((yield* edit("import nothing", "x")).text).not.toContain("nearest")
      expect(project.read("a.txt")).toBe(source)
    }),
  )

  it.live("drops line numbers that were copied from read, unless the file has such numbers", () =>
    withProject({ "a.txt": source, "a.tsv": "1\tone\n" }, function* (project) {
      yield* edit("4\tdef b():\n5\t\tlog('start')", "4\tdef c():\n\tpass\n5\t\tlog('end')")
      expect(project.read("a.txt")).toContain("\n\ndef c():\n\tpass\n\tlog('end')\n")
      expect((yield* edit("7\tone", "7\ttwo", { path: "a.tsv" })).failed).toBe(true)
    }),
  )

  it.live("takes a boolean that comes as text, and leaves text as it is", () =>
    withProject({ "a.txt": "1 1\n" }, function* (project) {
      expect((yield* edit("1", "true", { all: "false" })).failed).toBe(true)
      yield* edit("1", "true", { all: "True" })
      expect(project.read("a.txt")).toBe("true true\n")
    }),
  )

  it("changes no byte outside the match", () => {
    const piece = fc
      .array(fc.constantFrom("a", "b", "\n", "\r\n", "\r", "\x99", "\xef\xbb\xbf", "$&", " "))
      .map((parts) => parts.join(""))
    const ending = fc.constantFrom("\n", "\r\n")
    const property = fc.property(piece, piece, ending, ending, (before, after, inFile, inEdit) => {
      const file = Buffer.from(`${before}<${inFile}>${after}`, "latin1")
      const { bytes } = Either.getOrThrow(splice(file, { old: `<${inEdit}>`, new: `[${inEdit}]` }))
      expect(bytes.toString("latin1")).toBe(`${before}[${inFile}]${after}`)
    })
    fc.assert(property, { seed: 1, numRuns: 500 })
  })

  it.live("writes through links, and keeps modes and hard links", () =>
    withProject({ "real/a.txt": "one\n", "real/deep/keep": "", "run.sh": "one\n" }, function* (project) {
      symlinkSync("real/deep", project.path("folder"))
      symlinkSync("../a.txt", project.path("real/deep/link"))
      chmodSync(project.path("run.sh"), 0o750)
      linkSync(project.path("real/a.txt"), project.path("twin"))
      yield* edit("one", "two", { path: "folder/link" })
      yield* edit("one", "two", { path: "run.sh" })

      expect(lstatSync(project.path("real/deep/link")).isSymbolicLink()).toBe(true)
      expect([project.read("real/a.txt"), project.read("twin")]).toEqual(["two\n", "two\n"])
      expect(statSync(project.path("run.sh")).mode & 0o777).toBe(0o750)
    }),
  )

  it.live("applies two edits of one file in one reply, in order", () =>
    Effect.gen(function* () {
      const project = makeProject({ "a.txt": "one two\n" })
      const edits = [
        ["one", "1"],
        ["1 two", "1 2"],
      ].flatMap(([old, text]) => call("edit", { path: "a.txt", old, new: text }).calls)
      yield* runScripted(project, {}, { scripts: { agent: [{ calls: edits }, "Done."] }, settings: { judge: false } })
      expect(project.read("a.txt")).toBe("1 2\n")
    }),
  )
})

describe("the syntax check", () => {
  it.live.each([
    ["a.js", "const a = <b />\nf(1)\n", "(1)", "(1 2)"],
    ["a.ts", "@c class A { constructor(@d private e: E) {} }\nf(<T>1)\n", "1)", "1 2)"],
    ["a.d.ts", "export const a: 0\ntype B = [1]\n", "[1]", "[1 2]"],
    ["a.json", `${BOM}{\r\n"a": 1 }\r\n`, "1 ", "1, "],
    ["b.json", '{\n"a": 1 }\n', "1 ", "] "],
    ["tsconfig.json", '// note\n{ "a": 1, }\n', "1,", "1 2,"],
    ["a.yaml", "a: !Ref b\nc: 1\n---\nd: e\n", "c: 1", "c: 1: 2"],
    ["a.py", "def f():\n    return 1\n", "    return", "return", "python3"],
    ["a.go", "package a\nvar b = f(1)\n", "(1)", "(1 2)", "gofmt"],
  ])("names the line where %s was broken, until it is mended", ([path, content, good, bad, ...programs]) =>
    withProject({ [path]: content }, function* (project) {
      needs(...programs)
      expect((yield* edit(good, bad, { path })).text).toMatch(/broke the file's syntax, at line 2: .+\n1\t.*\n2\t/)
      const again = yield* useTool("write", { path, content: `${project.read(path)}\n` })
      expect(again.text).toContain("still has a syntax error")
      expect((yield* edit(bad, good, { path })).text).toBe(`Edited ${path} in 1 place.`)
    }),
  )

  it.live("says nothing of a file that did not parse before", () =>
    withProject({ "a.json": "{{ template }}" }, function* () {
      expect((yield* edit("template", "other", { path: "a.json" })).text).toBe("Edited a.json in 1 place.")
    }),
  )

  it.live("runs no parser from the workspace, and does without one", () =>
    Effect.gen(function* () {
      const project = makeProject({
        "a.py": "a = 1\n",
        "bin/python3": "#!/bin/sh\necho '<standard input>:1:1: ran' >&2\n",
      })
      chmodSync(project.path("bin/python3"), 0o755)
      const check = Effect.provideService(syntaxFault("a.py", Buffer.from("(")), Environment, {
        PATH: project.path("bin"),
      })
      expect(yield* Effect.provide(check, testLayer(project).layer)).toBeUndefined()
    }),
  )
})

describe("write", () => {
  it.live("hides a byte order mark and CRLFs on read, and keeps them on overwrite", () =>
    withProject({ "a.txt": `${BOM}one\r\ntwo\r\n` }, function* (project) {
      expect((yield* useTool("read", { path: "a.txt" })).text).toBe("1\tone\n2\ttwo")
      yield* useTool("write", { path: "a.txt", content: "three\n" })
      expect(project.read("a.txt")).toBe(`${BOM}three\r\n`)
    }),
  )

  it.live("refuses to overwrite what a person changed, but not what was only touched", () =>
    withProject({ "a.txt": "one\n" }, function* (project) {
      const overwrite = useTool("write", { path: "a.txt", content: "agent\n" })
      yield* useTool("read", { path: "a.txt" })
      utimesSync(project.path("a.txt"), 1, 1)
      expect((yield* overwrite).failed).toBeFalsy()

      project.write("a.txt", "agent\nperson\n")
      yield* edit("agent", "AGENT")
      expect((yield* overwrite).text).toContain("has changed since you read it")
      expect(project.read("a.txt")).toBe("AGENT\nperson\n")
    }),
  )

  it.live("never runs a call whose arguments were cut off", () =>
    withProject({ "a.txt": "whole\n" }, function* (project) {
      expect((yield* useTool("write", '{"path":"a.txt","content":"hal')).text).toContain("cut off")
      expect(project.read("a.txt")).toBe("whole\n")
    }),
  )

  it.live("makes parent folders, and stays inside the workspace whatever links say", () =>
    withProject({}, function* (project) {
      const outside = join(project.base, "outside")
      mkdirSync(outside)
      symlinkSync(outside, project.path("door"))
      symlinkSync(join(outside, "new"), project.path("dangling"))
      for (const path of [
        "../outside/a",
        "door/b/c",
        "dangling",
        ".git/hooks/pre-commit",
        ".git/config",
        ".loop/config.yaml",
      ]) {
        expect(yield* useTool("write", { path, content: "x" }), path).toMatchObject({ denied: true })
      }
      expect(readdirSync(outside)).toEqual([])
      yield* useTool("write", { path: "new/deep/file", content: "x" })
      expect(project.read("new/deep/file")).toBe("x")
    }),
  )
})
