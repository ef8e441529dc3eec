import * as fs from "node:fs"
import { dirname, join } from "node:path"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { messageOf, SetupError } from "../domain/errors.ts"
import { randomName } from "../domain/id.ts"
import { Workspace } from "../host/Workspace.ts"
import { makeFolder, namesIn, TEMP_SUFFIX, unlessMissing } from "./files.ts"
import { LOCKS, takeLock } from "./lock.ts"
import { Storage } from "./Storage.ts"

export const unusable = (error: unknown): SetupError =>
  new SetupError({
    message: `Could not use loop's state folder: ${messageOf(error)}. Free some space, or set LOOP_HOME to a writable folder.`,
  })

const replaceFile = (path: string, text: string) => {
  makeFolder(dirname(path))
  const temp = `${path}.${randomName()}${TEMP_SUFFIX}`
  try {
    fs.writeFileSync(temp, text, { mode: 0o600, flush: true })
    fs.renameSync(temp, path)
  } finally {
    fs.rmSync(temp, { force: true })
  }
}

/** The line brings its own line break in front, which closes a torn line, even one that is being torn right now. */
const appendLine = (path: string, line: string) => {
  makeFolder(dirname(path))
  fs.appendFileSync(path, `\n${line}`, { mode: 0o600 })
}

/** State as private files. They are small, so synchronous calls cost less than a trip through the thread pool. */
export const diskStorage = Layer.effect(
  Storage,
  Effect.map(Workspace, ({ state }) => {
    const at = <A>(name: string, operation: (path: string) => A) =>
      Effect.try({ try: () => operation(join(state, name)), catch: unusable })
    return Storage.of({
      read: (name) => at(name, (path) => unlessMissing(() => fs.readFileSync(path, "utf8"))),
      write: (name, text) => at(name, (path) => replaceFile(path, text)),
      appendLine: (name, line) => at(name, (path) => appendLine(path, line)),
      list: (folder) =>
        at(folder, (path) =>
          namesIn(path)
            .filter((name) => !name.endsWith(TEMP_SUFFIX))
            .sort(),
        ),
      remove: (name) => at(name, (path) => fs.rmSync(path, { force: true, recursive: true })),
      tryLock: (name) =>
        Effect.acquireRelease(at(`${LOCKS}/${name}`, takeLock), (release) =>
          Effect.ignore(Effect.try(() => release?.())),
        ).pipe(Effect.map((release) => release !== undefined)),
    })
  }),
)
