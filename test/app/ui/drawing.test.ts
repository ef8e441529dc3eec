import { stripVTControlCharacters } from "node:util"
import * as fc from "effect/FastCheck"
import { beforeAll, describe, expect, it } from "vitest"
import { drawBlocks } from "../../../src/app/ui/blocks.ts"
import { makeCompleter } from "../../../src/app/ui/completion.ts"
import { drawPatch } from "../../../src/app/ui/diff.ts"
import { highlight, loadHighlighter } from "../../../src/app/ui/highlight.ts"
import { droppedImages } from "../../../src/app/ui/images.ts"
import { makeKeyboard } from "../../../src/app/ui/keyboard.ts"
import { drawLive } from "../../../src/app/ui/live.ts"
import { initialState, step } from "../../../src/app/ui/state.ts"
import { visibleWidth } from "../../../src/app/ui/tui.vendor.ts"

const above = { group: "reply", owesBlank: false }
const text = (delta) => ({ type: "text", delta })
const replyEnds = { type: "usage", role: "agent" }

const play = (updates, width = 40) => {
  let state = initialState
  const blocks = updates.flatMap((update) => {
    const [next, finished] = step(state, update)
    state = next
    return finished
  })
  return { state, lines: drawBlocks(blocks, width, above).lines.map(stripVTControlCharacters) }
}

const fragments = [
  "\n",
  "\n\n",
  "```",
  "~~~",
  "| a |",
  "|---|",
  "- ",
  "1. ",
  "    ",
  "\t",
  "**",
  "`",
  "> ",
  "# ",
  "word ",
]
const hostile = ["日本語", "👨‍👩‍👧", "é", "\x1b[2J", "\x1b]0;x\x07", "\r", "\b", "\x9b", "x".repeat(50), "[a](b)"]
const deltas = fc.array(fc.constantFrom(...fragments, ...hostile), { maxLength: 40 })

describe("a streamed reply", () => {
  it("looks the same however it is cut into pieces", () => {
    const same = (parts) => {
      expect(play([...parts.map(text), replyEnds]).lines).toEqual(play([text(parts.join("")), replyEnds]).lines)
    }
    fc.assert(fc.property(deltas, same), { seed: 1, numRuns: 200 })
  })

  it("never overflows the live area or lets a control character through, at any width", () => {
    const fits = (parts, width) => {
      const { state, lines } = play(parts.map(text), width)
      const live = drawLive(state, { width, above, elapsedMs: 0, editor: [] })
      expect(Math.max(...live.map(visibleWidth))).toBeLessThanOrEqual(width)
      expect([...lines, ...live].join("").replaceAll("\x1b[0m", "")).not.toMatch(/\p{Cc}/u)
    }
    fc.assert(fc.property(deltas, fc.integer({ min: 10, max: 60 }), fits), { seed: 2, numRuns: 300 })
  })

  it("hangs lists, lays out tables and leaves code as it was written", () => {
    const reply = "- one two three four five\n\n\n|a|\n|-|\n|1|\n```\n# **not** a heading, and too long\n```"
    expect(play([text(reply), replyEnds], 16).lines).toEqual([
      ...["• one two three", "  four five", ""],
      ...["┌───┐", "│ a │", "├───┤", "│ 1 │", "└───┘"],
      ...["```", "# **not** a heading, and too long", "```"],
    ])
  })

  it("shows as it is what is nested too deep to lay out", () => {
    expect(play([text(">".repeat(30)), replyEnds]).lines).toEqual([">".repeat(30)])
  })

  it("holds news back until it ends, and drops its unfinished line on a retry", () => {
    const news = { type: "background", event: { type: "notice", message: "News." } }
    expect(play([text("one\ntw"), news, text("o"), replyEnds]).lines).toEqual(["one", "two", "", "● News."])
    const retry = { type: "retry", attempt: 1, waitMs: 0, reason: "Cut." }
    expect(play([text("voi"), retry, text("whole"), replyEnds]).lines.join("\n")).not.toContain("voi")
  })
})

it("says what failed before it gives the judge's score", () => {
  const lines = (score, vetoes) =>
    play([{ type: "verdict", verdict: { score, critique: "Neat." }, vetoes, passed: false }], 80).lines.slice(1)
  expect(lines(9, ["The tests failed."])).toEqual(["✗ Not passed. The tests failed.", "  Judge: 9/10  Neat."])
  expect(lines(4, [])[0]).toBe("✗ Not passed. The judge's score is under the pass mark.")
})

