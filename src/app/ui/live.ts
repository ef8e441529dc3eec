import { oneLine, plural } from "../../domain/text.ts"
import { formatCost } from "../../domain/Usage.ts"
import type { StatusLine } from "../interactive/FrontEnd.ts"
import { type Above, drawBlocks } from "./blocks.ts"
import { finish } from "./markdown.ts"
import type { State } from "./state.ts"
import { accent, bold, clip, dim, plain, row } from "./text.ts"
import { drawRunningCall } from "./toolCalls.ts"
import { visibleWidth } from "./tui.vendor.ts"

const SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏"
export const SPINNER_MS = 100
const UNFINISHED_ROWS = 12

export interface Frame {
  readonly width: number
  readonly above: Above
  /** For how long the work has gone on. */
  readonly elapsedMs: number
  /** A question or picker, which stands in for all the rest. */
  readonly dialog: ReadonlyArray<string> | undefined
  readonly editor: ReadonlyArray<string>
  /** Stands in for the status line until the next key. */
  readonly hint: string | undefined
}

const drawStatus = (statusLine: StatusLine, width: number) => {
  const { model = "no model", context, cost, rules, lessons, planning, pending } = statusLine
  const modes = [...(planning ? [bold(accent("plan mode"))] : []), ...(pending > 0 ? [accent("judging…")] : [])]
  const percent = `${Math.round(context * 100)}%`
  const price = cost === null ? "cost unknown" : formatCost(cost)
  const learned = [...(rules > 0 ? [plural(rules, "rule")] : []), ...(lessons > 0 ? [plural(lessons, "lesson")] : [])]
  const forms = [
    [model, `${percent} context`, price, ...learned],
    [model.replace(/.*\//, ""), percent, cost === null ? "$?" : price],
  ].map((parts) => `  ${[...modes, ...parts.map((fact) => dim(plain(fact)))].join(dim(" · "))}`)
  return forms.find((form) => visibleWidth(form) <= width) ?? forms.at(-1) ?? ""
}

const drawActivity = ({ activity, thought, calls }: State, { width, elapsedMs }: Frame) => {
  if (!activity) return []
  const spinner = accent(SPINNER[Math.floor(elapsedMs / SPINNER_MS) % SPINNER.length] ?? "")
  const lastThought = thought
    .trim()
    .split("\n")
    .at(-1)
    ?.slice(-width + 3)
  return [
    ...calls.slice(-4).flatMap((call) => drawRunningCall(call, call.output, width)),
    ...(lastThought ? [dim(`  ${row(lastThought, width - 2)}`)] : []),
    `${spinner} ${plain(activity)} ${dim(`${Math.floor(elapsedMs / 1000)}s · Esc interrupts`)}`,
  ]
}

/** The area under the scrollback that is drawn again and again. Only the end of an unfinished piece is in it. */
export const drawLive = (state: State, frame: Frame): Array<string> => {
  const { width, above, dialog, editor, hint } = frame
  const { line, table, fence } = state.unfinished
  const unfinished = { line: line.slice(-UNFINISHED_ROWS * width), table: table.slice(0, UNFINISHED_ROWS), fence }
  if (dialog) return ["", ...dialog].map((each) => clip(each, width))
  return [
    ...drawBlocks(finish(unfinished), width, above).lines.slice(-UNFINISHED_ROWS),
    "",
    ...drawActivity(state, frame),
    ...state.waiting.slice(-3).map((text) => dim(`  ↳ ${plain(oneLine(text.slice(0, 1000), width))}`)),
    ...editor,
    hint ? `  ${bold(hint)}` : state.statusLine ? drawStatus(state.statusLine, width) : "",
  ].map((each) => clip(each, width))
}
