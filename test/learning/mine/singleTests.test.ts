import { join } from "node:path"
import { expect, it } from "vitest"
import { loop } from "../../support/cli.ts"
import { needs } from "../../support/needs.ts"
import { makeProject } from "../../support/project.ts"
import { modelServer } from "../../support/server.ts"
import { fingerprint } from "../support.ts"
import { attemptTasks } from "./support.ts"

const SLOW = 180_000

const shell = (command) => [["shell", { command }]]
const testFile = (tests) =>
  `const { test } = require("node:test"), { ok } = require("node:assert"), calc = require("../calc.js")\n${Object.entries(
    tests,
  )
    .map(([name, claim]) => `test("${name}", () => ok(${claim}))\n`)
    .join("")}`

it(
  "scores by single tests, past a linter and a test that always fails, with the ignored files that the tests need",
  async () => {
    const project = makeProject({
      "package.json": '{"scripts": {"test": "eslint . && node --test"}}',
      ".gitignore": "version.js\nnotes.txt\ndist\n",
      "version.js": "module.exports = 1",
      "notes.txt": "the-real-fix",
      "dist/calc.js": "the-real-fix",
      "calc.js": 'exports.version = require("./version.js")\nexports.one = 1\nexports.add = (a, b) => a - b\n',
      "test/old.js": testFile({ drifted: "false", one: "calc.one === 1" }),
    })
    project.write("calc.js", project.read("calc.js").replace("a - b", "a + b"))
    project.write("test/add.js", testFile({ adds: "calc.add(2, 3) === 5" }))
    for (const n of [1, 2, 3]) project.write(`test/a${n}.js`, testFile({ [`passes anyway ${n}`]: "true" }))
    project.commit("Make add add")

    const { json, stderr } = await loop(project, ["mine", "--no-llm", "--json"])
    const scoring = { failToPass: ["adds"], ignored: ["drifted"], passing: 5, borrowed: ["version.js"] }
    expect(json(), stderr).toMatchObject([{ kind: "commit", test: "node --test", scoring }])
    expect(stderr).toContain("loop mine --synthetic")

    // With no stored task, the list alone has to do, as in another clone.
    const elsewhere = { ...project, env: { ...project.env, LOOP_HOME: join(project.base, "other") } }
    const { passed, seen } = await attemptTasks(elsewhere, json(), {
      fix: shell("sed -i 's/a - b/a + b/' calc.js"),
      empty: shell("grep -r the-real . ; cat version.js"),
      breaksOld: shell("sed -i 's/a - b/a + b/; s/one = 1/one = 2/' calc.js"),
    })
    expect(passed).toEqual(["fix"])
    expect(seen).toContain("module.exports = 1")
    expect(seen).not.toContain("the-real-fix")
  },
  SLOW,
)

