import { FileSystem } from "@effect/platform/FileSystem"
import * as Arr from "effect/Array"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import { realPath } from "../../config/files.ts"
import { markdownPaths } from "../../config/markdownFiles.ts"
import { Environment, type Variables } from "../../domain/Environment.ts"
import { dirname, join, relative, resolve } from "../../domain/path.ts"
import { decodeText } from "../../domain/text.ts"
import { isA, reasonOf } from "../../host/files.ts"
import { loopFolders } from "../../host/folders.ts"
import { expandHome, homeFolder, isInside } from "../../host/paths.ts"
import { Secrets } from "../../host/Secrets.ts"
import { deniedToRead } from "../../host/secrets/denied.ts"
import { isSensitive } from "../../host/sensitive.ts"
import { ancestors, Workspace } from "../../host/Workspace.ts"
import { exportedBlocks } from "./exportedLessons.ts"
import { instructionText, mentionsIn } from "./instructionText.ts"
import { parseRule } from "./pathRules.ts"

export interface ProjectFile {
  /** From the repository's root, or in full for one of the user's own. */
  readonly path: string
  readonly text: string
}

const NAMES = ["AGENTS.md", "CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md"]
const RULES = ".claude/rules"
const installed = /(^|\/)(node_modules|vendor|site-packages)(\/|$)/
const MAX_HOPS = 4
/** For all the files together. Every request pays for them. */
const MAX_BYTES = 200_000

const firstFile = (paths: ReadonlyArray<string>) => Effect.findFirst(paths, (path) => isA("File", path))

/** Those that exist, in any letter case. Listing a folder of a million files is slow, so spellings are tried. */
const filesIn = Effect.fnUntraced(function* (folder: string, guard: Guard, names: ReadonlyArray<string> = NAMES) {
  const found = yield* Effect.forEach(names, (name) => {
    const lower = name.toLowerCase()
    const capitalised = lower.replace(/\w(?=[^/]*$)/, (first) => first.toUpperCase())
    return firstFile([name, lower, capitalised, name.replace(/md$/, "MD")].map((spelling) => join(folder, spelling)))
  })
  return Arr.getSomes(found).map((path): Start => ({ path, guard }))
})

/** Says why a file must stay out of the prompt, given the path that names it and the one that links lead to. */
type Guard = (path: string, real: string) => string | undefined

const SECRETS = "it may hold secrets"

/** A repository must not be able to put the user's other files into a prompt, by a link or by an import. */
const projectGuard =
  (root: string, env: Variables): Guard =>
  (path, real) => {
    if (!isInside(root, real)) return "it is outside the repository"
    const isInternal = /(^|\/)\.(git|loop)\//i.test(relative(root, real))
    return isInternal || [path, real].some((each) => isSensitive(each, root, env)) ? SECRETS : undefined
  }

/** The user's own files may lead anywhere, such as into a repository of dotfiles. */
const userGuard =
  (env: Variables): Guard =>
  (_, real) =>
    isSensitive(real, loopFolders(env).config, env) ? SECRETS : undefined

/** A file to read, with all that it imports. */
interface Start {
  readonly path: string
  readonly guard: Guard
  /** Set for a file in `.claude/rules`: the folder that its `paths` start at. */
  readonly base?: string
}

const rulesIn = (folder: string, guard: Guard, base = folder) =>
  Effect.map(
    markdownPaths(join(folder, RULES)),
    Arr.map((name): Start => ({ path: join(folder, RULES, name), guard, base })),
  )

const TOO_LONG = `instructions may take ${MAX_BYTES / 1000} KB in all`

const read = Effect.fnUntraced(function* ({ path, guard, base }: Start) {
  const fs = yield* FileSystem
  const real = yield* realPath(path)
  const objection = guard(path, real)
  if (objection) return yield* Effect.fail(objection)
  const { type, size } = yield* Effect.mapError(fs.stat(real), reasonOf)
  if (type !== "File") return yield* Effect.fail("it is not a file")
  if (size > MAX_BYTES) return yield* Effect.fail(TOO_LONG)
  const bytes = yield* Effect.mapError(fs.readFile(real), reasonOf)
  if (bytes.includes(0)) return yield* Effect.fail("it is not UTF-8 text")
  const rule = base === undefined ? undefined : parseRule(decodeText(bytes))
  const text = instructionText(rule ? Buffer.from(rule.body) : bytes)
  return { real, text, fits: rule?.fits, blocks: exportedBlocks(decodeText(bytes)) }
})

