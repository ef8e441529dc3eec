import * as fs from "node:fs"
import { basename, dirname, join, relative } from "node:path"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import * as Layer from "effect/Layer"
import * as Option from "effect/Option"
import * as Schema from "effect/Schema"
import { Environment } from "../../../domain/Environment.ts"
import { SetupError } from "../../../domain/errors.ts"
import { newId, randomName } from "../../../domain/id.ts"
import { onDisk } from "../../../host/disk.ts"
import { loopFolders } from "../../../host/folders.ts"
import { homeFolder, isInside } from "../../../host/paths.ts"
import { Scratch } from "../../../host/Scratch.ts"
import { Workspace } from "../../../host/Workspace.ts"
import { download, type Remote, withoutPassword } from "./download.ts"
import { type FoundSkill, SKILLS_FOLDER } from "./find.ts"
import { readJsonFile } from "./jsonFile.ts"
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
export const originOf = ({ folder }: Skill) => Option.getOrNull(readJsonFile(join(folder, ORIGIN_FILE), Origin))

/** A hidden name, which is not taken for a skill. Renaming to or from it makes a change all or nothing. */
const hiddenBeside = (folder: string) => join(dirname(folder), `.${basename(folder)}-${randomName()}`)

/** Copies what links lead to, as the rest of the checkout goes away. None may lead out of it, or back up. */
const copyResolved = (from: string, to: string, checkout: string, parents: ReadonlyArray<string> = []): void => {
  const real = fs.existsSync(from) ? fs.realpathSync(from) : undefined
  if (!real || !isInside(checkout, real) || isInside(join(checkout, ".git"), real) || parents.includes(real))
    throw new Error(`the link ${relative(checkout, from)} does not lead to a file of the repository.`)
  if (fs.statSync(real).isDirectory()) {
    fs.mkdirSync(to, { recursive: true })
    for (const name of fs.readdirSync(real).filter((name) => name !== ".git"))
      copyResolved(join(real, name), join(to, name), checkout, [...parents, real])
  } else fs.copyFileSync(real, to)
}

/** Installs the whole folder, or nothing. */
export const installSkill = Effect.fn("installSkill")(
  function* (remote: Remote, into: "home" | "project") {
    const base = into === "home" ? homeFolder(yield* Environment) : (yield* Workspace).root
    const { checkout, folder, path, commit } = yield* download(remote)
    const skill = yield* Either.mapLeft(
      readSkill(folder) ?? Either.left("there is no SKILL.md."),
      (problem) => new SetupError({ message: `Nothing was installed: ${problem.replace(`${checkout}/`, "")}` }),
    )
    const target = join(base, SKILLS_FOLDER, skill.name)
    if (fs.existsSync(target))
      return yield* new SetupError({
        message: `${target} is there already. To replace it, remove ${skill.name} first.`,
      })

    const origin: typeof Origin.Type = { version: 1, url: withoutPassword(remote.url), path, commit }
    const staging = hiddenBeside(target)
    yield* onDisk("Nothing was installed", () => {
      try {
        copyResolved(folder, staging, checkout)
        fs.writeFileSync(join(staging, ORIGIN_FILE), `${JSON.stringify(origin, null, 2)}\n`)
        fs.renameSync(staging, target)
      } finally {
        fs.rmSync(staging, { recursive: true, force: true })
      }
    })
    return { name: skill.name, folder: target, origin }
  },
  Effect.provide(Layer.fresh(Scratch.layer)),
)

/** Takes a skill out of use. It may have been written or edited by hand, so a copy is kept. Of a link, only the link goes. */
export const removeSkill = Effect.fn("removeSkill")(function* ({ name, folder, source }: FoundSkill) {
  if (source === "npm")
    return yield* new SetupError({ message: `${name} comes with an npm package (${folder}). Uninstall that instead.` })
  const kept = join(loopFolders(yield* Environment).state, "removed-skills", `${name}-${yield* newId}`)
  yield* onDisk(`Could not remove ${folder}`, () => {
    fs.mkdirSync(dirname(kept), { recursive: true, mode: 0o700 })
    fs.cpSync(folder, kept, { recursive: true })
    const leaving = hiddenBeside(folder)
    fs.renameSync(folder, leaving)
    fs.rmSync(leaving, { recursive: true })
  })
  return { name, folder, kept }
})
