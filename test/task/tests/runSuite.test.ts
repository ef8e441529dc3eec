import { utimesSync } from "node:fs"
import { expect, it } from "@effect/vitest"
import { Shell } from "../../../src/host/shell/Shell.ts"
import { runSuite } from "../../../src/task/tests/runSuite.ts"
import { withProject } from "../../support/layers.ts"

const run = (command, options) => runSuite({ command, directory: "" }, options)

it.live("shows the tests the same variables and arguments as a plain run", () =>
  withProject({ "show.cjs": "console.log(process.argv, process.execArgv, process.env)" }, function* () {
    const plain = yield* (yield* Shell).run("node show.cjs", { mode: "tests", timeoutSeconds: 60 })
    expect(yield* run("node show.cjs")).toEqual({ ...plain, command: "node show.cjs", cases: [] })
  }),
)

it.live("finds a failure in the part of a long output that is cut, and masks its secrets", () =>
  withProject({ ".gitignore": ".env", ".env": "SHOP_TOKEN=tok_81Jq0ZxW7pLm44" }, function* () {
    const { output, cases } = yield* run(
      'echo 1..1; seq 9000; echo not ok 1 pays; echo "# $(cat .env)"; seq 9000; false',
    )
    expect(output).not.toContain("pays")
    expect(cases).toEqual([{ name: "pays", status: "failed", message: "SHOP_TOKEN=[masked secret]" }])
  }),
)

it.live("reads the JUnit XML that this run wrote, and no older report", () => {
  const xml = (name) =>
    `<testsuite>\n<testcase classname="Calc" name="${name}"><error message="no"/></testcase></testsuite>\n`
  const files = {
    "target/TEST-Gone.xml": xml("gone"),
    report: xml("sum"),
    mvnw: "cp report target/TEST-Calc.xml; exit 1",
  }
  return withProject(files, function* (project) {
    utimesSync(project.path("target/TEST-Gone.xml"), 1, 1)
    expect((yield* run("sh mvnw")).cases).toEqual([{ name: "Calc > sum", status: "failed", message: "no" }])
  })
})

it.live("counts a timeout as a failure of its own, beside those before it", () =>
  withProject({}, function* () {
    const { cases } = yield* run("echo 1..2; echo not ok 1 first; sleep 600", { timeoutSeconds: 1 })
    expect(cases.map(({ name }) => name)).toEqual(["first", "the test command"])
  }),
)
