import { relative } from "node:path"

const SANDBOX_ADVICE = "On Linux the sandbox is bubblewrap. `npm start -- status` says how to get it working."

/** A reporter that ends the run with the tests that `needs` left out, by what they need. */
export const leftOut = {
  onTestRunEnd: (modules) => {
    /** For each need, how many tests of each file have it. */
    const counts = {}
    for (const module of modules) {
      const file = relative(process.cwd(), module.moduleId)
      for (const test of module.children.allTests("skipped")) {
        const need = test.meta().needs?.join(", ")
        if (need) counts[need] = { ...counts[need], [file]: (counts[need]?.[file] ?? 0) + 1 }
      }
    }
    const lines = Object.keys(counts)
      .sort()
      .flatMap((need) => [
        `Tests left out, as they need ${need}:`,
        ...Object.keys(counts[need])
          .sort()
          .map((file) => `${String(counts[need][file]).padStart(5)} in ${file}`),
      ])
    if (Object.keys(counts).some((need) => need.includes("sandbox"))) lines.push(SANDBOX_ADVICE)
    // Vitest prints its own summary after this hook.
    if (lines.length > 0) process.once("exit", () => console.log(`${lines.join("\n")}\n`))
  },
}
