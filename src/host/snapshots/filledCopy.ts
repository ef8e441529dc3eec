import { join } from "node:path"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { onDisk } from "../disk.ts"
import { git } from "../git.ts"
import { Workspace } from "../Workspace.ts"
import { Snapshots } from "./Snapshots.ts"
import { putFile } from "./store.ts"

/** One commit that holds the snapshot: `git diff` works, and no history can give a solution away. */
const giveRepository = Effect.fnUntraced(function* (snapshot: string) {
  const { root } = yield* Workspace
  const identity = ["-c", "user.name=loop", "-c", "user.email=loop@localhost"]
  const inCopy = (...args: Array<string>) => git([...identity, ...args], { cwd: root })
  yield* inCopy("init", "--quiet", "--template=", "--initial-branch=main")
  yield* onDisk("Could not fill a copy", () =>
    putFile(join(root, ".git/info/attributes"), "* -text -filter -ident -working-tree-encoding\n"),
  )
  const pack = ["pack-objects", "--quiet", "--revs", "--window=0", join(root, ".git/objects/pack/pack")]
  yield* (yield* Snapshots).git(pack, { input: `${snapshot}\n` })
  const commit = yield* inCopy("commit-tree", "--no-gpg-sign", "-m", "Start", snapshot)
  yield* inCopy("reset", "--quiet", "--no-refresh", commit.trim())
})

/** Fills the copy that is the current `Workspace`. While it lasts, the copy's snapshots need not read every file. */
export const filledCopy = (snapshot: string) =>
  Effect.flatMap(Snapshots, (snapshots) => snapshots.checkout(snapshot)).pipe(
    Effect.zipRight(giveRepository(snapshot)),
    Layer.effectDiscard,
    Layer.provide(Layer.fresh(Snapshots.layer)),
  )