it("names what was learned in the status line, and nothing on the first day", () => {
  const status = (learned) => {
    const { state } = play([{ type: "statusLine", statusLine: { model: "a/b", context: 0, cost: null, ...learned } }])
    return drawLive(state, { width: 80, above, editor: [] }).at(-1)
  }
  expect(status({ rules: 0, lessons: 0 })).toBe("  a/b · 0% context · cost unknown")
  expect(status({ rules: 1, lessons: 2 })).toBe("  a/b · 0% context · cost unknown · 1 rule · 2 lessons")
})

describe("highlighting", () => {
  beforeAll(loadHighlighter)
  const spansOf = (language, lines) => {
    let context = { language }
    return lines.map((line) => {
      const [spans, next] = highlight(line, context)
      context = next
      return spans
    })
  }
  const stylesOf = (language, lines) => spansOf(language, lines).map((spans) => spans[0]?.style)

  it("follows a comment or string from line to line, and no further", () => {
    expect(stylesOf("py", ['"""Doc', "if", '"""', "if"])).toEqual(["green", "green", "green", "magenta"])
    expect(stylesOf("mjs", ["/**", "if", "*/", "if"])).toEqual(["dim", "dim", "dim", "magenta"])
    expect(stylesOf("ts", ['"src/*" + `a` // `', "if"])).toEqual(["green", "magenta"])
  })

  it("never changes the text of code or of a patch", () => {
    const parts = ["/*", "*/", "`", '"""', "$", "{", "}", "if ", "<a>", "🙂", "é", " ", "+", "-", "@@", "\\", "1"]
    const lines = fc.array(fc.array(fc.constantFrom(...parts)).map((each) => each.join("")))
    const language = fc.constantFrom("ts", "py", "html", "sh", "php", "extend", "constructor", "")
    const isKept = (name, texts) => {
      expect(spansOf(name, texts).map((spans) => spans.map((span) => span.text).join(""))).toEqual(texts)
      const patch = ["diff --git", `+++ b/a.${name}`, "@@", ...texts.map((each, at) => "-+ "[at % 3] + each)]
      expect(drawPatch(patch.join("\n"))).toEqual(patch)
    }
    fc.assert(fc.property(language, lines, isKept), { seed: 3, numRuns: 200 })
  })
})

it.each([
  ["'/a/it'\\''s 1.png' ", ["/a/it's 1.png"]],
  ["/a/Shot\\ 9.41\u202fAM.PNG ~/b.jpeg", ["/a/Shot 9.41\u202fAM.PNG", "~/b.jpeg"]],
  ["file:///a/my%20shot.webp\r\n", ["/a/my shot.webp"]],
  ["/a/my shot.gif", ["/a/my shot.gif"]],
  ["see /a/b.png", []],
  ["logo.png", []],
])("finds the images that were dropped in %j", (pasted, paths) => {
  expect(droppedImages(pasted)).toEqual(paths)
})

it("keeps no more state after 2,000 turns than after none", () => {
  const turn = [
    { type: "said", text: "go" },
    { type: "busy", activity: "Working" },
    { type: "tool_call", id: "1", name: "read", arguments: "{}" },
    { type: "tool_result", id: "1", name: "read", output: "", failed: false },
    text("Done.\n```\nunclosed"),
    { type: "idle", unsent: [] },
  ]
  expect(play(Array.from({ length: 2000 }, () => turn).flat()).state).toEqual(initialState)
})

it("tells typing from a paste, wherever the terminal cuts its input", async () => {
  const read = async (chunks, expected) => {
    const seen = []
    const keyboard = makeKeyboard({ onKey: (key) => seen.push(key), onPaste: (pasted) => seen.push([pasted]) })
    for (const chunk of chunks) keyboard.feed(chunk)
    await expect.poll(() => seen).toEqual(expected)
  }
  await read(["hi\r"], ["h", "i", "\r"])
  await read(["one\r", "two\r"], [["one\rtwo\r"]])
  await read(["\x1b[200~a\r", "b\rc", "\x1b[201~", "\r"], [["a\rb\rc"], "\r"])
  await read(["\x1b[200~a", "b\x1b[20", "1~", "x\ry"], [["ab"], ["x\ry"]])
})

it("completes paths by scattered letters, takes any character as text, and quotes spaces", async () => {
  const { provider } = makeCompleter({
    paths: async () => ["src/[id]/a-b.ts", "my notes.md"],
    commands: async () => [],
  })
  const values = async (typed) =>
    (await provider.getSuggestions([typed], 0, typed.length)).items.map(({ value }) => value)
  expect(await values("see @s]-t")).toEqual(["@src/[id]/a-b.ts"])
  expect(await values("@NOTES")).toEqual(['@"my notes.md"'])
  expect(await values("@(^\\")).toEqual([])
})
