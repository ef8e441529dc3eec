// Times each feature through the command line, the UI, ACP and the library, at the usual size and at ten times that,
// and prints a Markdown table. `--only` keeps the rows that match, and `--usual` leaves out the larger size.
// Usage: npm run build && node bench/scale/main.mjs [--runs N] [--only PATTERN] [--usual] [SUITE…]
import { mkdirSync, readdirSync, rmSync } from "node:fs"
import { join } from "node:path"
import { parseArgs } from "node:util"
import { base, letDiskSettle, median, root } from "../support.mjs"
import { suites } from "./suites.mjs"

const { values, positionals } = parseArgs({
  options: {
    runs: { type: "string", default: "3" },
    only: { type: "string", default: "" },
    usual: { type: "boolean" },
  },
  allowPositionals: true,
})

const unknown = positionals.find((name) => !Object.hasOwn(suites, name))
if (unknown) throw new Error(`There is no suite "${unknown}". Choose from: ${Object.keys(suites).join(", ")}.`)

/** The medians of each case, in a project of its own. */
const measureAt = async (setUp, size) => {
  for (const name of readdirSync(base)) rmSync(join(base, name), { recursive: true, maxRetries: 5 })
  mkdirSync(root)
  const cases = Object.entries(await setUp(size))
    .filter(([name]) => new RegExp(values.only).test(name))
    .map(([name, run]) => ({ name, run, samples: [] }))
  await letDiskSettle()
  for (let round = 0; round < Number(values.runs); round++)
    for (const { run, samples } of cases) samples.push(await run())
  return cases.map(({ name, samples }) => {
    const [ms, megabytes] = ["ms", "megabytes"].map((kind) => median(samples.map((sample) => sample[kind])))
    return { name, ms, megabytes }
  })
}

const number = (value) => (value === undefined ? "" : Math.round(value).toLocaleString("en"))
const printRow = (...cells) => console.log(`| ${cells.join(" | ")} |`)

printRow("", "ms", "ms at 10×", "Peak MiB", "Peak MiB at 10×")
printRow("---", "--:", "--:", "--:", "--:")
for (const suite of positionals.length > 0 ? positionals : Object.keys(suites)) {
  const { usual, unit, setUp } = suites[suite]
  const [small, large] = [await measureAt(setUp, usual), values.usual ? [] : await measureAt(setUp, 10 * usual)]
  printRow(`**${number(usual)} and ${number(10 * usual)} ${unit}** (\`${suite}\`)`, "", "", "", "")
  for (const [index, { name, ms, megabytes }] of small.entries())
    printRow(name, ...[ms, large[index]?.ms, megabytes, large[index]?.megabytes].map(number))
}
