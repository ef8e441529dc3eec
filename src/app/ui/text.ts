import { printable } from "../../domain/text.ts"
import { paint, type Style } from "../cli/output.ts"
import { truncateToWidth, visibleWidth, wrapTextWithAnsi } from "./tui.vendor.ts"

/** Measuring costs time for each character, and nobody reads a longer line for its layout. */
const LONGEST_LAID_OUT = 10_000

export const ink = (style: Style) => (text: string) => paint(style, text, process.stdout)
export const dim = ink("dim")
export const bold = ink("bold")
export const accent = ink("cyan")

/** Outside text, with nothing in it that moves the cursor by an unknown amount. */
export const plain = (text: string): string => printable(text).replaceAll("\t", "    ")

export const clip = (line: string, width: number): string =>
  visibleWidth(line) <= width ? line : truncateToWidth(line, width, "…")

/** One row of outside text, however long it is. */
export const row = (text: string, width: number): string => clip(plain(text.slice(0, 4 * width)), width)

/** Wraps text that hangs from a prefix, such as a bullet. */
export const hang = (prefix: string, text: string, width: number): Array<string> => {
  const indent = visibleWidth(prefix)
  return text
    .split("\n")
    .flatMap((line) => (line.length > LONGEST_LAID_OUT ? line : wrapTextWithAnsi(line, Math.max(4, width - indent))))
    .map((line, index) => ((index === 0 ? prefix : " ".repeat(indent)) + line).trimEnd())
}
