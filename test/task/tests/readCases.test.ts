import { readFileSync } from "node:fs"
import * as FastCheck from "effect/FastCheck"
import { expect, it } from "vitest"
import { readCases } from "../../../src/task/tests/readCases.ts"

/** What a real runner printed for a small project at /project. */
const report = (name) => readFileSync(new URL(`../../fixtures/reports/${name}.txt`, import.meta.url), "utf8")

const node = { passed: ["grp > ok"], skipped: ["grp > sk"], failed: ["grp > bad # x", "top"], whole: ["b.test.mjs"] }
const go = { failed: ["m/a > TestSum/two", "m/a > TestPanic"], whole: ["m/b"] }
const inFile = (file, broken) => ({
  passed: [`${file}add > ok`],
  skipped: [`${file}add > skip`],
  failed: [`${file}add > deep > sum`],
  ...(broken && { whole: [broken] }),
})

const runners = [
  ["node-tap", node, /^1 == 2\nexpected: 2\nactual: 1\nat a.test.mjs:3$/m],
  ["node-spec", node, /1 == 2.*at a.test.mjs:3$/ms],
  ["vitest", inFile("a.test.js > ", "b.test.js"), /"a": 5.*"a": -1.*at a.test.js:1$/s],
  ["jest", inFile("j/a.test.js > ", "j/b.test.js"), /"a": 5.*"a": -1.*at j\/a.test.js:1$/s],
  ["mocha", inFile(""), /a: -1.*a: 5.*at m\/a.js:1$/s],
  [
    "pytest",
    {
      passed: ["tests/test_a.py::TestAdd::test_ok", "tests/test_a.py::test_load[1]"],
      failed: ["tests/test_a.py::TestAdd::test_sum", "tests/test_a.py::test_load[a - b]"],
      whole: ["bad/test_b.py"],
    },
    /assert -1 == 5.*at tests\/test_a.py:7$/s,
  ],
  [
    "unittest",
    { passed: ["test_a.T.test_ok"], skipped: ["test_a.T.test_skip"], failed: ["test_a.T.test_sum"], whole: ["test_b"] },
    /^AssertionError: -1 != 5\nat test_a.py:5$/,
  ],
  ["go", go, /^a_test.go:4: got -1, want 5$/],
  [
    "go-verbose",
    { ...go, passed: ["m/a > TestOk", "m/a > TestSum/one"], skipped: ["m/a > TestSkip"] },
    /nil map.*\nat a\/a_test.go:6$/,
  ],
  [
    "cargo",
    {
      passed: ["calc src/lib.rs > ok", "tests/api.rs > ok", "calc doc > src/lib.rs - add"],
      skipped: ["calc src/lib.rs > skip"],
      failed: ["calc src/lib.rs > sum"],
    },
    /src\/lib.rs:7.*left: -1\n right: 5$/s,
  ],
  ["cargo-compile", { whole: ["calc"] }, /mismatched types.*src\/lib.rs:8.*found `&str`/s],
  ["ctest", { passed: ["ok"], failed: ["sum"] }, /got -1/],
  [
    "junit",
    {
      passed: ["com.example.CalcTest > ok"],
      skipped: ["com.example.CalcTest > skip"],
      failed: ["com.example.CalcTest > sum"],
    },
    /expected:<5> but was:<-1>\nat CalcTest.java:6$/,
  ],
]

it.each(runners)("reads %s", (runner, expected, message) => {
  const cases = readCases(report(runner), ["/project"])
  const names = {}
  for (const { name, status, whole } of cases) {
    const key = whole ? "whole" : status
    names[key] = [...(names[key] ?? []), name]
  }
  expect(names).toEqual(expected)
  expect(cases.map((each) => each.message)).toContainEqual(expect.stringMatching(message))
  expect(JSON.stringify(cases)).not.toMatch(/node_modules|node:internal|\/usr\/|\/project|org\.junit|\d ?ms\b/)
})

it.each(runners)("reads %s the same in another folder, with colours, CRLF and a script around it", (runner) => {
  const lines = report(runner).replaceAll("/project", "/a/copy").split("\n")
  const output = ["> calc@1.0.0 test", ...lines.map((line) => `\x1b[31m${line}\x1b[0m`)].join("\r\n")
  expect(readCases(output, ["/a/copy"])).toEqual(readCases(report(runner), ["/project"]))
})

it("reads plain TAP, and numbers tests of the same name", () => {
  const tap = "1..4\nok 1 adds\nnot ok 2 adds\n# got 3\nnot ok 3 later # TODO\nok 4\n"
  expect(readCases(tap)).toEqual([
    { name: "adds", status: "passed", message: "" },
    { name: "adds (2)", status: "failed", message: "got 3" },
    { name: "later", status: "skipped", message: "" },
    { name: "test 4", status: "passed", message: "" },
  ])
})

it("gives distinct names and short messages for any mix of the runners' lines", () => {
  const lines = runners.flatMap(([runner]) => report(runner).split("\n"))
  const line = FastCheck.oneof({ weight: 9, arbitrary: FastCheck.constantFrom(...lines) }, FastCheck.string())
  const property = FastCheck.property(FastCheck.array(line, { maxLength: 300, size: "max" }), (mix) => {
    const cases = readCases(mix.join("\n"))
    expect(new Set(cases.map(({ name }) => name)).size).toBe(cases.length)
    expect(cases.filter(({ message }) => message.length > 3000)).toEqual([])
  })
  FastCheck.assert(property, { seed: 1, numRuns: 100 })
})
