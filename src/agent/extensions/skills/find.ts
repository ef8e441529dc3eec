import type { FileSystem } from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import * as Predicate from "effect/Predicate"
import * as Schema from "effect/Schema"
import { namesOnce, readJsonFile } from "../../../config/files.ts"
import { Environment } from "../../../domain/Environment.ts"
import { join, relative } from "../../../domain/path.ts"
import { exists } from "../../../host/files.ts"
import { homeFolder, isInside } from "../../../host/paths.ts"
import { ancestors, Workspace } from "../../../host/Workspace.ts"
import { readSkill, type Skill } from "./Skill.ts"

export interface FoundSkill extends Skill {
  readonly source: "project" | "home" | "npm"
}

/** Where `add` installs to. Other agents look here too. */
export const SKILLS_FOLDER = ".agents/skills"
const MAX_DEPTH = 3

/** Skills may be sorted into subfolders. What lies inside a skill belongs to it. */
const skillsBelow = (
  parent: string,
  depth = MAX_DEPTH,
  list = namesOnce(),
): Effect.Effect<Array<Either.Either<Skill, string>>, never, FileSystem> =>
  Effect.gen(function* () {
    const found: Array<Either.Either<Skill, string>> = []
    for (const name of (yield* list(parent)).filter((name) => name !== "node_modules")) {
      const skill = yield* Effect.either(readSkill(join(parent, name)))
      if (Either.isLeft(skill)) found.push(Either.left(skill.left))
      else if (skill.right) found.push(Either.right(skill.right))
      else if (depth > 1) found.push(...(yield* skillsBelow(join(parent, name), depth - 1, list)))
    }
    return found
  })

const AnyObject = Schema.Record({ key: Schema.String, value: Schema.Unknown })

/** Only the packages that the project names itself: it never chose the rest. */
const dependenciesOf = (folder: string) =>
  Effect.map(readJsonFile(join(folder, "package.json"), AnyObject), (manifest) =>
    [manifest?.dependencies, manifest?.devDependencies].filter(Predicate.isRecord).flatMap(Object.keys),
  )

/** The folders that may hold skills, strongest first. */
const places = Effect.gen(function* () {
  const workspace = yield* Workspace
  // A copy lacks ignored files, such as packages. In it, the original's paths lead to its own files.
  const root = workspace.origin?.root ?? workspace.root
  const directory = join(root, relative(workspace.root, workspace.directory))
  const home = homeFolder(yield* Environment)
  const project = ancestors(directory).filter((folder) => isInside(root, folder) && folder !== home)
  const own = (base: string) => [join(base, SKILLS_FOLDER), join(base, ".claude/skills")]
  const stores = yield* Effect.filter(
    project.map((folder) => join(folder, "node_modules")),
    exists,
  )
  const packages = stores.length > 0 ? (yield* Effect.forEach(project, dependenciesOf)).flat() : []
  // An experiment puts the skills that it tries into the copy alone.
  const tried = workspace.origin ? [join(workspace.root, SKILLS_FOLDER)] : []
  return [
    ["project", [...tried, ...project.flatMap(own)]],
    ["home", own(home)],
    ["npm", stores.flatMap((store) => packages.map((name) => join(store, name, "skills")))],
  ] as const
})

/** The skills of the project, the user and the project's npm dependencies. The first of a name wins. */
export const findSkills = Effect.gen(function* () {
  const skills = new Map<string, FoundSkill>()
  const problems: Array<string> = []
  for (const [source, folders] of yield* places) {
    for (const found of (yield* Effect.forEach(folders, (folder) => skillsBelow(folder))).flat()) {
      if (Either.isLeft(found)) {
        problems.push(found.left)
        continue
      }
      const { name, folder, body } = found.right
      const winner = skills.get(name)
      if (!winner) skills.set(name, { ...found.right, source })
      // Installers often link or copy one skill into each agent's folder, which is no clash.
      else if (winner.body() !== body()) problems.push(`${folder}: not used, as ${winner.folder} has the same name.`)
    }
  }
  return { skills: [...skills.values()], problems }
})
