import type { Task } from "../../domain/Task.ts"

/** The sample project's house rules. Only its test knows them, as is often so. */
export const rules = {
  exported: {
    complaint: "is not exported from index.cjs",
    lesson: "Export every new helper from index.cjs.",
  },
  logged: {
    complaint: "has no line in CHANGELOG.md",
    lesson: "Give every new helper a line in CHANGELOG.md.",
  },
  documented: {
    complaint: "has no doc comment",
    lesson: "Start every helper's file with a doc comment.",
  },
}
export type Rule = keyof typeof rules

const check = `const fs = require("node:fs")
const index = require("./index.cjs")
const read = (path) => fs.readFileSync(path, "utf8")
const fail = (file, why) => {
  console.log(file, why)
  process.exitCode = 1
}
for (const file of fs.readdirSync("helpers")) {
  const name = file.replace(".cjs", "")
  if (Number.isNaN(require("./helpers/" + file)(4))) fail(file, "gives no number")
  if (!index[name]) fail(file, "${rules.exported.complaint}")
  if (!read("CHANGELOG.md").includes("Add " + name + ".")) fail(file, "${rules.logged.complaint}")
  if (!read("helpers/" + file).startsWith("/**")) fail(file, "${rules.documented.complaint}")
}
`

export const sampleFiles = {
  "check.cjs": check,
  "index.cjs": '// Helpers\nexports.same = require("./helpers/same.cjs")\n',
  "helpers/same.cjs": "/** Returns n. */\nmodule.exports = (n) => n\n",
  "CHANGELOG.md": "# Changes\n- Add same.\n",
}

const operations = [
  ["times", "*"],
  ["plus", "+"],
  ["minus", "-"],
] as const

/** The project's endless backlog: no two numbers give the same task. */
export const sampleTask = (number: number): Task => {
  const [word, sign] = operations[number % operations.length] ?? operations[0]
  const operand = 2 + Math.floor(number / operations.length)
  const text = `Add a helper ${word}${operand}(n) that returns n ${sign} ${operand}.`
  return { text, success: [], failure: [], testCommand: "node check.cjs" }
}
