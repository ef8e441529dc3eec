import { FileSystem } from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import * as Stream from "effect/Stream"
import { PROJECT_CONFIG } from "../../config/trust.ts"
import { Environment } from "../../domain/Environment.ts"
import { notice } from "../../domain/Event.ts"
import { SetupError } from "../../domain/errors.ts"
import { join } from "../../domain/path.ts"
import { oneLine } from "../../domain/text.ts"
import { orSetupError, reasonOf } from "../../host/files.ts"
import { git } from "../../host/git.ts"
import { Scratch } from "../../host/Scratch.ts"
import { isEnvFile, isSensitive } from "../../host/sensitive.ts"
import { entriesOf, treeOf } from "../../host/snapshots/entries.ts"
import { Snapshots } from "../../host/snapshots/Snapshots.ts"
import { storeOf } from "../../host/snapshots/store.ts"
import { Workspace } from "../../host/Workspace.ts"
import { exclusively } from "../../storage/records.ts"
import { isTestFile } from "../../task/judge/evidence.ts"
import { COPY_FAILED } from "../replay/copy.ts"
import { keys } from "./protocol.ts"
import type { Connection } from "./redis.ts"

/** In pieces, a bundle of any size needs little memory and holds up no heartbeat. */
const PIECE_BYTES = 1 << 20
const pieceName = (commit: string, index: number) => `${commit}-${index}`

/** The same tree always makes the same commit, so a worker knows it from an earlier batch. */
const fixedAuthor = Object.fromEntries(
  ["GIT_AUTHOR", "GIT_COMMITTER"].flatMap((who) => [
    [`${who}_NAME`, "loop"],
    [`${who}_EMAIL`, "loop@localhost"],
    [`${who}_DATE`, "2000-01-01T00:00:00Z"],
  ]),
)

/** The project's config may hold keys too. No replay reads it, so leaving it out needs no notice. */
const isLoopConfig = (path: string) => `/${path}`.endsWith(`/${PROJECT_CONFIG}`)

/** Gives a function that takes the files that may hold keys out of a snapshot, be they committed or not. */
const makeKeyFilter = () => {
  const told = new Set<string>()
  return Effect.fnUntraced(function* (snapshot: string) {
    const { root } = yield* Workspace
    const env = yield* Environment
    // A key file among the tests is a fixture, and they would fail without it.
    const holdsKeys = (path: string) =>
      isEnvFile(path) || (isSensitive(join(root, path), root, env) && !isTestFile(path))
    const files = yield* entriesOf(snapshot)
    const withheld = [...files.keys()].filter((path) => holdsKeys(path) || isLoopConfig(path))
    if (withheld.length === 0) return snapshot

    const untold = withheld.filter((path) => !told.has(path) && !isLoopConfig(path))
    if (untold.length > 0)
      yield* notice(
        `Not sent to workers, as they may hold keys: ${oneLine(untold.join(", "), 300)}. If tests need their variables, set those for \`loop worker\`.`,
      )
    for (const path of withheld) {
      told.add(path)
      files.delete(path)
    }
    return yield* treeOf(files)
  })
}

/**
 * Gives a function that sends a snapshot as a git bundle, once, and tells which tree and bundles a worker needs for it.
 * The first goes whole, and each later one as its difference from the first.
 */
export const makeSender = Effect.fnUntraced(function* (
  put: (field: string, piece: Buffer) => Effect.Effect<unknown, SetupError>,
) {
  const fs = yield* FileSystem
  // A bundle needs commits and a ref. They are made in a repository apart, which borrows the store's objects.
  const cwd = (yield* Scratch).folder("bundles")
  const env = {
    ...fixedAuthor,
    GIT_ALTERNATE_OBJECT_DIRECTORIES: JSON.stringify(join(storeOf(yield* Workspace), "objects")),
  }
  const run = (...args: Array<string>) => git(["--git-dir=.", ...args], { cwd, env })
  yield* run("init", "--quiet", "--bare", "--template=")
  const oneAtATime = (yield* Effect.makeSemaphore(1)).withPermits(1)
  const withoutKeys = makeKeyFilter()
  let first: Array<string> = []

  const send = Effect.fnUntraced(function* (snapshot: string) {
    const tree = yield* withoutKeys(snapshot)
    const parents = first.flatMap((commit) => ["-p", commit])
    const commit = (yield* run("commit-tree", "--no-gpg-sign", "-m", "Snapshot", ...parents, tree)).trim()
    yield* run("update-ref", "refs/snapshot", commit)
    yield* run("bundle", "create", "--quiet", "out.bundle", "refs/snapshot", ...first.map((commit) => `^${commit}`))
    yield* fs.stream(join(cwd, "out.bundle"), { chunkSize: PIECE_BYTES, bufferSize: 1 }).pipe(
      Stream.mapError((error) => new SetupError({ message: `${COPY_FAILED}: ${reasonOf(error)}` })),
      Stream.zipWithIndex,
      Stream.runForEach(([piece, index]) => put(pieceName(commit, index), Buffer.from(piece))),
    )
    const bundles = [...first, commit]
    first = bundles.slice(0, 1)
    return { tree, bundles }
  }, oneAtATime)
  return yield* Effect.cachedFunction(send)
})

/** Brings a bundle into the worker's store, unless it is there. */
export const receiveBundle = Effect.fnUntraced(function* ({ send }: Connection, batch: string, commit: string) {
  const fs = yield* FileSystem
  const store = yield* Snapshots
  const download = store.aside(
    Effect.fnUntraced(function* ({ folder }) {
      const file = join(folder, "in.bundle")
      for (let index = 0; ; index++) {
        const piece = yield* send((redis) => redis.hgetBuffer(keys.batch(batch), pieceName(commit, index)))
        if (!piece) return yield* store.git(["bundle", "unbundle", file])
        yield* fs.writeFile(file, piece, { flag: "a" }).pipe(orSetupError(COPY_FAILED))
      }
    }),
  )
  const isMissing = Effect.map(store.git(["cat-file", "--batch-check"], { input: commit }), (line) =>
    line.includes("missing"),
  )
  // Keeping it anew marks it as lately used.
  yield* exclusively("bundles")(Effect.zipRight(Effect.whenEffect(download, isMissing), store.keep(commit)))
})
