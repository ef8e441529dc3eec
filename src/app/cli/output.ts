import { styleText } from "node:util"
import { FileSystem } from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import { dirname } from "../../domain/path.ts"
import { printable } from "../../domain/text.ts"
import { orSetupError } from "../../host/files.ts"

export type Style = Parameters<typeof styleText>[0]

/** Colours text that is bound for a stream, if that is a terminal and NO_COLOR is not set. */
export const paint = (style: Style, text: string, stream: NodeJS.WriteStream = process.stderr): string =>
  stream.isTTY && stream.hasColors() ? styleText(style, text, { validateStream: false }) : text

/** A line of data, on stdout. */
export const print = (text: string) => Effect.sync(() => void process.stdout.write(`${printable(text)}\n`))

/** A line about the work, on stderr. */
export const report = (text: string, style?: Style) =>
  Effect.sync(() => void process.stderr.write(`${style ? paint(style, printable(text)) : printable(text)}\n`))

/** JSON leaves some control characters as they are, and a terminal would act on them. */
export const printJson = (value: unknown) =>
  Effect.sync(() => {
    const json = JSON.stringify(value).replace(
      /[\u007f-\u009f\u2028\u2029]/g,
      (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`,
    )
    process.stdout.write(`${json}\n`)
  })

/** Writes the file that `--out` names. It is written in place, as it may be /dev/stdout or a link. */
export const writeOut = (path: string, text: string) =>
  Effect.flatMap(FileSystem, (fs) =>
    Effect.zipRight(fs.makeDirectory(dirname(path), { recursive: true }), fs.writeFileString(path, text)),
  ).pipe(orSetupError(`Could not write ${path}`, "Check --out."))

/** Lines up columns. The last one is left ragged. */
export const table = (rows: ReadonlyArray<ReadonlyArray<string>>): string => {
  const widths = (rows[0] ?? []).map((_, column) =>
    rows.reduce((widest, row) => Math.max(widest, row[column]?.length ?? 0), 0),
  )
  return rows
    .map((row) =>
      row
        .map((cell, column) => cell.padEnd(widths[column] ?? 0))
        .join("  ")
        .trimEnd(),
    )
    .join("\n")
}
