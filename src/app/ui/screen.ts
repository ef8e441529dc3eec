import { visibleWidth } from "./tui.vendor.ts"

/** Marks the cursor's place in a live line. It takes up no room. */
export const CURSOR = "\x1b_cursor\x07"

const up = (rows: number) => (rows > 0 ? `\x1b[${rows}A` : "")
const ERASE_LINE = "\r\x1b[2K"
/** From the second column: in the top left corner, tmux would first copy the screen into its scrollback. */
const ERASE_DOWN = `${ERASE_LINE}\x1b[C\x1b[J\r`
const atOnce = (output: string) => `\x1b[?2026h\x1b[?25l${output}\x1b[?25h\x1b[?2026l`
/** Where the terminal finds a character wider than we do, the line is cut and the rows still add up. */
const unwrapped = (output: string) => `\x1b[?7l${output}\x1b[?7h`

/**
 * Finished lines, printed once, above a few live ones. pi-tui's own renderer is not used: it lays out the whole
 * transcript for each frame, and on a resize it wipes the scrollback.
 */
export const makeScreen = (output: Pick<NodeJS.WriteStream, "write" | "columns" | "rows">) => {
  let shown: ReadonlyArray<string> = []
  let cursor = { row: 0, column: 0 }
  let size = ""

  const columns = () => output.columns || 80

  /** A terminal that gets narrower wraps the lines that it holds. */
  const toTop = () =>
    up(
      shown
        .slice(0, cursor.row)
        .reduce(
          (rows, line) => rows + Math.max(1, Math.ceil(visibleWidth(line) / columns())),
          Math.floor(cursor.column / columns()),
        ),
    )

  const draw = (finished: ReadonlyArray<string>, live: ReadonlyArray<string>) => {
    const rows = Math.max(1, (output.rows || 24) - 1)
    const cursorRow = live.findIndex((line) => line.includes(CURSOR))
    // What has scrolled off cannot be drawn again, so the live lines have to fit.
    const first = Math.max(0, Math.min(cursorRow, live.length - rows))
    const lines = live.slice(first, first + rows).map((line) => line.replace(CURSOR, ""))
    const newSize = `${output.columns}x${output.rows}`
    const isFresh = finished.length > 0 || newSize !== size || lines.length < shown.length

    const start = toTop() + (isFresh ? ERASE_DOWN : "") + finished.map((line) => `${line}\r\n`).join("")
    const changes = lines.map((line, index) => (!isFresh && line === shown[index] ? "" : ERASE_LINE + line))
    cursor = { row: Math.max(0, cursorRow - first), column: visibleWidth(live[cursorRow]?.split(CURSOR)[0] ?? "") }
    const toCursor = `${up(lines.length - 1 - cursor.row)}\x1b[${cursor.column + 1}G`
    output.write(atOnce(start + unwrapped(changes.join("\r\n")) + toCursor))
    shown = lines
    size = newSize
  }

  return {
    /** One column is left free, as terminals differ on what a full line does to the cursor. */
    width: () => Math.max(10, columns() - 1),
    draw,
  }
}
