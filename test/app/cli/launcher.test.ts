import { spawnSync } from "node:child_process"
import { readdirSync, realpathSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { expect, it } from "vitest"
import { bin } from "../../support/cli.ts"
import { makeProject } from "../../support/project.ts"

/** Preloaded, it says of each script whether V8 took the compiled code that was offered. */
const spy = `const vm = require("node:vm")
vm.Script = class extends vm.Script {
  constructor(source, options) {
    super(source, options)
    console.error(options.filename, this.cachedDataRejected === false ? "reused" : "compiled")
  }
}`

it("starts from the build's compiled code, then from its own, and replaces code that is damaged", () => {
  const project = makeProject({ ".loop/config.yaml": "max_turns: 3\n" })
  writeFileSync(join(project.base, "spy.cjs"), spy)
  const start = () => {
    const args = ["-r", join(project.base, "spy.cjs"), realpathSync(bin), "run", "hello", "-m", "echo"]
    const { status, stderr } = spawnSync(process.execPath, args, { cwd: project.root, env: project.env, input: "" })
    return [status, ...String(stderr).match(/(cli|yaml)\.cjs \w+/g)]
  }
  expect(start()).toEqual([0, "cli.cjs reused", "yaml.cjs reused"])

  const folder = join(project.loopHome, "cache/code")
  for (const name of readdirSync(folder)) writeFileSync(join(folder, name), "damaged")
  expect(start()).toEqual([0, "cli.cjs compiled", "yaml.cjs compiled"])
  expect(start()).toEqual([0, "cli.cjs reused", "yaml.cjs reused"])
})
