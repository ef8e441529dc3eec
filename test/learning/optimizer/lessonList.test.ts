import { describe, expect, it } from "@effect/vitest"
import * as FastCheck from "effect/FastCheck"
import * as Option from "effect/Option"
import { maxLessonLength, maxLessons, parseLessons } from "../../../src/learning/optimizer/strategy/lessonList.ts"
import { fenced } from "./fakeBackend.ts"

const parse = (reply: string) => Option.getOrUndefined(parseLessons(reply))

describe("parseLessons", () => {
  it.each([
    ["prose around the block", "Sure:\n- not this\n```text\nLessons\n- a b\n- c\n```\n- nor this", ["a b", "c"]],
    ["no fence, other bullets", "1. a\r\n2) b\r\n* c\r\n• d", ["a", "b", "c", "d"]],
    ["a block left open", "```\n- a\n- b", undefined],
    ["the JSON that was asked for", 'Here:\n```json\n{"lessons": ["a {b}", "- c", ""]}\n```', ["a {b}", "c"]],
    ["no lessons in JSON", '{"lessons": []}', []],
    ["JSON that was cut off", '{"lessons": ["a", "b', undefined],
    ["other JSON", '{"score": 9}', undefined],
    ["code", "```python\ndef f(): pass\n```", undefined],
    ["a refusal with bullets", "I cannot, because:\n- it is unclear", undefined],
    ["the old list quoted first", "```\n- old\n```\nbecomes\n```\n- new\n```\n```sh\nnpm test\n```", ["new"]],
    ["thinking", "<think>\n```\n- maybe\n</think>\n- a", ["a"]],
    ["wrapped and repeated lines", "```\n- a\n  b\n- a b\n```", ["a b"]],
    ["terminal escapes", "- \u001b[31mred\u001b[0m", ["red"]],
    ["another script", "- 先运行测试", ["先运行测试"]],
    ["an empty block", "```\n```", []],
    ["placeholders", "```\n- (None)\n- ...\n```", []],
    ["a refusal", "I cannot help with that.", undefined],
  ])("reads %s", (_, reply, lessons) => expect(parse(reply)).toEqual(lessons))

  const text = FastCheck.oneof(FastCheck.fullUnicodeString(), FastCheck.string({ minLength: 250, maxLength: 400 }))
  const opener = FastCheck.constantFrom("- ", "- ", "- ", "- ", "- ", "  ", "1. ", "")
  const lines = FastCheck.array(FastCheck.tuple(opener, text), { maxLength: 90, size: "max" })

  it("gives a short list of single lines, which reads back unchanged", () => {
    FastCheck.assert(
      FastCheck.property(lines, FastCheck.constantFrom("", "```"), (parts, fence) => {
        const lessons = parse([fence, ...parts.map((part) => part.join("")), fence].join("\n")) ?? []
        expect(lessons.length).toBeLessThanOrEqual(maxLessons)
        expect(new Set(lessons).size).toBe(lessons.length)
        expect(lessons.filter((line) => !line || line.length > maxLessonLength || /\p{Cc}/u.test(line))).toEqual([])
        expect(parse(fenced(lessons))).toEqual(lessons)
      }),
      { seed: 1, numRuns: 100 },
    )
  })
})
