import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Schema from "effect/Schema"
import { basename, join, relative } from "../../domain/path.ts"
import { Snapshots } from "../../host/snapshots/Snapshots.ts"
import { Workspace, type WorkspaceValue } from "../../host/Workspace.ts"
import { StoredPath, UNFINISHED } from "../../storage/changes.ts"
import { document } from "../../storage/records.ts"

/** All that it takes to save or clear away a worktree, also after the process that made it has died. */
export const IsolatedRun = Schema.Struct({
  name: StoredPath,
  task: Schema.String,
  /** Only a worktree that is `working` can hold work that is nowhere else. */
  stage: Schema.Literal("starting", "working", "saved"),
  root: StoredPath,
  branch: StoredPath,
  /** The commit that the branch starts from. */
  base: Schema.String,
  /** The snapshot of the user's files that the worktree was filled with. */
  start: Schema.String,
  /** A tree of the loose objects that the user's repository had then. */
  objects: Schema.optional(Schema.String),
  dependencies: Schema.Array(StoredPath),
  /** The worktree's name in the user's git folder. */
  worktree: Schema.optional(StoredPath),
  /** When the worktree was ready. What changed in it later is the task's doing. */
  readyAt: Schema.optional(Schema.Number),
})
export type IsolatedRun = typeof IsolatedRun.Type

export const runRecord = (name: string) => document(`${UNFINISHED}/${name}`, IsolatedRun)

/** Inside the state folder, which the sandbox hides, so that no run can look into another. */
export const worktreePath = (state: string, name: string, userRoot: string): string =>
  join(state, "worktrees", name, basename(userRoot) || "root")

export const workspaceOf = (run: IsolatedRun, user: WorkspaceValue): WorkspaceValue => ({
  ...user,
  root: run.root,
  directory: join(run.root, relative(user.root, user.directory)),
  origin: { root: user.root, dependencies: run.dependencies },
})

/** The worktree as `Workspace`, with `Snapshots` of it, for as long as the scope lasts. */
export const openCopy = (run: IsolatedRun) =>
  Effect.flatMap(Workspace, (user) =>
    Layer.build(Layer.provideMerge(Layer.fresh(Snapshots.layer), Layer.succeed(Workspace, workspaceOf(run, user)))),
  )
