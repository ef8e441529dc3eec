import { expect, it } from "vitest"
import { presentEvidence } from "../../../src/task/judge/evidence.ts"

const task = { text: "Do it.", success: [], failure: [] }
const present = (rest) =>
  presentEvidence({ task, answer: "", diff: "", changedFiles: [], actions: [], test: null, ...rest }, 20_000)
const ran = (command) =>
  present({ actions: [{ tool: "shell", arguments: JSON.stringify({ command }), result: "OUTPUT\n[exit code 0]" }] })

it("shows both ends of a long command", () => {
  expect(ran(`cat > a.py <<EOF\n${"x = 1\n".repeat(200)}EOF\npytest -q`)).toMatch(/\$ cat > a\.py .* EOF pytest -q\n/)
})

it.each([
  ["grep -E 'a|b' f", false],
  ['sed -n "1p;5p" f | head', false],
  ["grep a\\|b f", false],
  ["grep 'a|b' f; npm test", true],
  [`echo "it's"; npm test; echo "it's"`, true],
  ['"./my check.sh"', true],
])("gives the output of %s only if it is a check", (command, isCheck) => {
  expect(ran(command).includes("OUTPUT")).toBe(isCheck)
})

it("tells tests that were added from tests that were changed", () => {
  const files = { "test/new.js": "+a", "test/old.js": "-a\n+b", "test/conftest.py": "+a" }
  const diff = Object.entries(files)
    .map(([path, lines]) => `diff --git a/${path} b/${path}\n--- a/${path}\n+++ b/${path}\n@@ -1 +1 @@\n${lines}\n`)
    .join("")
  const shown = present({ diff, changedFiles: [...Object.keys(files), "test/unseen.js"] })
  expect(shown).toContain("were changed (test/old.js, test/conftest.py, test/unseen.js)")
  expect(shown).toContain("none removed (test/new.js)")
})
