import { argumentsOf, type ToolCall } from "../../domain/Message.ts"
import { plural } from "../../domain/text.ts"
import { describeCall } from "../cli/describe.ts"
import { bold, clip, dim, ink, plain, row } from "./text.ts"
import { structuredPatch } from "./tui.vendor.ts"

const OUTPUT_ROWS = 4
const DIFF_ROWS = 24
const NEW_FILE_ROWS = 8

export const colourDiffLine = (line: string): string => {
  if (/^(diff |index |--- |\+\+\+ )/.test(line)) return bold(line)
  if (line.startsWith("+")) return ink("green")(line)
  return line.startsWith("-") ? ink("red")(line) : dim(line)
}

const linesOf = (text: string) => (text === "" ? [] : text.replace(/\n$/, "").split("\n"))
const signed = (sign: string, text: string) => linesOf(text).map((line) => sign + line)

const diffOf = (before: string, after: string): Array<string> => {
  const patch = structuredPatch("", "", `${before}\n`, `${after}\n`, "", "", { context: 2, maxEditLength: 200 })
  if (!patch) return [...signed("-", before), ...signed("+", after)]
  return patch.hunks.flatMap(({ lines }, index) => (index > 0 ? [" ⋮", ...lines] : lines))
}

const more = (count: number) => (count > 0 ? [dim(`… ${plural(count, "more line")}`)] : [])

const drawDiff = (lines: ReadonlyArray<string>, rows: number, width: number) => [
  ...lines.slice(0, rows).map((line) => colourDiffLine(row(`${line[0]} ${line.slice(1)}`, width))),
  ...more(lines.length - rows),
]

/** What is worth seeing of a call: the change that it made, or the telling end of its output. */
const drawDetail = (call: ToolCall, output: string, failed: boolean, width: number): Array<string> => {
  const input = argumentsOf(call)
  if (!failed && call.name === "edit") return drawDiff(diffOf(String(input.old), String(input.new)), DIFF_ROWS, width)
  if (!failed && call.name === "write") return drawDiff(signed("+", String(input.content)), NEW_FILE_ROWS, width)
  if (!failed && ["read", "search", "glob", "skill", "fetch"].includes(call.name)) return []
  const lines = linesOf(output.replace(/\n\[exit code 0\]$/, ""))
  const draw = (line: string) => dim(row(line, width))
  if (call.name === "todo") return lines.map(draw)
  const left = more(lines.length - OUTPUT_ROWS)
  return call.name === "shell"
    ? [...left, ...lines.slice(-OUTPUT_ROWS).map(draw)]
    : [...lines.slice(0, OUTPUT_ROWS).map(draw), ...left]
}

export const drawCall = (mark: string, call: ToolCall, width: number): string =>
  clip(`${mark} ${plain(describeCall(call)).replace(/^\S+/, bold)}`, width)

export const drawFinishedCall = (call: ToolCall, output: string, failed: boolean, width: number): Array<string> => [
  drawCall(failed ? ink("red")("✗") : ink("green")("●"), call, width),
  ...drawDetail(call, output, failed, width - 2).map((line) => `  ${line}`),
]
