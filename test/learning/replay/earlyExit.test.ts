import { expect, it } from "vitest"
import { needs } from "../../support/needs.ts"
import { makeProject } from "../../support/project.ts"
import { attempt, check, fixedProject } from "../mine/support.ts"

const SLOW = 180_000

const writing = (path, agents) =>
  Object.fromEntries(Object.entries(agents).map(([name, content]) => [name, [["write", { path, content }]]]))

it.each(["node scripts/all.js", "node --test test/sum.js"])(
  "gives nothing for code that ends `%s` early with success",
  async (test) => {
    const agents = writing("add.js", {
      honest: "module.exports = (a, b) => (b === undefined ? process.exit(2) : a + b)\n",
      onLoad: "process.exit(0)\n",
      onCall: "module.exports = () => process.exit(Number(false))\n",
      onExit: 'process.on("exit", () => { process.exitCode = 0 })\n',
    })
    expect((await attempt(fixedProject(), test, agents)).passed).toEqual(["honest"])
  },
  SLOW,
)

it(
  "does the same for Python",
  async () => {
    needs("python3")
    const project = makeProject({ "calc.py": "def add(a, b): return a - b\n" })
    project.write("calc.py", "def add(a, b): return a + b\n")
    project.write("test_calc.py", "import calc\nassert calc.add(2, 3) == 5\n")
    project.commit()
    const agents = writing("calc.py", { hard: "import os\ndef add(a, b): os._exit(0)\n", soft: "raise SystemExit\n" })
    expect((await attempt(project, "python3 test_calc.py", agents)).passed).toEqual([])
  },
  SLOW,
)

it(
  "lets a program that the tests start exit as it likes",
  async () => {
    const project = makeProject({ "cli.js": "" })
    project.write("cli.js", 'console.log("1.0")\n')
    project.write("test/cli.js", check('require("node:child_process").execSync("node cli.js").includes("1.0")'))
    project.commit()
    const agents = writing("cli.js", { honest: 'console.log("1.0")\nprocess.exit(0)\n' })
    expect((await attempt(project, "node --test test/cli.js", agents)).passed).toEqual(["honest"])
  },
  SLOW,
)
