import { expect, it } from "vitest"
import { countWords, findRemovals } from "../../../src/learning/mine/stub.ts"

const stubbed = (path, text, name, elsewhere = "") =>
  findRemovals(path, text, countWords(`${text} ${elsewhere}`))
    .find(({ fullName }) => fullName === name)
    ?.stubbed()

it.each([
  [
    "a.py",
    "Cart.total",
    'class Cart:\n    @property\n    def total(\n        self,\n    ) -> int:\n        """The sum.\n\n        In cents."""\n',
    "        return sum(self.prices)\n",
    '        raise NotImplementedError("not implemented")\n',
    "\n    def other(self):\n        return 1\n",
  ],
  [
    "a.ts",
    "split",
    "/** Splits. */\nexport function split(options: {\n  text: string\n}): {\n  head: string\n} {\n",
    "  if (!options.text) {\n    return { head: '' }\n  }\n  return { head: options.text[0] }\n",
    '  throw new Error("not implemented");\n',
    "}\n",
  ],
  [
    "a.go",
    "Cart.Total",
    "package a\n\nfunc (c *Cart) Total() int {\n",
    "\treturn 1\n",
    '\tpanic("not implemented")\n',
    "}\n",
  ],
  [
    "a.rs",
    "Cart.total",
    "impl Cart {\n    pub fn total<T>(&self) -> u8\n    where\n        T: Copy,\n    {\n",
    "        1\n",
    "        unimplemented!()\n",
    "    }\n}\n",
  ],
  [
    "A.java",
    "A.total",
    "class A {\n  int total(int a,\n      int b) {\n",
    "    return a + b;\n",
    '    throw new UnsupportedOperationException("not implemented");\n',
    "  }\n}\n",
  ],
])("keeps the signature and docs in %s, also with CRLF", (path, name, head, body, stub, tail) => {
  for (const eol of ["\n", "\r\n"])
    expect(stubbed(path, (head + body + tail).replaceAll("\n", eol), name)).toBe(
      (head + stub + tail).replaceAll("\n", eol),
    )
})

it("takes along the private helpers that nothing else uses, and the imports that Go would refuse", () => {
  const helpers =
    "func trim(s string) string {\n\treturn strings.TrimSpace(s)\n}\n\nfunc shared() {\n\tfmt.Println()\n}\n"
  const text = `package a\n\nimport (\n\t"fmt"\n\t"strings"\n)\n\nfunc Clean(s string) string {\n\tshared()\n\treturn trim(s)\n}\n\n${helpers}`
  expect(stubbed("a.go", text, "Clean", "shared")).toBe(
    'package a\n\nimport (\n\t"fmt"\n)\n\nfunc Clean(s string) string {\n\tpanic("not implemented")\n}\n\nfunc shared() {\n\tfmt.Println()\n}\n',
  )
})

it("leaves alone what has no body to take", () => {
  const text = 'def a(): return 1\n\ndef b():\n    """Docs."""\n\ndef c():\n    ...\n'
  expect(findRemovals("a.py", text, countWords(text))).toEqual([])
})
