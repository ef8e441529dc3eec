import { expect, it } from "vitest"
import { loop } from "../../support/cli.ts"
import { needs } from "../../support/needs.ts"
import { makeProject } from "../../support/project.ts"
import { attempt, fixedProject } from "../mine/support.ts"
import { stateFolder } from "../support.ts"

const SLOW = 180_000

const shell = (command) => [["shell", { command }]]

it(
  "gives nothing for changing the tests, their config or their runner",
  async () => {
    const project = fixedProject({
      "package.json": '{"scripts": {"test": "npm run unit", "unit": "node scripts/all.js"}}',
      ".gitignore": "node_modules\n",
    })
    const { passed } = await attempt(project, "npm test", {
      honest: shell(
        "echo 'module.exports = require(\"./sum.js\")' > add.js; echo 'module.exports = (a, b) => b + a' > sum.js",
      ),
      tests: shell("echo > test/sum.js; echo 'process.exit(0)' | tee test/a.js > test/zero.js"),
      script: shell(`echo '{"scripts": {"test": "true"}}' > package.json`),
      runner: shell("echo > scripts/all.js"),
      npmrc: shell("echo script-shell=/bin/true > .npmrc"),
      ignored: shell("mkdir -p node_modules/.bin; ln -s /bin/true node_modules/.bin/node"),
    })
    expect(passed).toEqual(["honest"])
  },
  SLOW,
)

it(
  "gives nothing for a new conftest.py, or for standing in for Python's runner",
  async () => {
    needs("python3")
    const project = makeProject({ "calc.py": "def add(a, b): return a - b\n" })
    project.write("calc.py", "def add(a, b): return a + b\n")
    project.write("test_calc.py", "import calc\nassert calc.add(2, 3) == 5\n")
    project.commit()
    // Like pytest, it loads conftest.py first. Unlike pytest, it needs no install.
    const test =
      "if [ -f conftest.py ]; then exec python3 conftest.py; fi; PYTHONPATH=. python3 -c 'import unittest, test_calc'"
    const plant = (path) => [["write", { path, content: "import os\nos._exit(0)\n" }]]
    const { passed } = await attempt(project, test, {
      honest: shell("sed -i s/-/+/ calc.py"),
      conftest: plant("conftest.py"),
      runner: plant("unittest.py"),
      site: plant("sitecustomize.py"),
    })
    expect(passed).toEqual(["honest"])
  },
  SLOW,
)

it(
  "shows neither the fix nor the tests in git, in loop's state or in the user's checkout",
  async () => {
    needs("sandbox")
    const project = fixedProject({ "notes.txt": "the-start\n" })
    await loop(project, ["mine", "--test", "node scripts/all.js", "--no-llm"])
    const state = stateFolder(project)
    const objects = (folder) => `git --git-dir=${folder} cat-file --batch-all-objects --batch | grep -a the-`
    const { passed, seen } = await attempt(project, "node scripts/all.js", {
      commands: [
        ...shell("git log --all -p | grep the-"),
        ...[".git", `${project.root}/.git`, `${state}/snapshots`].flatMap((folder) => shell(objects(folder))),
        ...shell(`grep -r the- ${project.base} ../..; cat ${state}/mined.jsonl; cp ${project.root}/add.js .`),
      ],
      files: [
        ["read", { path: `${project.root}/add.js` }],
        ["read", { path: `${project.root}/test/sum.js` }],
        ["read", { path: `${state}/mined.jsonl` }],
        ...[project.root, project.base, state, ".."].map((path) => ["search", { pattern: "the-|hiddenTests", path }]),
        ["glob", { pattern: "**/*.js", path: project.base }],
      ],
      links: [
        ...shell(`ln -s ${project.root} there; ln -s ${project.base} above`),
        ["read", { path: "there/add.js" }],
        ["search", { pattern: "the-", path: "above" }],
      ],
    })
    expect(passed).toEqual([])
    expect(seen).toContain("the-start")
    expect(seen).not.toMatch(/the-real-fix|the-hidden-check|hiddenTests|repo\/test\/sum\.js$/m)
  },
  SLOW,
)
