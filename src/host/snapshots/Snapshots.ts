import { existsSync, mkdirSync, rmSync, statSync } from "node:fs"
import { join, relative } from "node:path"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Option from "effect/Option"
import { Environment, type Variables } from "../../domain/Environment.ts"
import type { SetupError } from "../../domain/errors.ts"
import { randomName } from "../../domain/id.ts"
import { Settings } from "../../domain/Settings.ts"
import { onDisk } from "../disk.ts"
import { git, joinNul, splitNul } from "../git.ts"
import { isInside } from "../paths.ts"
import { Workspace } from "../Workspace.ts"
import { WriteLog } from "../WriteLog.ts"
import { prune } from "./prune.ts"
import { type Change, moveIntoPlace } from "./restore.ts"
import { committedYetIgnored, ignoredPaths, type StoreGit, scan } from "./scan.ts"
import { seedIndex } from "./seed.ts"
import { extract, type Place, storeFiles, whileFilesChange } from "./staging.ts"
import { linkIndex, prepareStore, putFile, sharedIndexOf, storeOf } from "./store.ts"

export type { Change }

/** A snapshot is the hash of a git tree in `loop`'s own store. The user's `.git` is never written to. */
export interface SnapshotsService {
  /** Records every file that is not ignored. The cost follows what changed since the last one. */
  readonly take: Effect.Effect<string, SetupError>
  /** The same, with the paths that it leaves out: the `ignored`, and the `unkept`, which are secret, huge or unreadable. */
  readonly takeAndList: Effect.Effect<
    { snapshot: string; ignored: ReadonlyArray<string>; unkept: ReadonlyArray<string> },
    SetupError
  >
  readonly changes: (from: string, to: string) => Effect.Effect<ReadonlyArray<Change>, SetupError>
  /** A patch, cut at a few megabytes. */
  readonly diff: (from: string, to: string) => Effect.Effect<string, SetupError>
  /** Gives each path its `after` state, whatever it holds now. It fails rather than destroy any other path. */
  readonly apply: (changes: ReadonlyArray<Change>) => Effect.Effect<void, SetupError>
  /** Fills an empty copy of the workspace. With `from`, the copy holds that tree already. */
  readonly checkout: (snapshot: string, options?: { from?: string; env?: Variables }) => Effect.Effect<void, SetupError>
  /** Keeps a tree as a snapshot. With a name, it is exempt from the cap until another takes that name. */
  readonly keep: (tree: string, name?: string) => Effect.Effect<void, SetupError>
  /** Lends a place to work on stored files, away from the workspace. */
  readonly aside: <A, E, R>(use: (place: Place) => Effect.Effect<A, E, R>) => Effect.Effect<A, E | SetupError, R>
  /** Holds the store to its cap. It does the work at most once an hour. */
  readonly tidy: Effect.Effect<void>
  /** Runs git on the store. */
  readonly git: StoreGit
}

const MAX_DIFF_BYTES = 2_000_000
const HOUR_MS = 3_600_000

const parseChanges = (raw: string): Array<Change> => {
  const entry = (mode?: string, hash?: string) => (Number(mode) === 0 ? null : `${mode} ${hash}`)
  const fields = splitNul(raw)
  return Array.from({ length: fields.length / 2 }, (_, index) => {
    const [oldMode, newMode, oldHash, newHash] = (fields[2 * index] ?? "").slice(1).split(" ")
    return { path: fields[2 * index + 1] ?? "", before: entry(oldMode, oldHash), after: entry(newMode, newHash) }
  })
}

