import { readdirSync, rmSync } from "node:fs"
import { basename, dirname, join } from "node:path"
import { randomName } from "../domain/id.ts"
import { isRunning, processMark } from "./processMark.ts"

const prefixFor = (path: string) => `.${basename(path).slice(0, 40)}.loop-`

/** Where a file tool writes a file's new content first. The name tells whose it is. */
export const tempPathFor = (path: string): string =>
  join(dirname(path), `${prefixFor(path)}${processMark()}-${randomName()}`)

/** Removes the temp files of a file that killed processes left beside it. */
export const removeStaleTempFiles = (path: string): void => {
  const prefix = prefixFor(path)
  for (const name of readdirSync(dirname(path))) {
    const mark = name.startsWith(prefix) ? name.slice(prefix.length) : ""
    if (/^\d+-\d*-\w{8}$/.test(mark) && !isRunning(mark)) rmSync(join(dirname(path), name), { force: true })
  }
}
