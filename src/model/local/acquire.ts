import { FileSystem } from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import { Environment, type Variables } from "../../domain/Environment.ts"
import { notice } from "../../domain/Event.ts"
import { SetupError } from "../../domain/errors.ts"
import { join } from "../../domain/path.ts"
import { diskFileSystem } from "../../host/fileSystem.ts"
import { exists } from "../../host/files.ts"
import { loopFolders } from "../../host/folders.ts"
import { User } from "../../host/User.ts"
import { download, formatSize } from "./download.ts"
import { ENGINE, ENGINE_BYTES, engineFolder, installEngine } from "./engine.ts"
import { findOnHub } from "./hub.ts"
import { chooseFiles, type HubName, parseName } from "./names.ts"

const folderOf = ({ repository }: HubName, env: Variables) => join(loopFolders(env).cache, "models", repository)

/** npm and the engine work on the real disk, whichever `FileSystem` the caller has. */
const onRealDisk = Effect.provide(diskFileSystem)

const weightsOnDisk = Effect.fnUntraced(function* (name: string | HubName, env: Variables) {
  if (typeof name === "string") return name
  const folder = folderOf(name, env)
  const paths = yield* Effect.orElseSucceed((yield* FileSystem).readDirectory(folder, { recursive: true }), () => [])
  const first = chooseFiles(paths, name.choice)?.[0]
  return first && join(folder, first)
})

export interface Installed {
  readonly engine: string
  readonly weights: string
}

/** Where the engine and the weights are, if both are here. It only looks at the disk. */
export const findInstalled = Effect.fnUntraced(function* (model: string) {
  const env = yield* Environment
  const engine = engineFolder(env)
  const weights = yield* weightsOnDisk(yield* parseName(model, env), env)
  return weights && (yield* exists(engine)) ? Option.some<Installed>({ engine, weights }) : Option.none()
}, onRealDisk)

const askConsent = Effect.fnUntraced(function* (need: string) {
  const user = yield* Effect.serviceOption(User)
  if (Option.isNone(user))
    return yield* new SetupError({ message: `${need} Run loop on a terminal to agree, or add --yes.` })
  const answer = yield* user.value.ask(`${need} Download now?`, ["yes", "no"])
  if (!/^y(es)?$/i.test(answer.trim()))
    return yield* new SetupError({ message: "Nothing was downloaded. Choose another model with -m." })
})

const fetchMissing = Effect.fnUntraced(function* (model: string, mayDownload: boolean) {
  const env = yield* Environment
  const name = yield* parseName(model, env)
  const engine = engineFolder(env)
  const files =
    typeof name === "string" || (yield* weightsOnDisk(name, env))
      ? []
      : (yield* findOnHub(name)).map((file) => ({ file, path: join(folderOf(name, env), file.path) }))
  const missing = [
    ...(files.length > 0 ? [`${model} (${formatSize(files.reduce((sum, { file }) => sum + file.size, 0))})`] : []),
    ...((yield* exists(engine)) ? [] : [`the engine ${ENGINE} (up to ${formatSize(ENGINE_BYTES)})`]),
  ]
  if (missing.length === 0) return
  const need = `The local model needs one download, into ${loopFolders(env).cache}: ${missing.join(" and ")}.`
  yield* mayDownload ? notice(need) : askConsent(need)
  // The engine comes first: where it cannot be had, the weights are of no use.
  yield* installEngine(engine)
  for (const { file, path } of files) yield* download(file, path)
}, onRealDisk)

const oneQuestionAtATime = Effect.unsafeMakeSemaphore(1).withPermits(1)

/** Finds the engine and the weights. What is missing is downloaded, if the user agrees or has done so beforehand. */
export const acquire = (model: string, { mayDownload = false } = {}): Effect.Effect<Installed, SetupError> =>
  Effect.flatMap(
    findInstalled(model),
    Option.match({
      onSome: Effect.succeed,
      onNone: () =>
        oneQuestionAtATime(fetchMissing(model, mayDownload)).pipe(
          Effect.andThen(findInstalled(model)),
          Effect.map(Option.getOrThrow),
        ),
    }),
  )