const make = Effect.gen(function* () {
  const workspace = yield* Workspace
  const env = yield* Environment
  const writeLog = Option.getOrUndefined(yield* Effect.serviceOption(WriteLog))
  const { max_mb } = (yield* Settings).snapshots
  const { root, origin } = workspace
  const store = storeOf(workspace)

  const advice = "Free some space, or set LOOP_HOME to a writable folder."
  const inStore = <A>(operation: () => A) => onDisk(`Could not write snapshots to ${store}`, operation, advice)
  const prepared = Effect.uninterruptible(yield* Effect.cached(inStore(() => prepareStore(workspace, env))))
  const discard = (...paths: ReadonlyArray<string>) =>
    Effect.forEach(paths, (path) => Effect.ignore(inStore(() => rmSync(path, { force: true, recursive: true }))))

  const gitWith =
    (index: string): StoreGit =>
    (args, options = {}) => {
      const variables = { GIT_DIR: store, GIT_WORK_TREE: root, GIT_INDEX_FILE: index, ...options.env }
      return Effect.zipRight(prepared, git(args, { cwd: root, ...options, env: variables }))
    }
  const sharedIndex = sharedIndexOf(workspace)
  const storeGit = gitWith(sharedIndex)

  const privatePath = () => join(store, "work", randomName())

  /** Each operation works on a private index, so processes need no lock and a killed one leaves none behind. */
  const withIndex = <A, E, R>(use: (index: string) => Effect.Effect<A, E, R>) =>
    Effect.acquireUseRelease(Effect.map(prepared, privatePath), use, (index) => discard(index, `${index}.files`))

  const aside: SnapshotsService["aside"] = (use) =>
    withIndex((index) => {
      const folder = `${index}.files`
      return Effect.flatMap(
        inStore(() => mkdirSync(folder)),
        () => use({ folder, git: gitWith(index) }),
      )
    })

  const keep = (tree: string, name?: string) =>
    inStore(() => putFile(join(store, name ? `refs/named/${name}` : `refs/snapshots/${tree}`), `${tree}\n`))

  // After the first snapshot this process goes by its own index, so that no other changes what it follows.
  const ownIndex = privatePath()
  const temporary = new Set<string>()
  yield* Effect.addFinalizer(() => discard(...temporary))

  let committed: ReadonlyArray<string> | undefined
  /** In a copy, an ignored file that a file tool wrote is work that has nowhere else to go. */
  const wanted = Effect.gen(function* () {
    if (origin)
      return (writeLog?.written() ?? []).filter((path) => isInside(root, path)).map((path) => relative(root, path))
    committed ??= yield* committedYetIgnored(workspace)
    return committed
  })

  const takeWith = (listIgnored: (git: StoreGit) => Effect.Effect<ReadonlyArray<string>, SetupError>) =>
    withIndex(
      Effect.fnUntraced(function* (index) {
        const known = [ownIndex, sharedIndex].find((path) => existsSync(path))
        const indexGit = gitWith(index)
        yield* known ? inStore(() => linkIndex(known, index)) : seedIndex(workspace, indexGit, index)
        const { stale, gone, unkept } = yield* scan(workspace, indexGit, {
          wanted,
          dropIgnored: !origin && known === sharedIndex,
        })
        if (gone.length > 0)
          yield* indexGit(["update-index", "-z", "--force-remove", "--stdin"], { input: joinNul(gone) })
        yield* storeFiles(indexGit, stale)
        const [written, ignored] = yield* Effect.all(
          [indexGit(["write-tree", "--missing-ok"]), listIgnored(indexGit)],
          {
            concurrency: 2,
          },
        )
        const taken = { snapshot: written.trim(), ignored, unkept }
        yield* keep(taken.snapshot)
        if (!existsSync(index)) return taken
        temporary.add(ownIndex)
        const isShared = !origin || existsSync(sharedIndex)
        yield* inStore(() => {
          for (const path of isShared ? [ownIndex, sharedIndex] : [ownIndex]) linkIndex(index, path)
        })
        return taken
      }),
    ).pipe(whileFilesChange, Effect.provideService(Environment, env))

  const compare = (from: string, to: string, flags: ReadonlyArray<string>, maxBytes?: number) =>
    from === to ? Effect.succeed("") : storeGit(["diff-tree", "-r", ...flags, from, to], { maxBytes })

  // The judge and the episode ask for the same patch, which for a large file takes seconds.
  let latest = { from: "", to: "", patch: "" }
  const diff = Effect.fnUntraced(function* (from: string, to: string) {
    if (latest.from !== from || latest.to !== to)
      latest = {
        from,
        to,
        patch: yield* compare(from, to, ["--patch", "--find-renames", "--no-ext-diff"], MAX_DIFF_BYTES),
      }
    return latest.patch
  })

  const apply = (changes: ReadonlyArray<Change>) =>
    aside((place) =>
      Effect.zipRight(
        extract(place, new Map(changes.map(({ path, after }) => [path, after]))),
        onDisk("Could not write the files", () => moveIntoPlace(workspace, place.folder, changes)),
      ),
    )

  const checkout: SnapshotsService["checkout"] = (snapshot, { from, env } = {}) =>
    Effect.suspend(() => {
      if (origin) temporary.add(sharedIndex)
      return storeGit(["read-tree", "-u", ...(from ? ["-m", from] : ["--reset"]), snapshot], { env })
    }).pipe(Effect.zipLeft(discard(ownIndex)))

  const tidy = Effect.gen(function* () {
    const stamp = join(store, "tidied")
    const last = statSync(stamp, { throwIfNoEntry: false })?.mtimeMs
    if (last !== undefined && Date.now() - last < HOUR_MS) return
    yield* inStore(() => putFile(stamp, ""))
    if (last !== undefined) yield* prune(store, storeGit, max_mb)
  })

  return Snapshots.of({
    take: Effect.map(
      takeWith(() => Effect.succeed([])),
      ({ snapshot }) => snapshot,
    ),
    takeAndList: takeWith(ignoredPaths),
    changes: (from, to) => Effect.map(compare(from, to, ["-z", "--no-renames"]), parseChanges),
    diff,
    apply: (changes) => (changes.length === 0 ? Effect.void : Effect.uninterruptible(apply(changes))),
    checkout,
    keep,
    aside,
    tidy: Effect.ignore(tidy),
    git: storeGit,
  })
})

export class Snapshots extends Context.Tag("loop/Snapshots")<Snapshots, SnapshotsService>() {
  static readonly layer = Layer.scoped(Snapshots, make)
}
