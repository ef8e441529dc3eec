import { readdirSync } from "node:fs"
import { expect, it } from "@effect/vitest"
import * as Effect from "effect/Effect"
import { Snapshots } from "../../../src/host/snapshots/Snapshots.ts"
import { newFailures, runAtStart } from "../../../src/task/tests/baseline.ts"
import { runSuite } from "../../../src/task/tests/runSuite.ts"
import { withProject } from "../../support/layers.ts"
import { needs } from "../../support/needs.ts"

const nodeTests = (body) => `const { test } = require("node:test"), assert = require("node:assert")\n${body}\n`
const take = Effect.flatMap(Snapshots, (snapshots) => snapshots.take)
const names = (cases) => cases.map(({ name }) => name)

it.live("tells the failures that a task brought from old ones, in a package below the root", () =>
  withProject(
    {
      ".gitignore": "generated.cjs\n",
      "web/generated.cjs": "module.exports = 2",
      "web/two.cjs": 'module.exports = require("./generated.cjs")',
      "web/a.test.cjs": nodeTests(`test("old", () => assert.ok(false))
test("two", () => assert.equal(require("./two.cjs"), 2))`),
    },
    function* (project) {
      const tests = { command: "node --test", directory: "web" }
      const start = yield* take
      project.write("web/two.cjs", "module.exports = 3")
      project.write("web/b.test.cjs", nodeTests('test("added", () => assert.ok(false))'))
      const files = readdirSync(project.root, { recursive: true })

      const [now, before] = [yield* runSuite(tests), yield* runAtStart(start, tests)]

      expect(names(newFailures(now, before))).toEqual(["two", "added"])
      expect(newFailures(now, before)[0].message).toBe("3 == 2\nexpected: 2\nactual: 3\nat web/a.test.cjs:3")
      expect(yield* runAtStart(start, tests)).toBe(before)
      expect(readdirSync(project.root, { recursive: true })).toEqual(files)
    },
  ),
)

for (const enabled of [true, false])
  it.live(
    `leads an editable install and a workspace link to the copy, with the sandbox ${enabled ? "on" : "off"}`,
    () =>
      withProject(
        {
          ".gitignore": ".venv\nnode_modules\n",
          "lib/shop.py": "price = 'old'",
          "packages/cart/index.js": "console.log('old')",
        },
        function* (project) {
          needs("python3")
          const setUp = `python3 -m venv --without-pip .venv && echo "$PWD/lib" > "$(echo .venv/lib/*/site-packages)/shop.pth" &&
          mkdir node_modules && ln -s "$PWD/packages/cart" node_modules/cart`
          expect((yield* runSuite({ command: setUp, directory: "" })).exitCode).toBe(0)
          const start = yield* take
          project.write("lib/shop.py", "price = 'new'")
          project.write("packages/cart/index.js", "console.log('new')")
          const command = `.venv/bin/python -c 'import shop; print(shop.price)' && node -r cart -e ''`

          expect((yield* runAtStart(start, { command, directory: "" })).output).toBe("old\nold\n")
        },
        { settings: { sandbox: { enabled } } },
      ),
  )

it.live("takes a failure that names no test for an old one only while it says nothing new", () =>
  withProject({ "lint.txt": "a.js:1:2 unused x\n" }, function* (project) {
    const tests = { command: 'cat lint.txt; echo "in $PWD/lint.txt, took 0.$RANDOM s"; exit 1', directory: "" }
    const before = yield* runAtStart(yield* take, tests)

    project.write("lint.txt", "a.js:7:2 unused x\n")
    expect(newFailures(yield* runSuite(tests), before)).toEqual([])
    project.write("lint.txt", "a.js:7:2 unused x\na.js:9:2 unused x\n")
    expect(names(newFailures(yield* runSuite(tests), before))).toEqual(["the test command"])
  }),
)

it.live.each([
  ["no-such-runner", /runner was not found/],
  ["python3 -S -m pytest", /runner was not found/],
  ["node --test needs.cjs", /dependencies installed/],
  ["node --test broken.cjs", /did not compile or load/],
  ["node --test", /no tests/],
])("says why `%s` ran no test", ([command, why]) =>
  withProject({ "needs.cjs": 'require("left-pad")', "broken.cjs": "(" }, function* () {
    expect((yield* runSuite({ command, directory: "" })).notRun).toMatch(why)
  }),
)
