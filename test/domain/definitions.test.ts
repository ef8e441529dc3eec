import * as FastCheck from "effect/FastCheck"
import { expect, test } from "vitest"
import { findDefinitions, languageOf } from "../../src/domain/definitions.ts"

const outline = (path, text) =>
  findDefinitions(text, languageOf(path)).map(
    ({ owner, name, start, body, end }) => `${owner ? `${owner}.` : ""}${name} ${start} ${body} ${end}`,
  )

test("Python: decorators, long signatures and strings that leave the indentation", () => {
  const text = `import os

LIMIT = 3

class Cart:
    @property
    def total(
        self,
    ) -> int:
        """Sums.
def not_one():
"""
        def inner(): pass
        return 1

async def load(): return 2
`
  expect(outline("a.py", text)).toEqual(["LIMIT 2 3 3", "Cart 4 5 14", "Cart.total 5 9 14", "load 15 16 16"])
  expect(outline("A.PY", text.replaceAll("\n", "\r\n"))).toEqual(outline("a.py", text))
})

test("JavaScript: functions in every form, and no call taken for a method", () => {
  const text = `const fs = require("fs")
/**
 * Adds.
 */
export const add = (a, b) => a + b
export default class Box {
  static async open(path) {
    if (path) {
      use(path)
    }
  }
}
exports.half = function (n) {
  return \`
function no() {}\`
}
run(1)
`
  expect(outline("a.ts", text)).toEqual(["add 1 5 5", "Box 5 6 12", "Box.open 6 7 11", "half 12 13 16"])
})

test("Go, Rust and Java: methods have their owners", () => {
  expect(
    outline("a.go", "const (\n\tA = 1\n)\n\n// Len counts.\nfunc (s *Set[T]) Len() int {\n\treturn 1\n}\n"),
  ).toEqual(["A 0 1 3", "Set.Len 4 6 8"])
  expect(outline("a.rs", "impl<T> Show for Set<T> {\n    #[inline]\n    pub fn len(&self) {\n    }\n}\n")).toEqual([
    "Set 0 1 5",
    "Set.len 1 3 4",
  ])
  expect(
    outline("A.java", "public class A {\n  int n = f(1);\n  public List<B> all() {\n    return g();\n  }\n}"),
  ).toEqual(["A 0 1 6", "A.all 2 3 5"])
})

test("any text gives ranges that are in order and inside it", () => {
  const line = FastCheck.constantFrom(
    "def a():",
    "  def b():",
    "class C:",
    '"""',
    "`",
    "}",
    "function f() {",
    "",
    "# x",
  )
  FastCheck.assert(
    FastCheck.property(FastCheck.array(line), FastCheck.constantFrom("python", "javascript"), (lines, language) => {
      for (const { start, header, body, end } of findDefinitions(lines.join("\n"), language))
        expect(start <= header && header < body && body <= end && end <= lines.length).toBe(true)
    }),
    { seed: 1, numRuns: 300 },
  )
})
