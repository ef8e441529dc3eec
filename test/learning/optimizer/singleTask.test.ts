import { expect, it } from "vitest"
import { makeSingleTaskCheck } from "../../../src/learning/optimizer/singleTask.ts"

const bodies = {
  unzip: "return tee(seq)",
  count: "return len(seq)",
  groupby: "return count(seq)",
  nth: "return groupby(n, count(seq))",
}
const { noteRun, isAboutOneTask } = makeSingleTaskCheck(
  [
    ...Object.entries(bodies).map(([name, body]) => ({
      group: name,
      text: `Implement \`${name}\` in toolz/itertoolz.py.`,
      solution: `File CHANGES.md\n+A line.\nFile toolz/itertoolz.py\n@@ -1 +1 @@ def ${name}(seq):\n+    ${body}`,
    })),
    { group: "ci", text: "Get `pytest` to run in ci.yml." },
  ],
  { withSolutions: true },
)
noteRun("nth", "Actions:\n- shell `pytest` FAILED")

// The first four are from a 3B model.
it.each([
  "Implement `unzip` by using `tee` and `zip` to correctly handle the input sequence.",
  "For `count`, check if the input is a sequence with a `__len__` method; if so, return its length.",
  "Always check the type of the 'key' argument in the 'groupby' function to ensure it is callable.",
  "Always check the type of the input sequence before using its length, as in the count function example.",
  "When implementing nth, index the sequence.",
  'Have "nth" skip items.',
  "Pin Python in ci.yml.",
])("takes this for one task's answer: %s", (lesson) => expect(isAboutOneTask(lesson)).toBe(true))

it.each([
  "When implementing a new function, follow the naming conventions of the same module.",
  "Don't count on the input's length: it may be an iterator.",
  "Give each change to toolz/itertoolz.py a line in CHANGES.md.",
  "Run `pytest` on one file first.",
])("keeps this: %s", (lesson) => expect(isAboutOneTask(lesson)).toBe(false))
