import { accent, bold, dim, hang, ink, plain } from "./text.ts"
import { Markdown } from "./tui.vendor.ts"

/** A part of a reply whose look no later text can change: a line, or a whole table. */
export interface Piece {
  readonly kind: "prose" | "table" | "fence" | "code"
  readonly text: string
}

/** What is left of a reply once its finished pieces are taken. */
export interface Unfinished {
  readonly line: string
  readonly table: ReadonlyArray<string>
  /** The marks that opened the code block, inside of one. */
  readonly fence: string | undefined
}

export const nothingUnfinished: Unfinished = { line: "", table: [], fence: undefined }

const tableOf = (rows: ReadonlyArray<string>): Array<Piece> =>
  rows.length > 0 ? [{ kind: "table", text: rows.join("\n") }] : []

/** Takes in more of a reply. The work follows the new text, not the reply's length. */
export const feed = (unfinished: Unfinished, delta: string): readonly [Unfinished, Array<Piece>] => {
  const [first = "", ...rest] = delta.split("\n")
  const lines = [unfinished.line + first, ...rest]
  const line = lines.pop() ?? ""
  const pieces: Array<Piece> = []
  let { table, fence } = unfinished
  for (const text of lines) {
    if (fence) {
      const closes = text.trim().startsWith(fence) && /^(`+|~+)$/.test(text.trim())
      pieces.push({ kind: closes ? "fence" : "code", text })
      if (closes) fence = undefined
    } else if (text.trimStart().startsWith("|")) table = [...table, text]
    else {
      fence = /^\s*(`{3,}(?!.*`)|~{3,})/.exec(text)?.[1]
      pieces.push(...tableOf(table), { kind: fence ? "fence" : "prose", text })
      table = []
    }
  }
  return [{ line, table, fence }, pieces]
}

/** The pieces that an unfinished reply would give if it ended here. */
export const finish = (unfinished: Unfinished): Array<Piece> => {
  const [{ table }, pieces] = unfinished.line === "" ? [unfinished, []] : feed(unfinished, "\n")
  return [...pieces, ...tableOf(table)]
}

/** The pieces of a whole text. */
export const piecesOf = (text: string): Array<Piece> => {
  const [unfinished, pieces] = feed(nothingUnfinished, text)
  return [...pieces, ...finish(unfinished)]
}

const theme = {
  heading: bold,
  link: accent,
  linkUrl: dim,
  code: accent,
  codeBlock: accent,
  codeBlockBorder: dim,
  quote: dim,
  quoteBorder: dim,
  hr: dim,
  listBullet: dim,
  bold,
  italic: ink("italic"),
  strikethrough: ink("strikethrough"),
  underline: ink("underline"),
}

/** Parsing some lines takes time that grows with the cube of their length. */
const LONGEST_PARSED = 2000

/** What the library cannot lay out, such as quotes nested deeper than the window is wide, is shown as it is. */
const layOut = (text: string, width: number): Array<string> => {
  if (text.split("\n").some((line) => line.length > LONGEST_PARSED)) return hang("", text, width)
  try {
    return new Markdown(text, 0, 0, theme).render(Math.max(4, width)).map((line) => line.trimEnd())
  } catch {
    return hang("", text, width)
  }
}

/** Lines of code are drawn by `drawBlocks`, which knows what came before them. */
export const drawPiece = ({ kind, text: raw }: Piece, width: number): Array<string> => {
  const text = plain(raw)
  if (kind === "fence") return [dim(text)]
  if (text.trim() === "") return [""]
  if (kind === "table") return layOut(text.replace(/^ +/gm, ""), width)
  const [lead = "", indent = "", marker = ""] = /^( *)([-*+] (?![-* ]*$)|\d+[.)] )?/.exec(text) ?? []
  const prefix = indent.slice(0, width / 2) + dim(marker.replace(/[-*+]/, "•"))
  const lines = layOut(text.slice(lead.length), width - Math.min(lead.length, width / 2 + marker.length))
  // A link's definition lays out as nothing, and the line that uses it is long gone.
  return hang(prefix, lines.join("\n") || text.slice(lead.length), width)
}
