import { FileSystem } from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import { SetupError } from "../../domain/errors.ts"
import { decodeText, tagged } from "../../domain/text.ts"
import { orSetupError } from "../../host/files.ts"
import { kindOfStdin } from "../../host/stdio.ts"
import { report } from "./output.ts"

/** About a million tokens, which is more than models take. */
const MAX_INPUT_BYTES = 4_000_000

const asText = (name: string, bytes: Uint8Array) => {
  if (bytes.length > MAX_INPUT_BYTES) return tooLarge(name)
  return bytes.includes(0)
    ? new SetupError({ message: `${name} is not UTF-8 text.` })
    : Effect.succeed(decodeText(bytes).replaceAll("\r\n", "\n"))
}

const tooLarge = (name: string) =>
  new SetupError({ message: `${name} is over 4 MB. Name the file in the task, and the agent will search it.` })

export const readContextFile = Effect.fnUntraced(function* (path: string) {
  const fs = yield* FileSystem
  const orUnreadable = orSetupError(`Could not read --context ${path}`)
  if ((yield* orUnreadable(fs.stat(path))).size > MAX_INPUT_BYTES) return yield* tooLarge(path)
  return tagged("file", `${path}\n${yield* asText(path, yield* orUnreadable(fs.readFile(path)))}`)
})

/** What is piped in, or nothing where stdin is a terminal or /dev/null. */
export const readPipedInput = Effect.fnUntraced(function* (hasTask: boolean) {
  const kind = kindOfStdin()
  if (kind === "device") return ""
  const chunks: Array<Buffer> = []
  let size = 0
  const toTheEnd = Effect.async<void>((resume) => {
    const finish = () => resume(Effect.void)
    process.stdin
      .on("end", finish)
      .on("error", finish)
      .on("data", (chunk: Buffer) => {
        chunks.push(chunk)
        size += chunk.length
        if (size > MAX_INPUT_BYTES) finish()
      })
  })
  // A shell's pipe ends when its command does, however slow. A parent program's socket is often just left open.
  const whenSilent = Effect.gen(function* () {
    yield* Effect.sleep("1 second")
    if (size === 0 && hasTask && kind === "socket")
      return yield* report("Nothing came on stdin, so the task goes ahead without it.", "dim")
    if (size === 0) yield* report("Waiting for stdin. To give none, add < /dev/null.", "dim")
    return yield* Effect.never
  })
  yield* Effect.race(toTheEnd, whenSilent)
  process.stdin.destroy()
  return yield* asText("The piped input", Buffer.concat(chunks))
})
