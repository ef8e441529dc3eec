import { argumentsOf, type ToolCall } from "../../domain/Message.ts"
import { plural } from "../../domain/text.ts"
import { describeCall } from "../cli/describe.ts"
import { asDrawn } from "../interactive/shellLine.ts"
import { diffOf, drawHunk, linesOf, signed } from "./diff.ts"
import { bold, clip, dim, ink, plain, row } from "./text.ts"

const OUTPUT_ROWS = 4
/** Of a command that is still running, or that failed or was interrupted. */
const WATCHED_ROWS = 8
const DIFF_ROWS = 24
const NEW_FILE_ROWS = 8

const more = (count: number) => (count > 0 ? [dim(`… ${plural(count, "more line")}`)] : [])

const drawOutput = (lines: ReadonlyArray<string>, width: number) => lines.map((line) => dim(row(asDrawn(line), width)))

const drawDiff = (lines: ReadonlyArray<string>, path: unknown, rows: number, width: number) => {
  const shown = lines.slice(0, rows).map((line) => plain(line.slice(0, 4 * width)))
  return [...drawHunk(shown, String(path), " ").map((line) => clip(line, width)), ...more(lines.length - rows)]
}

/** What is worth seeing of a call: the change that it made, or the telling end of its output. */
const drawDetail = (call: ToolCall, output: string, failed: boolean, width: number): Array<string> => {
  const { path, content, old, new: replacement } = argumentsOf(call)
  if (!failed && call.name === "edit") return drawDiff(diffOf(String(old), String(replacement)), path, DIFF_ROWS, width)
  if (!failed && call.name === "write") return drawDiff(signed("+", String(content)), path, NEW_FILE_ROWS, width)
  if (!failed && ["read", "search", "glob", "skill", "fetch"].includes(call.name)) return []
  const lines = linesOf(output.replace(/\n\[exit code 0\]$/, ""))
  if (call.name === "todo") return drawOutput(lines, width)
  if (call.name !== "shell")
    return [...drawOutput(lines.slice(0, OUTPUT_ROWS), width), ...more(lines.length - OUTPUT_ROWS)]
  // A last line says how it ended, and must not push out what was on show.
  const rows = failed ? WATCHED_ROWS + 2 : OUTPUT_ROWS
  return [...more(lines.length - rows), ...drawOutput(lines.slice(-rows), width)]
}

const drawCall = (mark: string, call: ToolCall, detail: ReadonlyArray<string>, width: number): Array<string> => [
  clip(`${mark} ${plain(describeCall(call)).replace(/^\S+/, bold)}`, width),
  ...detail.map((line) => `  ${line}`),
]

export const drawRunningCall = (call: ToolCall, output: string, width: number): Array<string> =>
  drawCall(dim("○"), call, drawOutput(linesOf(output).slice(-WATCHED_ROWS), width - 2), width)

export const drawFinishedCall = (call: ToolCall, output: string, failed: boolean, width: number): Array<string> =>
  drawCall(failed ? ink("red")("✗") : ink("green")("●"), call, drawDetail(call, output, failed, width - 2), width)
