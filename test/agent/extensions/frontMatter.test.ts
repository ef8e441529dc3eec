import * as FastCheck from "effect/FastCheck"
import { describe, expect, it } from "vitest"
import { stringify } from "yaml"
import { listField, parseFrontMatter } from "../../../src/config/frontMatter.ts"

describe("front matter", () => {
  it.each([
    ["description: Use when: x", "Use when: x"],
    ["description: [a] [b]", "[a] [b]"],
    ["Description :  fixes #12  ", "fixes #12"],
    ['description: "say \\"hi\\"" # why', 'say "hi"'],
    ["description: 'it''s'", "it's"],
    ["description: >-\n  one\n  two\n\n  three", "one two\nthree"],
    ["description: |\n  one\n  name: two", "one\nname: two"],
    ["description:\n  one\n  two\n# a comment\nmetadata:\n  description: other", "one two"],
    ["  name: x\n  description:indented", "indented"],
  ])("reads %j", (lines, description) => {
    expect(parseFrontMatter(`---\n${lines}\n---\nBody\n---\nMore`)).toMatchObject({
      fields: { description },
      body: "Body\n---\nMore",
    })
  })

  it("reads a file saved on Windows like a clean one", () => {
    expect(parseFrontMatter("\ufeff\r\n--- \r\nArgument_Hint: x\r\n---\r\n\r\na\r\nb\r\n")).toEqual({
      fields: { "argument-hint": "x" },
      body: "a\nb",
    })
  })

  it("takes a file with no front matter, or one that is never closed, as all body", () => {
    expect(parseFrontMatter("# Title\n---\na: b\n---").fields).toEqual({})
    expect(parseFrontMatter("---\na: b\ntext")).toEqual({ fields: {}, body: "---\na: b\ntext" })
  })

  it.each([
    "Read Bash(git add:*)",
    "Read, Bash(git add:*)",
    '[Read, "Bash(git add:*)"]',
    "\n- Read\n- Bash(git add:*)",
  ])("reads the list %j", (value) => {
    expect(listField(parseFrontMatter(`---\ntools: ${value}\n---`).fields.tools)).toEqual(["Read", "Bash(git add:*)"])
  })

  it("reads back what a YAML writer wrote, in each of its styles", () => {
    const word = FastCheck.stringMatching(/^[a-c:#'"\\[\]é-]{1,8}$/)
    const sentence = FastCheck.array(word, { minLength: 1, maxLength: 30 }).map((words) => words.join(" "))
    const style = FastCheck.constantFrom("PLAIN", "QUOTE_SINGLE", "QUOTE_DOUBLE", "BLOCK_FOLDED", "BLOCK_LITERAL")
    FastCheck.assert(
      FastCheck.property(sentence, style, (description, defaultStringType) => {
        const yaml = stringify({ description, name: "x" }, { defaultStringType, defaultKeyType: "PLAIN" })
        expect(parseFrontMatter(`---\n${yaml}---\n`).fields).toEqual({ description, name: "x" })
      }),
      { seed: 1, numRuns: 500 },
    )
  })
})
