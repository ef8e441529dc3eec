import { relative } from "node:path"

const explained = { sandbox: "a sandbox (on Linux, bubblewrap; `loop status` says what is missing)" }

/** A reporter that ends the run with the tests that `needs` left out, by what they need. */
export const leftOut = {
  onTestRunEnd: (modules) => {
    /** For each need, how many tests of each file have it. */
    const counts = {}
    for (const module of modules) {
      const file = relative(process.cwd(), module.moduleId)
      for (const test of module.children.allTests("skipped")) {
        const need = test.meta().needs?.map((name) => explained[name] ?? name)
        if (!need) continue
        const key = need.join(" and ")
        counts[key] = { ...counts[key], [file]: (counts[key]?.[file] ?? 0) + 1 }
      }
    }
    const lines = Object.keys(counts)
      .sort()
      .flatMap((need) => [
        `Left out, for want of ${need}:`,
        ...Object.keys(counts[need])
          .sort()
          .map((file) => `${String(counts[need][file]).padStart(5)} in ${file}`),
      ])
    // Vitest prints its own summary after this hook.
    if (lines.length > 0) process.once("exit", () => console.log(`${lines.join("\n")}\n`))
  },
}
