import * as Effect from "effect/Effect"
import { notice } from "../../domain/Event.ts"
import { join } from "../../domain/path.ts"
import { plural } from "../../domain/text.ts"
import { treeOfFiles } from "../../host/snapshots/extraFiles.ts"
import { applyGitChanges } from "../../host/snapshots/gitState.ts"
import { filesBelow, reversed, statOf } from "../../host/snapshots/restore.ts"
import { Snapshots } from "../../host/snapshots/Snapshots.ts"
import { userGit, userGitFolder } from "./repository.ts"

// An isolated agent commits to the user's repository, so it can write where the loose objects are. The packs are read-only.

/** Stores the repository's loose objects as a tree. */
export const keepLooseObjects = Effect.flatMap(userGitFolder, (gitFolder) => {
  const base = join(gitFolder, "objects")
  const files = filesBelow(base, "").flatMap((path) => {
    const stats = /^[0-9a-f]{2}\/[0-9a-f]+$/.test(path) ? statOf(join(base, path)) : undefined
    return stats ? { path, stats } : []
  })
  return treeOfFiles(base, files)
})

/** Brings back those of the `kept` objects that have been removed or damaged, and not just packed. */
export const restoreLooseObjects = Effect.fnUntraced(function* (kept: string | undefined) {
  if (kept === undefined) return
  const changes = (yield* (yield* Snapshots).changes(kept, yield* keepLooseObjects)).filter(({ before }) => before)
  if (changes.length === 0) return
  const idOf = (path: string) => path.replace("/", "")
  const input = changes.map(({ path }) => idOf(path)).join("\n")
  const found = new Set((yield* userGit(["cat-file", "--batch-check"], { input })).match(/^\w+(?= \w+ \d+$)/gm))
  const lost = changes.filter(({ path, after }) => after !== null || !found.has(idOf(path)))
  if (lost.length === 0) return
  const folder = yield* userGitFolder
  yield* applyGitChanges(lost.map((change) => ({ ...reversed(change), folder, path: `objects/${change.path}` })))
  yield* notice(`Brought back ${plural(lost.length, "object file")} that the task had removed from your repository.`)
})
