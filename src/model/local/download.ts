import { createHash } from "node:crypto"
// biome-ignore lint/style/noRestrictedImports: gigabytes are piped from a socket to the disk that the engine reads
import { createReadStream, createWriteStream, existsSync, promises, statSync } from "node:fs"
import { pipeline } from "node:stream/promises"
import * as Effect from "effect/Effect"
import * as Schedule from "effect/Schedule"
import { emit } from "../../domain/Event.ts"
import { messageOf, SetupError } from "../../domain/errors.ts"
import { basename } from "../../domain/path.ts"
import { exclusively } from "./exclusively.ts"
import { getFromHub, type HubFile } from "./hub.ts"

const RETRIES = 3

export const formatSize = (bytes: number): string =>
  bytes >= 1e9 ? `${(bytes / 1e9).toFixed(1)} GB` : `${Math.ceil(bytes / 1e6)} MB`

const sizeOf = (path: string) => statSync(path, { throwIfNoEntry: false })?.size ?? 0

const attempt = <A>(step: (signal: AbortSignal) => Promise<A>) =>
  Effect.tryPromise({ try: step, catch: (error) => error })

const fetchRest = Effect.fnUntraced(function* (file: HubFile, part: string) {
  const have = sizeOf(part)
  if (have >= file.size) return
  const response = yield* getFromHub(file.url, have > 0 ? { range: `bytes=${have}-` } : {})
  // A server that ignores the range sends it all again.
  const flags = response.statusCode === 206 ? "a" : "w"
  yield* attempt((signal) => pipeline(response, createWriteStream(part, { flags }), { signal }))
  if (sizeOf(part) < file.size) yield* Effect.fail(new Error("the file came short"))
}, Effect.scoped)

const isIntact = async ({ size, sha256 }: HubFile, part: string, signal: AbortSignal) => {
  const hash = createHash("sha256")
  await pipeline(createReadStream(part, { highWaterMark: 1 << 20 }), hash, { signal })
  return sizeOf(part) === size && (sha256 === undefined || hash.digest("hex") === sha256)
}

const fetchFile = Effect.fnUntraced(function* (file: HubFile, path: string) {
  if (existsSync(path)) return
  const name = basename(path)
  const part = `${path}.part`

  let shown: number | undefined
  const showProgress = Effect.suspend(() => {
    const percent = Math.min(100, Math.floor((100 * sizeOf(part)) / file.size))
    const from = shown
    shown = percent
    const label = `${name} (${formatSize(file.size)})`
    const milestone = from === undefined || Math.floor(percent / 10) !== Math.floor(from / 10)
    return percent === from ? Effect.void : emit({ type: "progress", label, percent, milestone })
  })

  const transfer = fetchRest(file, part).pipe(
    Effect.retry({
      schedule: Schedule.exponential("250 millis"),
      times: RETRIES,
      while: (error) => !(error instanceof SetupError),
    }),
    Effect.raceFirst(Effect.forever(Effect.andThen(showProgress, Effect.sleep("200 millis")))),
  )
  const keep = attempt(async (signal) => {
    if (await isIntact(file, part, signal)) return promises.rename(part, path)
    await promises.rm(part)
    throw new SetupError({ message: `${name} came damaged, and was deleted. Run loop again to download it afresh.` })
  })
  yield* Effect.mapError(Effect.all([transfer, showProgress, keep]), (error) =>
    error instanceof SetupError
      ? error
      : new SetupError({ message: `The download of ${name} stopped (${messageOf(error)}). Run loop again to go on.` }),
  )
})

/** Goes on where an earlier try stopped. The file gets its name only once its checksum is right. */
export const download = (file: HubFile, path: string) => exclusively(path, fetchFile(file, path))
