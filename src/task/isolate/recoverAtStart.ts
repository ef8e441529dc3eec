import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Schema from "effect/Schema"
import { notice } from "../../domain/Event.ts"
import { join } from "../../domain/path.ts"
import { Settings, SettingsSchema } from "../../domain/Settings.ts"
import { diskFileSystem } from "../../host/fileSystem.ts"
import { listFolder } from "../../host/files.ts"
import { Secrets } from "../../host/Secrets.ts"
import { Snapshots } from "../../host/snapshots/Snapshots.ts"
import { findWorkspace, Workspace, type WorkspaceValue } from "../../host/Workspace.ts"
import { UNFINISHED } from "../../storage/changes.ts"
import { diskStorage } from "../../storage/disk.ts"

/** No setting bears on recovery, so it works where the config is broken. */
const servicesOn = (workspace: WorkspaceValue) =>
  Layer.mergeAll(Snapshots.layer, diskStorage, Secrets.layer).pipe(
    Layer.provideMerge(diskFileSystem),
    Layer.provideMerge(Layer.succeed(Workspace, workspace)),
    Layer.provideMerge(Layer.succeed(Settings, Schema.decodeSync(SettingsSchema)({}))),
  )

/** For every command to call first. Where nothing was left unfinished, it costs a look at one folder. */
export const recoverAtStart = Effect.fnUntraced(
  function* (directory: string) {
    const workspace = yield* findWorkspace(directory)
    const unfinished = yield* listFolder(join(workspace.state, UNFINISHED))
    if (unfinished.length === 0) return
    const { finishAbandonedWork } = yield* Effect.promise(() => import("./recover.ts"))
    yield* finishAbandonedWork.pipe(
      Effect.provide(servicesOn(workspace)),
      Effect.catchAll(({ message }) => notice(`Could not finish what a killed loop left: ${message}`)),
    )
  },
  Effect.provide(diskFileSystem),
  Effect.ignore,
)
