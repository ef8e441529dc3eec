import * as fs from "node:fs"
import { dirname, join, relative, resolve } from "node:path"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import { markdownPaths } from "../../config/markdownFiles.ts"
import { Environment, type Variables } from "../../domain/Environment.ts"
import { messageOf } from "../../domain/errors.ts"
import { decodeText } from "../../domain/text.ts"
import { loopFolders } from "../../host/folders.ts"
import { expandHome, homeFolder, isInside } from "../../host/paths.ts"
import { Secrets } from "../../host/Secrets.ts"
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

const attempt = <A>(operation: () => A) => Either.try({ try: operation, catch: messageOf })

const isFile = (path: string): boolean =>
  Either.getOrElse(
    attempt(() => fs.statSync(path, { throwIfNoEntry: false })?.isFile() === true),
    () => false,
  )

/** Those that exist, in any letter case. Listing a folder of a million files is slow, so spellings are tried. */
const filesIn = (folder: string, names = NAMES): Array<string> =>
  names.flatMap((name) => {
    const lower = name.toLowerCase()
    const capitalised = lower.replace(/\w(?=[^/]*$)/, (first) => first.toUpperCase())
    const spellings = [name, lower, capitalised, name.replace(/md$/, "MD")]
    return spellings.map((spelling) => join(folder, spelling)).find(isFile) ?? []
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

const rulesIn = (folder: string, guard: Guard, base = folder): Array<Start> =>
  markdownPaths(join(folder, RULES)).map((name) => ({ path: join(folder, RULES, name), guard, base }))

const TOO_LONG = `instructions may take ${MAX_BYTES / 1000} KB in all`

const read = ({ path, guard, base }: Start) =>
  Either.gen(function* () {
    const real = yield* attempt(() => fs.realpathSync(path))
    const objection = guard(path, real)
    if (objection) return yield* Either.left(objection)
    if ((yield* attempt(() => fs.statSync(real).size)) > MAX_BYTES) return yield* Either.left(TOO_LONG)
    const bytes = yield* attempt(() => fs.readFileSync(real))
    if (bytes.includes(0)) return yield* Either.left("it is not UTF-8 text")
    const rule = base === undefined ? undefined : parseRule(decodeText(bytes))
    const text = instructionText(rule ? Buffer.from(rule.body) : bytes)
    return { real, text, fits: rule?.fits, blocks: exportedBlocks(decodeText(bytes)) }
  })

/** Reads instruction files, each followed by what it imports. */
export const makeInstructionReader = Effect.gen(function* () {
  const { root, directory } = yield* Workspace
  const env = yield* Environment
  const { mask } = yield* Secrets
  const nameOf = (path: string) => (isInside(root, path) ? relative(root, path) : path)

  /** A rule with `paths` counts only if the file that is `workedOn` is among them. */
  const readAll = (starts: ReadonlyArray<Start>, workedOn?: string) => {
    const files: Array<ProjectFile> = []
    const problems: Array<string> = []
    const exported: Array<{ readonly path: string; readonly body: string }> = []
    const scoped: Array<Start> = []
    const seen = new Set<string>()
    let bytesLeft = MAX_BYTES

    const load = (start: Start, hops: number) => {
      const { path, guard, base = root } = start
      if (seen.has(path)) return
      seen.add(path)
      const leaveOut = (why: string) => void problems.push(`${nameOf(path)} was left out of the prompt: ${why}.`)
      const file = read(start)
      if (Either.isLeft(file)) return leaveOut(file.left)
      const { real, text, fits, blocks } = file.right
      if (fits && !(workedOn && fits(relative(base, workedOn)))) return void scoped.push(start)
      if (Buffer.byteLength(text) > bytesLeft)
        return leaveOut(TOO_LONG)
      exported.push(...blocks.map((body) => ({ path: nameOf(real), body: mask(body) })))
      // What names no file, such as `@types/node`, is just text.
      const imports = (hops < MAX_HOPS ? mentionsIn(text) : []).flatMap(
        (readings) => readings.map((each) => resolve(dirname(real), expandHome(each, env))).find(isFile) ?? [],
      )
      // CLAUDE.md is often a link to AGENTS.md, a copy of it, or nothing but an import of it.
      const onlyImports = imports.length > 0 && text.split(/\s+/).length === imports.length
      if (text !== "" && !onlyImports && !files.some((other) => other.text === mask(text))) {
        files.push({ path: nameOf(path), text: mask(text) })
        bytesLeft -= Buffer.byteLength(text)
      }
      for (const imported of imports) load({ path: imported, guard }, hops + 1)
    }

    for (const start of starts) load(start, 0)
    return { files, problems, exported, scoped }
  }

  const foldersDownTo = (path: string) =>
    ancestors(path)
      .filter((folder) => isInside(root, folder))
      .reverse()
  const guard = projectGuard(root, env)
  const projectFilesIn = (folders: ReadonlyArray<string>) =>
    folders.flatMap((folder) => [...filesIn(folder).map((path) => ({ path, guard })), ...rulesIn(folder, guard)])
  let scopedRules: ReadonlyArray<Start> = []

  return {
    /** The user's own, then those from the repository's root down to the working folder. */
    general: () => {
      const [home, guard] = [homeFolder(env), userGuard(env)]
      const own = [...filesIn(loopFolders(env).config, ["AGENTS.md"]), ...filesIn(home, [".claude/CLAUDE.md"])]
      const found = readAll([
        ...own.map((path) => ({ path, guard })),
        ...rulesIn(home, guard, root),
        ...projectFilesIn(foldersDownTo(directory)),
      ])
      scopedRules = found.scoped
      return found
    },
    /**
     * Those of the other folders on the way to a path, and the rules for it that `general` set aside. An installed
     * package does not get to instruct the agent.
     */
    onTheWayTo: (path: string) => {
      const folders = foldersDownTo(path).filter((folder) => !isInside(folder, directory))
      const local = projectFilesIn(folders.filter((folder) => !installed.test(relative(root, folder))))
      return readAll([...scopedRules, ...local], path)
    },
  }
})
