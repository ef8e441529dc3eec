import { execFileSync } from "node:child_process"
import { describe, expect, it } from "vitest"
import { loop } from "../../support/cli.ts"
import { makeProject } from "../../support/project.ts"

describe("shell completions", () => {
  it("complete commands, actions, flags and their choices in bash", async () => {
    const project = makeProject()
    const { stdout: script } = await loop(project, ["--completions", "bash"])
    const complete = (line) => {
      const press = `COMP_WORDS=(${line}); COMP_CWORD=$((\${#COMP_WORDS[@]} - 1)); _loop_bash_completions loop`
      const input = `${script}\n${press}; echo "\${COMPREPLY[*]}"`
      return execFileSync("bash", { input, cwd: project.root, env: project.env, encoding: "utf8" }).trim()
    }
    expect(["loop le", "loop learned ro", "loop run fix --th", "loop run --sandbox o"].map(complete)).toEqual([
      "learned",
      "rollback",
      "--threshold",
      "on off",
    ])
  })

  it.each(["bash", "zsh", "fish"])("offer no flag in %s that loop lacks", async (shell) => {
    const { stdout } = await loop(makeProject(), ["--completions", shell])
    expect(stdout).toContain("max-iterations")
    expect(stdout).not.toMatch(/wizard|log-level/)
  })
})