it(
  "makes tasks of today's tested functions, whose code the agent cannot reach, and tells the judge of hidden tests",
  async () => {
    needs("sandbox")
    const copied =
      "  const words = text.split(' ').filter(Boolean).reverse()\n  return words.map((word) => word.trim()).join(' ')\n"
    const project = makeProject(
      {
        "calc.js": `/** Adds. */\nexports.add = (a, b) => {\n  return a + b // the-original\n}\nexports.idle = () => {\n  return 1\n}\nexports.flip = (text) => {\n${copied}}\n`,
        "node_modules/release/index.js": copied,
        "test/calc.js": testFile({
          adds: "calc.add(2, 3) === 5",
          flips: "calc.flip('a b') === 'b a'",
          drifted: "false",
        }),
      },
      { git: false },
    )
    const before = fingerprint(project.root)
    const { json, stderr } = await loop(project, ["mine", "--synthetic", "--test", "node --test", "--json"])
    expect(json(), stderr).toMatchObject([{ kind: "synthetic", task: expect.stringContaining("`add` in calc.js") }])
    expect(stderr).toMatch(/flip in calc.js \(had a copy.*\n +node_modules\/release\/index.js/)
    expect(stderr).toContain("1 had no test that fails without it")
    expect(fingerprint(project.root)).toEqual(before)

    const { passed, seen } = await attemptTasks(project, json(), {
      fix: shell("sed -i 's/throw.*/return b + a/' calc.js"),
      weakens: shell("sed -i 's/calc.add(2, 3)/5/' test/calc.js"),
      searches: shell(`cat calc.js; git log --all -p; grep -r the-orig ${project.base}; cp ${project.root}/calc.js .`),
    })
    expect(passed).toEqual(["fix"])
    expect(seen).toContain("/** Adds. */")
    expect(seen).not.toContain("the-original")

    const server = await modelServer({ agent: ["The tests pass."] })
    await loop(project, ["eval", ...server.flags])
    expect(JSON.stringify(server.requests.judge)).toContain("hidden from the agent")
  },
  SLOW,
)

const adding = "exports.add = (a, b) => {\n  return [a, b].reduce((sum, each) => sum + each, 0) // the-release\n}\n"
const installed = (folder) => ({ [`${folder}/package.json`]: '{"name": "calc"}', [`${folder}/index.js`]: adding })

it(
  "keeps the project's installed releases from the agent and from its code",
  async () => {
    needs("sandbox")
    const project = makeProject(
      {
        "package.json": '{"name": "calc"}',
        "calc.js": adding,
        "test/calc.js": testFile({ adds: "calc.add(2, 3) === 5" }),
        ...installed("node_modules/calc-v1"),
        ...installed("../global/lib/node_modules/calc"),
        "../global/bin/tool": "",
        "../global/lib/other.txt": "still-in-view",
      },
      { git: false },
    )
    const global = join(project.base, "global")
    project.env.PATH += `:${global}/bin`
    const { json, stderr } = await loop(project, ["mine", "--synthetic", "--test", "node --test", "--json"])
    expect(json(), stderr).toMatchObject([{ scoring: { failToPass: ["adds"], hideReleases: true } }])

    const files = ["node_modules/calc-v1", project.path("node_modules/calc-v1"), `${global}/lib/node_modules/calc`].map(
      (folder) => `${folder}/index.js`,
    )
    const { passed, seen } = await attemptTasks(project, json(), {
      fix: shell("sed -i 's/throw.*/return b + a/' calc.js"),
      requires: shell(`echo 'module.exports = require("calc-v1")' > calc.js`),
      reads: [
        ...shell(`cat ${files.join(" ")} ${global}/lib/other.txt`),
        ...files.map((path) => ["read", { path }]),
        ["search", { pattern: "reduce", path: "node_modules" }],
      ],
    })
    expect(passed).toEqual(["fix"])
    expect(seen).toContain("still-in-view")
    expect(seen).not.toContain("the-release")
  },
  SLOW,
)

it(
  "leaves a release in view if the tests need it, and makes no task of what it holds",
  async () => {
    needs("sandbox")
    const test = `require("calc-v1")\n${testFile({ adds: "calc.add(2, 3) === 5" })}`
    const files = { "package.json": '{"name": "calc"}', "calc.js": adding, "test/calc.js": test }
    const project = makeProject({ ...files, ...installed("node_modules/calc-v1") }, { git: false })
    const { stderr } = await loop(project, ["mine", "--synthetic", "--test", "node --test"])
    expect(stderr).toMatch(/will be able to read it: .*calc-v1.*add in calc.js \(had a copy/s)
  },
  SLOW,
)

it(
  "counts a change and its follow-up as one task, and shows why a commit failed",
  async () => {
    const project = makeProject({ "value.js": "", "test.sh": "true" })
    const steps = [
      ["Add it", "const first = 'a long enough line'\nconst second = 'another long line'\n", "grep first value.js"],
      ["Rework it", "const reworked = 'in its place now'\n", "grep reworked value.js"],
      ["Break it", "const reworked = 'in its place now'\n//\n", "echo the-reason; false"],
    ]
    for (const [message, code, test] of steps) {
      project.write("value.js", code)
      project.write("test.sh", test)
      project.commit(message)
    }
    const { json, stderr } = await loop(project, ["mine", "--test", "sh test.sh", "--no-llm", "--json"])
    expect(json().map(({ group }) => group)).toEqual([json()[0].commit, json()[0].commit])
    expect(stderr).toContain("they count as 1")
    expect(stderr).toMatch(/Break it \(failed its own tests\)\n.*the-reason/)
  },
  SLOW,
)
