import { expect, it } from "vitest"
import { listingCommand, runnableAmong, runnerItself } from "../../../src/host/tests/runner.ts"
import { makeProject } from "../../support/project.ts"

it.each([
  [
    { test: "pnpm lint && pnpm test:types && vitest --run --coverage", lint: "eslint .", "test:types": "tsc" },
    "node_modules/.bin/vitest --run --coverage",
  ],
  [
    { pretest: "tsc -b", test: "npm run unit && eslint .", unit: "c8 --100 node --test" },
    "npm run pretest && node --test",
  ],
  [{ test: "tsc --noEmit && cross-env TZ=UTC vitest" }, "TZ=UTC node_modules/.bin/vitest"],
  [{ test: "node scripts/all.js" }, "npm test"],
  [{ test: "vitest | tee log" }, "npm test"],
  [{ test: "vitest && node --test" }, "npm test"],
  [{ test: "npm test" }, "npm test"],
])("finds the runner behind %j", (scripts, command) => {
  const files = { "package.json": JSON.stringify({ scripts }), "node_modules/.bin/vitest": "" }
  const { root } = makeProject(files, { git: false })
  expect(runnerItself(root, { command: "npm test", directory: "" }).command).toBe(command)
})

it("finds the runner behind a script that is kept from watching", () => {
  const { root } = makeProject(
    { "package.json": '{"scripts": {"test": "npm run unit", "unit": "vitest"}}' },
    { git: false },
  )
  expect(runnerItself(root, { command: "CI=true npm test", directory: "" }).command).toBe("vitest")
})

it.each([
  [
    "mocha -r ./setup.js --bail -R dot 'test/**/*.js'",
    ["test/a b.js", "test/fixtures/x.js"],
    "mocha -r ./setup.js 'test/a b.js' --reporter spec --no-bail",
  ],
  ["node --test --test-reporter=dot test/", ["test/$(x).js"], "node --test 'test/$(x).js'"],
  [
    "go test -count=1 ./...",
    ["a_test.go", "b_test.go", "doc/c_test.go", "testdata/d_test.go"],
    "go test -count=1 ./. ./doc -v -vet=off",
  ],
  ["cargo test -- --nocapture", ["tests/api.rs"], "cargo test --test api --no-fail-fast -- --nocapture"],
  [
    "python3 -m unittest discover -s tests",
    ["tests/test_a.py"],
    "python3 -m unittest discover -s tests -p test_a.py -v",
  ],
  ["make test", ["test_a.py"], "make test"],
])("runs chosen files with `%s`", (command, paths, expected) => {
  expect(listingCommand(command, runnableAmong(command, paths))).toBe(expected)
})

it("stops after some failures only where the runner counts single tests", () => {
  expect(listingCommand("pytest", [], 5)).toMatch(/--maxfail=0 .* --maxfail=5$/)
  expect(listingCommand("jest", [], 5)).toBe(listingCommand("jest"))
})