/** Reads instruction files, each followed by what it imports. */
export const makeInstructionReader = Effect.gen(function* () {
  const { root, directory } = yield* Workspace
  const env = yield* Environment
  const { mask } = yield* Secrets
  const isDenied = yield* deniedToRead
  const nameOf = (path: string) => (isInside(root, path) ? relative(root, path) : path)

  /** A rule with `paths` counts only if the file that is `workedOn` is among them. */
  const readAll = Effect.fnUntraced(function* (starts: ReadonlyArray<Start>, workedOn?: string) {
    const files: Array<ProjectFile> = []
    const problems: Array<string> = []
    const exported: Array<{ readonly path: string; readonly body: string }> = []
    const scoped: Array<Start> = []
    const seen = new Set<string>()
    let bytesLeft = MAX_BYTES

    const load: (start: Start, hops: number) => Effect.Effect<void, never, FileSystem> = Effect.fnUntraced(
      function* (start, hops) {
        const { path, guard, base = root } = start
        if (seen.has(path)) return
        seen.add(path)
        const leaveOut = (why: string) => void problems.push(`${nameOf(path)} was left out of the prompt: ${why}.`)
        const file = yield* Effect.either(read(start))
        if (Either.isLeft(file)) return leaveOut(file.left)
        const { real, text, fits, blocks } = file.right
        if (isDenied(path) || isDenied(real)) return leaveOut("a deny rule covers it")
        if (fits && !(workedOn && fits(relative(base, workedOn)))) return void scoped.push(start)
        if (Buffer.byteLength(text) > bytesLeft) return leaveOut(TOO_LONG)
        exported.push(...blocks.map((body) => ({ path: nameOf(real), body: mask(body) })))
        // What names no file, such as `@types/node`, is just text.
        const mentions = hops < MAX_HOPS ? mentionsIn(text) : []
        const pathOf = (name: string) => resolve(dirname(real), expandHome(name, env))
        const imports = Arr.getSomes(yield* Effect.forEach(mentions, (readings) => firstFile(readings.map(pathOf))))
        // CLAUDE.md is often a link to AGENTS.md, a copy of it, or nothing but an import of it.
        const onlyImports = imports.length > 0 && text.split(/\s+/).length === imports.length
        if (text !== "" && !onlyImports && !files.some((other) => other.text === mask(text))) {
          files.push({ path: nameOf(path), text: mask(text) })
          bytesLeft -= Buffer.byteLength(text)
        }
        for (const imported of imports) yield* load({ path: imported, guard }, hops + 1)
      },
    )

    for (const start of starts) yield* load(start, 0)
    return { files, problems, exported, scoped }
  })

  const foldersDownTo = (path: string) =>
    ancestors(path)
      .filter((folder) => isInside(root, folder))
      .reverse()
  const guard = projectGuard(root, env)
  const projectFilesIn = (folders: ReadonlyArray<string>) =>
    Effect.map(Effect.all(folders.flatMap((folder) => [filesIn(folder, guard), rulesIn(folder, guard)])), Arr.flatten)
  let scopedRules: ReadonlyArray<Start> = []

  /** The user's own, then those from the repository's root down to the working folder. */
  const general = Effect.gen(function* () {
    const [home, guard] = [homeFolder(env), userGuard(env)]
    const found = yield* readAll([
      ...(yield* filesIn(loopFolders(env).config, guard, ["AGENTS.md"])),
      ...(yield* filesIn(home, guard, [".claude/CLAUDE.md"])),
      ...(yield* rulesIn(home, guard, root)),
      ...(yield* projectFilesIn(foldersDownTo(directory))),
    ])
    scopedRules = found.scoped
    return found
  })

  /**
   * Those of the other folders on the way to a path, and the rules for it that `general` set aside. An installed
   * package does not get to instruct the agent.
   */
  const onTheWayTo = Effect.fnUntraced(function* (path: string) {
    const folders = foldersDownTo(path).filter((folder) => !isInside(folder, directory))
    const local = yield* projectFilesIn(folders.filter((folder) => !installed.test(relative(root, folder))))
    return yield* readAll([...scopedRules, ...local], path)
  })

  const onItsDisk = Effect.provideService(FileSystem, yield* FileSystem)
  return { general: onItsDisk(general), onTheWayTo: (path: string) => onItsDisk(onTheWayTo(path)) }
})
