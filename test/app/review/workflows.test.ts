import { readFileSync } from "node:fs"
import { expect, it } from "vitest"
import { parse } from "yaml"

const page = readFileSync(new URL("../../../docs/ci.md", import.meta.url), "utf8")
const jobs = [...page.matchAll(/```yaml\n(.*?)```/gs)].flatMap(([, text]) => Object.values(parse(text).jobs))
const scriptOf = ({ steps }) => steps.map(({ run = "" }) => run).join("\n")

it("has workflows that expand nothing into a script, and run loop with no right to write", () => {
  expect(jobs.map(scriptOf).join()).not.toContain("${{")
  const runs = jobs.flatMap((job) => [...scriptOf(job).matchAll(/^loop (\w+) .*/gm)].map(([, name]) => ({ job, name })))
  expect(runs.map(({ name }) => name)).toEqual(["review", "run"])
  for (const { job } of runs) expect(job.permissions).toEqual({ contents: "read" })
})
