import { createReadStream } from "node:fs"
import { appendFile } from "node:fs/promises"
import { join } from "node:path"
import * as Effect from "effect/Effect"
import { onDisk } from "../../host/disk.ts"
import { git } from "../../host/git.ts"
import { Scratch } from "../../host/Scratch.ts"
import { Snapshots } from "../../host/snapshots/Snapshots.ts"
import { storeOf } from "../../host/snapshots/store.ts"
import { Workspace } from "../../host/Workspace.ts"
import { exclusively } from "../../storage/records.ts"
import { COPY_FAILED } from "../replay/copy.ts"
import { makeKeyFilter } from "./keyFiles.ts"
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

/**
 * Gives a function that sends a snapshot as a git bundle, once, and tells which tree and bundles a worker needs for it.
 * The first goes whole, and each later one as its difference from the first.
 */
export const makeSender = Effect.fnUntraced(function* (put: (field: string, piece: Buffer) => Promise<unknown>) {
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
    yield* onDisk(COPY_FAILED, async () => {
      let index = 0
      for await (const piece of createReadStream(join(cwd, "out.bundle"), { highWaterMark: PIECE_BYTES }))
        await put(pieceName(commit, index++), piece)
    })
    const bundles = [...first, commit]
    first = bundles.slice(0, 1)
    return { tree, bundles }
  }, oneAtATime)
  return yield* Effect.cachedFunction(send)
})

/** Brings a bundle into the worker's store, unless it is there. */
export const receiveBundle = Effect.fnUntraced(function* ({ send }: Connection, batch: string, commit: string) {
  const store = yield* Snapshots
  const download = store.aside(
    Effect.fnUntraced(function* ({ folder }) {
      const file = join(folder, "in.bundle")
      for (let index = 0; ; index++) {
        const piece = yield* send((redis) => redis.hgetBuffer(keys.batch(batch), pieceName(commit, index)))
        if (!piece) return yield* store.git(["bundle", "unbundle", file])
        yield* onDisk(COPY_FAILED, () => appendFile(file, piece))
      }
    }),
  )
  const isMissing = Effect.map(store.git(["cat-file", "--batch-check"], { input: commit }), (line) =>
    line.includes("missing"),
  )
  // Keeping it anew marks it as lately used.
  yield* exclusively("bundles")(Effect.zipRight(Effect.whenEffect(download, isMissing), store.keep(commit)))
})
