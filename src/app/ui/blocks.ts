import { oneLine, plural } from "../../domain/text.ts"
import { formatSpend } from "../../domain/Usage.ts"
import { describeChanges, describeSuggestions, type Line } from "../cli/describe.ts"
import { drawPatch } from "./diff.ts"
import { type CodeContext, drawSpans, highlight } from "./highlight.ts"
import { drawPiece } from "./markdown.ts"
import type { Block } from "./state.ts"
import { accent, bold, dim, hang, ink, plain } from "./text.ts"
import { drawFinishedCall } from "./toolCalls.ts"

const SAID_LINES = 12

type BlockOf<K extends Block["kind"]> = Extract<Block, { kind: K }>

const paragraph = (paint: (text: string) => string, prefix: string, text: string, width: number) =>
  hang(prefix, plain(text).split("\n").map(paint).join("\n"), width)

/** Yellow text is hard to read on a light theme, so a notice only gets a yellow mark. */
const drawLine = ({ text, style }: Line, width: number) => {
  if (text.trim() === "") return []
  return style === "yellow" ? hang(ink(style)("● "), plain(text), width) : paragraph(ink(style), "", text, width)
}

const drawSaid = (text: string, width: number) => {
  const lines = text.split("\n")
  const rest = lines.length > SAID_LINES ? [dim(`  … ${plural(lines.length - SAID_LINES, "more line")}`)] : []
  return [...paragraph(bold, accent("› "), lines.slice(0, SAID_LINES).join("\n"), width), ...rest]
}

/** The outcome comes first, with its cause: a high score beside a cross would read as a contradiction. */
const drawVerdict = ({ event: { verdict, vetoes, passed }, task }: BlockOf<"verdict">, width: number) => {
  const colour = ink(passed ? "green" : "red")
  const about = task ? dim(` on "${plain(oneLine(task, 40))}"`) : ""
  const judged = `${bold(`Judge: ${verdict?.score}/10`)}${about}  ${plain(verdict?.critique ?? "")}`
  if (passed) return hang(colour("✓ "), `${colour("Passed.")} ${judged}`, width)
  const why = vetoes.length > 0 ? vetoes.join("\n") : "The judge's score is under the pass mark."
  return [...paragraph(colour, colour("✗ "), `Not passed. ${why}`, width), ...hang("  ", judged, width)]
}

const drawResult = ({ event }: BlockOf<"result">, width: number) => {
  const { status, reason, score, branch, filesChanged, usage, cost } = event
  const changed = filesChanged.length > 0 ? `${describeChanges(event)} | ` : ""
  // A verdict has given its reasons already.
  const why = status === "failed" && score !== null ? null : reason
  return [
    ...(why ? paragraph(ink(status === "interrupted" ? "bold" : "red"), "  ", why, width) : []),
    ...(branch ? paragraph(ink("yellow"), "  ", `The work is kept on the branch ${branch}.`, width) : []),
    ...paragraph(dim, "  ", changed + formatSpend(usage, cost), width),
  ]
}

/** A line of a table wraps under its last column. */
const drawOutputLine = (line: string, width: number) => {
  const columns = /^.* {2}(?=\S)/.exec(line.slice(0, width / 2))?.[0] ?? ""
  return hang(columns, line.slice(columns.length), width)
}

const draw = (block: Block, width: number): Array<string> => {
  switch (block.kind) {
    case "said":
      return drawSaid(block.text, width)
    case "output":
      return plain(block.text)
        .split("\n")
        .flatMap((line) => drawOutputLine(line, width))
    case "diff":
      return drawPatch(plain(block.text).trimEnd())
    case "question":
      return paragraph(bold, bold(ink("yellow")("? ")), block.text, width)
    case "tool":
      return drawFinishedCall(block.call, block.output, block.failed, width)
    case "lines":
      return block.lines.flatMap((line) => drawLine(line, width))
    case "verdict":
      return drawVerdict(block, width)
    case "suggestions":
      return describeSuggestions(block.suggestions).flatMap(({ text, style }) => {
        const [, number = "", rest = ""] = /^\s*(\d+\. )?(.*)/s.exec(text) ?? []
        return paragraph(ink(style), `  ${ink(style)(number)}`, rest, width)
      })
    case "result":
      return drawResult(block, width)
    default:
      return drawPiece(block, width)
  }
}

/** Blocks of one group stand together, and a blank line parts one group from the next. */
const groupOf = ({ kind }: Pick<Block, "kind">): string => {
  if (["prose", "table", "fence", "code"].includes(kind)) return "reply"
  return ["verdict", "suggestions", "result"].includes(kind) ? "outcome" : kind
}

/** What was printed last, as far as spacing goes. */
export interface Above {
  readonly group: string
  /** Blank lines of a reply are owed, and paid only if more of it follows. */
  readonly owesBlank: boolean
  readonly code?: CodeContext
}

/** A fence names the language of the lines after it. The terminal wraps code itself, so that it is copied as written. */
const drawAfter = ({ code }: Above, block: Block, width: number): readonly [Array<string>, CodeContext | undefined] => {
  if (block.kind === "fence") return [draw(block, width), { language: /[\w+]+/.exec(block.text)?.[0] ?? "" }]
  if (block.kind !== "code") return [draw(block, width), code]
  const [spans, next] = highlight(plain(block.text), code ?? { language: "" })
  return [[drawSpans(spans)], next]
}

export const drawBlocks = (blocks: ReadonlyArray<Block>, width: number, before: Above) => {
  let above = before
  const lines = blocks.flatMap((block) => {
    const group = groupOf(block)
    if (block.kind === "prose" && block.text.trim() === "") {
      above = { ...above, owesBlank: true }
      return []
    }
    const isApart = above.owesBlank || group !== above.group || block.kind === "said" || block.kind === "verdict"
    const [drawn, code] = drawAfter(above, block, width)
    above = { group, owesBlank: false, code }
    return isApart ? ["", ...drawn] : drawn
  })
  return { lines, above }
}
