import { FileSystem } from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import { withoutPassword } from "../../agent/extensions/skills/download.ts"
import { Environment } from "../../domain/Environment.ts"
import { SetupError } from "../../domain/errors.ts"
import { randomName } from "../../domain/id.ts"
import { join, resolve } from "../../domain/path.ts"
import { dependenciesAmong } from "../../host/dependencies.ts"
import { exists, isA, orSetupError } from "../../host/files.ts"
import { git, splitNul } from "../../host/git.ts"
import { shortHash } from "../../host/hash.ts"
import { expandHome, isInside } from "../../host/paths.ts"
import { Scratch } from "../../host/Scratch.ts"
import { keyStores } from "../../host/sensitive.ts"
import { Snapshots } from "../../host/snapshots/Snapshots.ts"
import { Workspace, type WorkspaceValue } from "../../host/Workspace.ts"
import { document } from "../../storage/records.ts"
import { importTree } from "../mine/trees.ts"

/** The files that a task starts from, and the folder whose dependencies it borrows, where not the project's. */
export interface Start {
  readonly snapshot: string
  readonly source?: WorkspaceValue["origin"]
}

export const isGitUrl = (repo: string): boolean => /^(https?|ssh|git|file):\/\/|^\w[\w.-]*@[\w.-]+:/.test(repo)

/** A folder that an experiment names. It may come from a stranger, so it must not hand keys to a model. */
export const folderAt = Effect.fnUntraced(function* (base: string, given: string) {
  const env = yield* Environment
  const path = resolve(base, expandHome(given, env))
  if (!(yield* isA("Directory", path))) return yield* new SetupError({ message: `${path} is not a folder.` })
  const folder = yield* (yield* FileSystem).realPath(path).pipe(orSetupError(`Could not open ${path}`))
  const inside = keyStores(env).filter((store) => isInside(folder, store))
  if (keyStores(env).some((store) => isInside(store, folder)) || (yield* Effect.exists(inside, exists)))
    return yield* new SetupError({ message: `${folder} may hold keys, so an experiment cannot use it.` })
  return folder
})

/** A folder's files as they are now, but for the ignored ones. */
export const snapshotFolder = Effect.fnUntraced(function* (root: string) {
  const { aside, keep } = yield* Snapshots
  return yield* aside(
    Effect.fnUntraced(function* (place) {
      const inFolder = (...args: Array<string>) => place.git(args, { cwd: root, env: { GIT_WORK_TREE: root } })
      yield* inFolder("add", "--all")
      const snapshot = (yield* inFolder("write-tree")).trim()
      yield* keep(snapshot)
      const listing = yield* inFolder("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
      const ignored = splitNul(listing).map((path) => path.replace(/\/$/, ""))
      return { snapshot, source: { root, dependencies: dependenciesAmong(root, ignored) } }
    }),
  )
})

const fetchTree = Effect.fnUntraced(function* (url: string, ref: string) {
  const cwd = (yield* Scratch).folder(randomName())
  yield* git(["init", "--quiet", "--bare"], { cwd })
  yield* git(["fetch", "--quiet", "--depth=1", "--", url, ref], { cwd }).pipe(
    Effect.mapError(({ message }) => {
      const why = message.replace(/^.*?: /s, "")
      return new SetupError({ message: withoutPassword(`Could not fetch ${url}: ${why}`) })
    }),
  )
  return yield* importTree(cwd, "FETCH_HEAD")
})

/** A URL is fetched once, so that a resumed experiment needs no network and starts from the same files. */
const pinnedTree = Effect.fnUntraced(function* (url: string, ref: string, fresh: boolean) {
  const name = shortHash(`${url} ${ref}`)
  const pin = document(`evals/sources/${name}.json`, Schema.Struct({ tree: Schema.String }))
  const pinned = fresh ? undefined : yield* pin.read
  if (pinned) return pinned.tree
  const tree = yield* fetchTree(url, ref)
  yield* (yield* Snapshots).keep(tree, `source-${name}`)
  yield* pin.write({ tree })
  return tree
})

export const startOf = Effect.fnUntraced(function* (
  { base, repo, ref }: { readonly base: string; readonly repo?: string | undefined; readonly ref?: string | undefined },
  fresh: boolean,
) {
  const { root } = yield* Workspace
  const start = (snapshot: string, source?: Start["source"]): Start => ({ snapshot, source })
  if (!repo) return start(yield* ref ? importTree(root, ref) : (yield* Snapshots).take)
  if (isGitUrl(repo)) return start(yield* pinnedTree(repo, ref ?? "HEAD", fresh), { root, dependencies: [] })

  const folder = yield* folderAt(base, repo)
  const isBare = yield* Effect.every(["HEAD", "objects"], (name) => exists(join(folder, name)))
  if (isBare) return start(yield* fetchTree(folder, ref ?? "HEAD"), { root, dependencies: [] })
  const { snapshot, source } = yield* snapshotFolder(folder)
  return start(ref ? yield* fetchTree(folder, ref) : snapshot, source)
})
