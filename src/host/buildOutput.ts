import * as fs from "node:fs"
import { basename, dirname, join, relative } from "node:path"
import * as Effect from "effect/Effect"
import { Environment, type Variables } from "../domain/Environment.ts"
import { onDisk } from "./disk.ts"
import { exec } from "./exec.ts"
import { toBytes } from "./fileNames.ts"
import { loopFolders } from "./folders.ts"
import { git, splitNul } from "./git.ts"
import { namesIn } from "./paths.ts"
import { holdsSecrets, isSecretFile } from "./sensitive.ts"
import { type Budget, withinBudget } from "./snapshots/extraFiles.ts"
import { foldersOf, holdsFile, itemsIn, statOf } from "./snapshots/restore.ts"
import { sharedIndexOf, storeOf } from "./snapshots/store.ts"
import type { WorkspaceValue } from "./Workspace.ts"

// An isolated task builds on from where the user's own build stood, as a task in place would. Its worktree gets their
// ignored files, and their modification times, by which build tools tell what is up to date. A replay gets neither:
// its files differ from the user's, and their build output could give the solution away.

type Worktree = WorkspaceValue & Required<Pick<WorkspaceValue, "origin">>

const BUDGET: Budget = { files: 5000, bytes: 64 * 2 ** 20 }

/** Giving a file its time costs about a hundredth of compiling one. With less output than that, it would not pay. */
const SOURCES_PER_OUTPUT = 100

const FAILED = "Could not give the worktree your build output"

/** The folder around a worktree is made just before the snapshot that fills it. What changed later is not in that. */
const startOf = ({ root }: WorkspaceValue): number => fs.statSync(dirname(root)).birthtimeMs

/**
 * Two kinds of folder are never copied. CMake's names the project by its absolute path, so outside the sandbox a copy
 * would build in the user's. Cargo's holds every dependency, and is mostly too large.
 */
const needsOverlay = (folder: string) =>
  ["CMakeCache.txt", ".rustc_info.json"].some((marker) => fs.existsSync(join(folder, marker)))

/** The build folders that the sandbox shows through an overlay. A folder that the worktree lacks is an ignored one. */
export const overlaidBuildFolders = ({ root, directory, origin }: WorkspaceValue): Array<string> => {
  if (!origin) return []
  return [...new Set(["", relative(root, directory)])]
    .flatMap((folder) => namesIn(join(origin.root, folder)).map((name) => join(folder, name)))
    .filter((path) => !fs.existsSync(join(root, path)) && needsOverlay(join(origin.root, path)))
}

/** The files and folders at an ignored path. Secrets, other checkouts and what is borrowed are left out. */
const listIgnored = ({ origin }: Worktree, entry: string, isSkipped: (path: string) => boolean) => {
  const [files, folders]: [Array<string>, Array<string>] = [[], []]
  const add = (path: string, isFolder: boolean) => {
    const full = join(origin.root, path)
    if (isSkipped(path)) return
    if (!isFolder) files.push(path)
    else if (!needsOverlay(full) && !fs.existsSync(join(full, ".git"))) folders.push(path)
  }
  add(entry, statOf(join(origin.root, entry))?.isDirectory() ?? false)
  for (const folder of folders) {
    for (const { name, isFolder } of itemsIn(join(origin.root, folder))) add(join(folder, name), isFolder)
    if (files.length + folders.length > BUDGET.files) return { base: origin.root, path: entry, files: undefined }
  }
  return { base: origin.root, path: entry, files, folders }
}

const setTimes = (path: string, { atimeMs, mtimeMs }: fs.Stats) =>
  fs.lutimesSync(toBytes(path), atimeMs / 1000, mtimeMs / 1000)

