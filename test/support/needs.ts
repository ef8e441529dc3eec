import { spawnSync } from "node:child_process"
import { beforeEach } from "vitest"
import { getCurrentTest } from "vitest/suite"

const succeeds = (script) => spawnSync("/bin/sh", ["-c", script], { stdio: "ignore" }).status === 0

/** Bubblewrap may be installed and still be barred from making namespaces. */
const sandboxCheck =
  process.platform === "darwin"
    ? "sandbox-exec -p '(version 1)(allow default)' true"
    : "command -v nsenter && bwrap --unshare-user --unshare-net --unshare-pid --ro-bind / / --proc /proc true"

const found = new Map()

/** Whether this machine has a program on its `PATH`, or a working `sandbox`. */
export const has = (name) => {
  if (!found.has(name)) found.set(name, succeeds(name === "sandbox" ? sandboxCheck : `command -v ${name}`))
  return found.get(name)
}

/** CI lists here what it has installed, so that no test is left out unnoticed. */
const required = process.env.TEST_REQUIRE?.split(",") ?? []

/**
 * Leaves tests out where this machine lacks one of these, and `leftOut.ts` reports it. Within a test or its helpers
 * that is the running test. Elsewhere it is all tests of the file or of the `describe` block.
 */
export const needs = (...names) => {
  const test = getCurrentTest()
  if (!test) return beforeEach(() => void needs(...names))
  const missing = names.filter((name) => !has(name))
  const wanted = missing.filter((name) => required.includes(name))
  if (wanted.length > 0) throw new Error(`TEST_REQUIRE lists ${wanted.join(" and ")}, which this machine lacks.`)
  if (missing.length === 0) return
  test.meta.needs = missing
  test.context.skip(`needs ${missing.join(" and ")}`)
}
