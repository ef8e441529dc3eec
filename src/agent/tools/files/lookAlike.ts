import { FileSystem } from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import { basename, dirname, join, relative } from "../../../domain/path.ts"
import { isInside } from "../../../host/paths.ts"
import { Workspace } from "../../../host/Workspace.ts"
import { ToolError } from "../Tool.ts"

/** Cyrillic and Greek letters, in lower case, and the Latin ones that they pass for. */
const [FOREIGN, LATIN] = ["авекмнорстухіјѕαβεικορτχ", "abekmhopctyxijsabeikoptx"]

/** What a name looks like. A macOS screenshot, for one, has a narrow space before "PM" that models type as a plain one. */
const appearance = (name: string): string =>
  name
    .normalize("NFKD")
    .toLowerCase()
    .replace(/[\p{Mark}\p{Default_Ignorable_Code_Point}]/gu, "")
    .replace(/\p{Dash}/gu, "-")
    .replace(/[\p{Quotation_Mark}ʼ′]/gu, "'")
    .replace(/\s+/g, " ")
    .replace(/\P{ASCII}/gu, (letter) => LATIN[FOREIGN.indexOf(letter)] ?? letter)
    .trim()

const findLookAlike = (path: string): Effect.Effect<string, unknown, FileSystem> =>
  Effect.gen(function* () {
    const fs = yield* FileSystem
    if (yield* fs.exists(path)) return path
    const folder = yield* findLookAlike(dirname(path))
    const names = yield* fs.readDirectory(folder)
    const wanted = basename(path)
    const name = names.includes(wanted) ? wanted : names.find((each) => appearance(each) === appearance(wanted))
    return join(folder, yield* Effect.fromNullable(name))
  })

/** Escapes what is not ASCII, or the two names would look the same to the model too. */
const spellOut = (path: string) =>
  JSON.stringify(path).replace(/[\u0080-\uffff]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`)

/** Fails for a path that does not exist, and names the real one that looks like it. */
export const missingPath = Effect.fnUntraced(function* (given: string, path: string, advice = "") {
  const { directory } = yield* Workspace
  const hint = yield* Effect.match(findLookAlike(path), {
    onFailure: () => advice,
    onSuccess: (real) => `Did you mean ${spellOut(isInside(directory, real) ? relative(directory, real) : real)}?`,
  })
  return yield* new ToolError({ message: `${given} does not exist. ${hint}`.trim() })
})
