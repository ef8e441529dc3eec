import { execFileSync } from "node:child_process"
import { mkdtempSync, rmSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"

/** Runs the bin once before all tests, for its compiled code. Each test has a new home, and would compile it again. */
export default ({ provide }) => {
  const home = mkdtempSync(join(tmpdir(), "looptest-code-"))
  const bin = process.env.LOOP_TEST_BIN ?? join(import.meta.dirname, "../../dist/loop.cjs")
  const env = { PATH: process.env.PATH, HOME: home, LOOP_HOME: join(home, "loop"), LOOP_PROBE: "off" }
  for (const args of [["run", "Hello"], ["status"]])
    execFileSync(process.execPath, [bin, ...args, "-m", "echo"], { cwd: home, env, stdio: "ignore" })
  provide("codeCache", join(env.LOOP_HOME, "cache/code"))
  return () => rmSync(home, { recursive: true, force: true })
}
