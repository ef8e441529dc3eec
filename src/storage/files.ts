import * as fs from "node:fs"
import { dirname } from "node:path"

/** Ends the name of a file that is being written, or of a folder that is being removed. Nothing reads these. */
export const TEMP_SUFFIX = ".draft"

/** The share of the state's cap that pruning leaves free, and that tasks may fill before it runs again. */
export const HEADROOM = 0.1

export const hasCode = (error: unknown, ...codes: ReadonlyArray<string>): boolean =>
  codes.includes((error as NodeJS.ErrnoException | undefined)?.code ?? "")

/** Another process may remove a file at any moment, so asking first whether it exists would settle nothing. */
export const unlessMissing = <A>(operation: () => A): A | undefined => {
  try {
    return operation()
  } catch (error) {
    if (hasCode(error, "ENOENT")) return undefined
    throw error
  }
}

export const namesIn = (folder: string): Array<string> => unlessMissing(() => fs.readdirSync(folder)) ?? []

/** With its parents. Node's own `recursive` reports a disk that is read-only or full as "no such file". */
export const makeFolder = (path: string): void => {
  if (fs.existsSync(path)) return
  makeFolder(dirname(path))
  try {
    fs.mkdirSync(path, { mode: 0o700 })
  } catch (error) {
    if (!hasCode(error, "EEXIST")) throw error
  }
}
