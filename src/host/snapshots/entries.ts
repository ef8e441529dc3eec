import { basename } from "node:path"
import * as Effect from "effect/Effect"
import { joinNul, splitNul } from "../git.ts"
import { Workspace } from "../Workspace.ts"
import { type Change, type Entry, holdsFile } from "./restore.ts"
import { Snapshots } from "./Snapshots.ts"
import { addToIndex, extract } from "./staging.ts"

/** The snapshot that holds nothing. Git knows it without storing it. */
export const EMPTY = "4b825dc642cb6eb9a060e54bf8d69288fbee4904"

/** Reads the listing of `ls-files --stage` or `ls-tree`. */
export const parseEntries = (listing: string): Map<string, Entry> =>
  new Map(
    splitNul(listing).map((line) => {
      const [, mode, hash, path = ""] = /^(\d+) (?:[a-z]+ )?(\w+)[^\t]*\t(.*)$/s.exec(line) ?? []
      return [path, `${mode} ${hash}`]
    }),
  )

/** Every file of a snapshot. */
export const entriesOf = (snapshot: string) =>
  Effect.flatMap(Snapshots, ({ git }) => Effect.map(git(["ls-tree", "-r", "-z", snapshot]), parseEntries))

/** Stores what some paths hold right now, be they ignored or not. A path that holds no file is left out. */
export const entriesOnDisk = Effect.fnUntraced(function* (paths: ReadonlyArray<string>) {
  const { root } = yield* Workspace
  const input = joinNul(paths.filter((path) => holdsFile(root, path)))
  return yield* (yield* Snapshots).aside(({ git }) =>
    git(["update-index", "-z", "--add", "--stdin"], { input }).pipe(
      Effect.zipRight(git(["ls-files", "-z", "--stage"])),
      Effect.map(parseEntries),
    ),
  )
})

/** A snapshot that holds these files and no others. */
export const treeOf = (entries: ReadonlyMap<string, Entry | null>) =>
  Effect.flatMap(Snapshots, ({ aside, keep }) =>
    aside(({ git }) =>
      addToIndex(git, entries).pipe(
        Effect.zipRight(git(["write-tree"])),
        Effect.map((tree) => tree.trim()),
        Effect.tap(keep),
      ),
    ),
  )

/** Two snapshots that hold the given changes and nothing else. */
export const snapshotsOf = Effect.fnUntraced(function* (changes: ReadonlyArray<Change>) {
  const side = (name: "before" | "after") => treeOf(new Map(changes.map((change) => [change.path, change[name]])))
  return yield* Effect.all({ before: side("before"), after: side("after") }, { concurrency: 2 })
})

export const isIgnoreFile = (path: string): boolean => basename(path) === ".gitignore"

/** Those of the paths that a snapshot's own ignore rules leave out. */
export const ignoredBy = Effect.fnUntraced(function* (snapshot: string, paths: ReadonlyArray<string>) {
  const rules = new Map([...(yield* entriesOf(snapshot))].filter(([path]) => isIgnoreFile(path)))
  const listing = yield* (yield* Snapshots).aside((place) =>
    Effect.zipRight(
      extract(place, rules),
      place.git(["check-ignore", "-z", "--no-index", "--stdin"], {
        cwd: place.folder,
        env: { GIT_WORK_TREE: place.folder },
        input: joinNul(paths.map((path) => `./${path}`)),
        accept: [0, 1],
      }),
    ),
  )
  return new Set(splitNul(listing).map((path) => path.slice(2)))
})