/** Copies the smallest ignored files and folders, each whole or not at all. Gives the number of files. */
const copyIgnoredFiles = (worktree: Worktree, ignored: ReadonlyArray<string>, env: Variables): number => {
  const { root, origin } = worktree
  const start = startOf(worktree)
  const listed = new Set(ignored)
  const borrowed = new Set([
    ...origin.dependencies,
    ...Object.values(loopFolders(env)).map((folder) => relative(origin.root, folder)),
  ])
  const isSkipped = (path: string) =>
    borrowed.has(path) || basename(path) === ".loop" || holdsSecrets(join(origin.root, path), origin.root, env)
  const groups = ignored
    .filter((path) => !foldersOf(path).some((folder) => listed.has(folder) || borrowed.has(folder)))
    .map((entry) => listIgnored(worktree, entry, isSkipped))
  const { kept, unkept } = withinBudget(groups, BUDGET)

  // Gradle, for one, runs a step again if a folder that it left empty is gone.
  const tooLarge = new Set(unkept)
  for (const { path, folders = [] } of groups)
    if (!tooLarge.has(join(origin.root, path)))
      for (const folder of folders) fs.mkdirSync(toBytes(join(root, folder)), { recursive: true })

  const copy = (path: string, stats: fs.Stats) => {
    const [source, target] = [join(origin.root, path), join(root, path)]
    fs.mkdirSync(toBytes(dirname(target)), { recursive: true })
    if (stats.isSymbolicLink()) {
      const link = fs.readlinkSync(toBytes(source))
      return fs.symlinkSync(
        link.startsWith(`${origin.root}/`) ? root + link.slice(origin.root.length) : link,
        toBytes(target),
      )
    }
    fs.copyFileSync(toBytes(source), toBytes(target), fs.constants.COPYFILE_EXCL | fs.constants.COPYFILE_FICLONE)
    // What was written after the snapshot may have been built from files that the worktree does not have.
    if ((statOf(source)?.ctimeMs ?? start) < start) setTimes(target, stats)
    else fs.unlinkSync(toBytes(target))
  }
  const files = kept.get(origin.root) ?? []
  for (const { path, stats } of files) {
    try {
      copy(path, stats)
    } catch (error) {
      // The worktree has the file already, or the user has just removed it.
      if (!["EEXIST", "ENOENT"].includes((error as NodeJS.ErrnoException).code ?? "")) throw error
    }
  }
  return files.length
}

/** Runs git on the worktree with `loop`'s own index of it. The agent may have changed the worktree's git files. */
const storeGit = (worktree: WorkspaceValue, args: ReadonlyArray<string>) =>
  git(args, {
    cwd: worktree.root,
    env: { GIT_DIR: storeOf(worktree), GIT_WORK_TREE: worktree.root, GIT_INDEX_FILE: sharedIndexOf(worktree) },
  })

/** Gives a freshly filled worktree the user's `ignored` files, and its other files the times that the user's have. */
export const lendBuildOutput = Effect.fnUntraced(function* (worktree: Worktree, ignored: ReadonlyArray<string>) {
  const { root, origin } = worktree
  const env = yield* Environment
  const copied = yield* onDisk(FAILED, () => copyIgnoredFiles(worktree, ignored, env))
  const hasOverlay = overlaidBuildFolders(worktree).length > 0
  if (copied === 0 && !hasOverlay) return
  const sources = splitNul(yield* storeGit(worktree, ["ls-files", "-z"]))
  if (copied * SOURCES_PER_OUTPUT < sources.length && !hasOverlay) return
  yield* onDisk(FAILED, () => {
    const start = startOf(worktree)
    for (const path of sources) {
      const stats = statOf(`${origin.root}/${path}`)
      // A file that the user has changed since the snapshot stays new, and so is compiled again.
      if (stats?.isFile() && stats.ctimeMs < start) setTimes(`${root}/${path}`, stats)
    }
  })
  // Or every later look at the worktree would read every file.
  yield* storeGit(worktree, ["update-index", "-q", "--refresh"])
})

/**
 * An overlay shows the user's folder as it is now. If they build during the task, their output is newer than the
 * agent's edits, and would pass for up to date. This gives a check that then makes all sources newer still, and says
 * whether it had to.
 */
export const makeBuildCheck = (worktree: WorkspaceValue, folders: ReadonlyArray<string>) => {
  const { root, origin } = worktree
  if (!origin || folders.length === 0) return Effect.succeed(false)
  let since = startOf(worktree)
  return Effect.gen(function* () {
    const search = [...folders.map((path) => `./${path}`), "-newerct", `@${since / 1000}`, "-print", "-quit"]
    const { exitCode, stdout } = yield* exec("find", search, { cwd: origin.root })
    if (exitCode === 0 && stdout.length === 0) return false
    const now = new Date()
    const sources = yield* storeGit(worktree, ["ls-files", "-z", "--cached", "--others", "--exclude-standard"])
    yield* onDisk(FAILED, () => {
      // A secret file that has been touched would count as the task's work.
      for (const path of splitNul(sources).filter((each) => holdsFile(root, each) && !isSecretFile(join(root, each))))
        fs.lutimesSync(toBytes(join(root, path)), now, now)
    })
    since = now.getTime()
    return true
  })
}
