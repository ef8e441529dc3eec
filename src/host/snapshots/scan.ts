import { accessSync, constants, existsSync, type Stats } from "node:fs"
import { join, relative } from "node:path"
import * as Effect from "effect/Effect"
import { Environment } from "../../domain/Environment.ts"
import { SetupError } from "../../domain/errors.ts"
import { toBytes } from "../fileNames.ts"
import { type GitOptions, git, splitNul } from "../git.ts"
import { holdsSecrets } from "../sensitive.ts"
import type { WorkspaceValue } from "../Workspace.ts"
import { foldersOf, holdsFile, statOf } from "./restore.ts"
import { storeOf } from "./store.ts"

export type StoreGit = (args: ReadonlyArray<string>, options?: Partial<GitOptions>) => Effect.Effect<string, SetupError>

const MAX_FILES = 500_000
const MAX_TOTAL_BYTES = 4 * 2 ** 30
export const MAX_FILE_BYTES = 128 * 2 ** 20
const MAX_LISTING_BYTES = 100 * MAX_FILES

const tooLarge = (root: string) =>
  new SetupError({
    message: `${root} is too large to keep snapshots of: it has over 500,000 files or 4 GB that are not ignored. Run loop in a project's folder, or add what is generated to .gitignore.`,
  })

const uid = process.getuid?.()

/** Whether it is a link, or a file that is readable and not too large. */
export const canBeKept = (path: string, stats: Stats): boolean => {
  try {
    const isOwnAndReadable = stats.uid === uid && (stats.mode & constants.S_IRUSR) !== 0
    if (stats.isFile() && !isOwnAndReadable) accessSync(toBytes(path), constants.R_OK)
    return (stats.isFile() || stats.isSymbolicLink()) && stats.size <= MAX_FILE_BYTES
  } catch {
    return false
  }
}

const listIgnored = ["ls-files", "-z", "--cached", "--ignored", "--exclude-standard"]

/** Asks one of the user's own repositories. A folder that is none has nothing to list. */
const askRepository = (cwd: string, args: ReadonlyArray<string>) =>
  Effect.orElseSucceed(Effect.map(git(args, { cwd }), splitNul), (): Array<string> => [])

/** The files that are committed in spite of the ignore rules. */
export const committedYetIgnored = (workspace: WorkspaceValue) =>
  askRepository(workspace.root, [...listIgnored, `--exclude-from=${join(storeOf(workspace), "info/exclude")}`])

/** The files that no index knows and no rule ignores. */
export const untrackedFiles = (workspace: WorkspaceValue, storeGit: StoreGit) => {
  const { root, directory, origin } = workspace

  /** Git lists a repository inside another as `folder/`. Its files belong in a snapshot like any others. */
  const inNestedRepository = (folder: string) =>
    Effect.zipWith(untrackedIn(folder), askRepository(join(root, folder), ["ls-files", "-z"]), (found, committed) => [
      ...found,
      ...committed.map((path) => folder + path).filter((path) => holdsFile(root, path)),
    ])

  const untrackedIn = (folder: string): Effect.Effect<Array<string>, SetupError> => {
    const cwd = join(root, folder)
    const env = folder === "" ? {} : { GIT_WORK_TREE: cwd, GIT_INDEX_FILE: join(workspace.state, "no-index") }
    return storeGit(["ls-files", "-z", "--others", "--exclude-standard"], {
      cwd,
      env,
      maxBytes: MAX_LISTING_BYTES,
    }).pipe(
      Effect.filterOrFail(
        (listing) => Buffer.byteLength(listing) < MAX_LISTING_BYTES,
        () => tooLarge(root),
      ),
      Effect.flatMap((listing) =>
        Effect.forEach(splitNul(listing), (path) =>
          path.endsWith("/") ? inNestedRepository(folder + path) : Effect.succeed([folder + path]),
        ),
      ),
      Effect.map((groups) => groups.flat()),
    )
  }

  /** The working folder counts even where the repository around it ignores it. */
  const inIgnoredDirectory = Effect.gen(function* () {
    const folder = `${relative(root, directory)}/`
    const ignored =
      directory !== root && (yield* storeGit(["check-ignore", "--no-index", "--", `./${folder}`], { accept: [0, 1] }))
    return ignored ? yield* untrackedIn(folder) : []
  })

  const borrowed = new Set(origin?.dependencies)
  return Effect.map(Effect.all([untrackedIn(""), inIgnoredDirectory], { concurrency: 2 }), (found) =>
    found.flat().filter((path) => borrowed.size === 0 || !foldersOf(path).some((folder) => borrowed.has(folder))),
  )
}

/** What snapshots leave out by an ignore rule, as paths from the root. A folder stands for all that it holds. */
export const ignoredPaths = (storeGit: StoreGit) =>
  Effect.map(storeGit(["ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"]), (listing) =>
    splitNul(listing).map((path) => path.replace(/\/$/, "")),
  )

/** Those of the paths that hold secrets. A file that the user's git tracks is part of the code, whatever its name. */
const secretsAmong = Effect.fnUntraced(function* ({ root, origin }: WorkspaceValue, paths: ReadonlyArray<string>) {
  const env = yield* Environment
  const secrets = new Set(paths.filter((path) => holdsSecrets(`${root}/${path}`, root, env)))
  if (secrets.size > 0 && !origin)
    for (const path of yield* askRepository(root, ["ls-files", "-z"])) secrets.delete(path)
  return secrets
})

/**
 * Compares the files with the index: `stale` are new or changed, and `gone` must go.
 * `unkept` are not ignored, but are secret, huge or unreadable.
 */
export const scan = Effect.fnUntraced(function* (
  workspace: WorkspaceValue,
  storeGit: StoreGit,
  options: {
    /** Files to keep although they are ignored. */
    readonly wanted: Effect.Effect<ReadonlyArray<string>>
    /** Whether to let go of files that have come to be ignored. Within a task they would look deleted. */
    readonly dropIgnored: boolean
  },
) {
  const { root } = workspace
  const [changed, untracked, wanted, ignored] = yield* Effect.all(
    [
      Effect.map(storeGit(["diff-files", "-z", "--name-only"]), splitNul),
      untrackedFiles(workspace, storeGit),
      options.wanted,
      options.dropIgnored ? Effect.map(storeGit(listIgnored), splitNul) : Effect.succeed([]),
    ],
    { concurrency: "unbounded" },
  )
  const found = new Set([...untracked, ...wanted.filter((path) => holdsFile(root, path))])
  // The outer repository's rules have no say in what an inner one commits.
  const isNested = (path: string) => foldersOf(path).some((folder) => existsSync(join(root, folder, ".git")))
  const gone = new Set([
    ...changed.filter((path) => !holdsFile(root, path)),
    ...ignored.filter((path) => !found.has(path) && !isNested(path)),
  ])
  const secrets = yield* secretsAmong(workspace, workspace.origin ? [...found] : untracked)
  const candidates = [...new Set([...changed, ...[...found].filter((path) => !secrets.has(path))])].filter(
    (path) => !gone.has(path),
  )
  if (candidates.length > MAX_FILES) return yield* tooLarge(root)

  const stale: Array<string> = []
  const unkept = [...secrets]
  let total = 0
  for (const path of candidates) {
    const stats = statOf(`${root}/${path}`)
    if (stats && canBeKept(`${root}/${path}`, stats)) {
      stale.push(path)
      total += stats.size
    } else if (stats?.isFile()) unkept.push(path)
  }
  if (total > MAX_TOTAL_BYTES) return yield* tooLarge(root)
  return { stale, gone: [...gone], unkept }
})
