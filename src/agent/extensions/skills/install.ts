import type { PlatformError } from "@effect/platform/Error"
import { FileSystem } from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Predicate from "effect/Predicate"
import * as Schema from "effect/Schema"
import { readJsonFile } from "../../../config/files.ts"
import { Environment } from "../../../domain/Environment.ts"
import { SetupError } from "../../../domain/errors.ts"
import { newId, randomName } from "../../../domain/id.ts"
import { basename, dirname, join, relative } from "../../../domain/path.ts"
import { exists, reasonOf } from "../../../host/files.ts"
import { loopFolders } from "../../../host/folders.ts"
import { homeFolder, isInside } from "../../../host/paths.ts"
import { Scratch } from "../../../host/Scratch.ts"
import { Workspace } from "../../../host/Workspace.ts"
import { download, type Remote, withoutPassword } from "./download.ts"
import { type FoundSkill, SKILLS_FOLDER } from "./find.ts"
import { readSkill, type Skill } from "./Skill.ts"

/** Kept in the skill's own folder, so that it goes wherever the skill goes. */
const ORIGIN_FILE = ".origin.json"
const Origin = Schema.Struct({
  version: Schema.Literal(1),
  url: Schema.String,
  path: Schema.String,
  commit: Schema.String,
})

/** Where `add` got a skill from. */
export const originOf = ({ folder }: Skill) => readJsonFile(join(folder, ORIGIN_FILE), Origin)

/** A hidden name, which is not taken for a skill. Renaming to or from it makes a change all or nothing. */
const hiddenBeside = (folder: string) => join(dirname(folder), `.${basename(folder)}-${randomName()}`)

/** Copies what links lead to, as the rest of the checkout goes away. None may lead out of it, or back up. */
const copyResolved = (
  from: string,
  to: string,
  checkout: string,
  parents: ReadonlyArray<string> = [],
): Effect.Effect<void, PlatformError | string, FileSystem> =>
  Effect.gen(function* () {
    const fs = yield* FileSystem
    const real = (yield* exists(from)) ? yield* fs.realPath(from) : undefined
    if (!real || !isInside(checkout, real) || isInside(join(checkout, ".git"), real) || parents.includes(real))
      return yield* Effect.fail(`the link ${relative(checkout, from)} does not lead to a file of the repository.`)
    if ((yield* fs.stat(real)).type !== "Directory") return yield* fs.copyFile(real, to)
    yield* fs.makeDirectory(to, { recursive: true })
    for (const name of (yield* fs.readDirectory(real)).filter((name) => name !== ".git"))
      yield* copyResolved(join(real, name), join(to, name), checkout, [...parents, real])
  })

const failedAs = (opening: string) => (why: PlatformError | string) =>
  new SetupError({ message: `${opening}: ${typeof why === "string" ? why : reasonOf(why)}` })

/** Installs the whole folder, or nothing. */
export const installSkill = Effect.fn("installSkill")(
  function* (remote: Remote, into: "home" | "project") {
    const base = into === "home" ? homeFolder(yield* Environment) : (yield* Workspace).root
    const { checkout, folder, path, commit } = yield* download(remote)
    const skill = yield* readSkill(folder).pipe(
      Effect.filterOrFail(Predicate.isNotUndefined, () => "there is no SKILL.md."),
      Effect.mapError((problem) => failedAs("Nothing was installed")(problem.replace(`${checkout}/`, ""))),
    )
    const target = join(base, SKILLS_FOLDER, skill.name)
    if (yield* exists(target))
      return yield* new SetupError({
        message: `${target} is there already. To replace it, remove ${skill.name} first.`,
      })

    const origin: typeof Origin.Type = { version: 1, url: withoutPassword(remote.url), path, commit }
    const staging = hiddenBeside(target)
    const fs = yield* FileSystem
    yield* copyResolved(folder, staging, checkout).pipe(
      Effect.andThen(fs.writeFileString(join(staging, ORIGIN_FILE), `${JSON.stringify(origin, null, 2)}\n`)),
      Effect.andThen(fs.rename(staging, target)),
      Effect.onError(() => Effect.ignore(fs.remove(staging, { recursive: true }))),
      Effect.mapError(failedAs("Nothing was installed")),
      Effect.uninterruptible,
    )
    return { name: skill.name, folder: target, origin }
  },
  Effect.provide(Layer.fresh(Scratch.layer)),
)

/** Takes a skill out of use. It may have been written or edited by hand, so a copy is kept. Of a link, only the link goes. */
export const removeSkill = Effect.fn("removeSkill")(function* ({ name, folder, source }: FoundSkill) {
  if (source === "npm")
    return yield* new SetupError({ message: `${name} comes with an npm package (${folder}). Uninstall that instead.` })
  const kept = join(loopFolders(yield* Environment).state, "removed-skills", `${name}-${yield* newId}`)
  const fs = yield* FileSystem
  const leaving = hiddenBeside(folder)
  yield* fs
    .makeDirectory(dirname(kept), { recursive: true, mode: 0o700 })
    .pipe(
      Effect.andThen(fs.copy(folder, kept)),
      Effect.andThen(fs.rename(folder, leaving)),
      Effect.andThen(fs.remove(leaving, { recursive: true })),
      Effect.mapError(failedAs(`Could not remove ${folder}`)),
      Effect.uninterruptible,
    )
  return { name, folder, kept }
})
