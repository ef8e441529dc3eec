import { spawn } from "node:child_process"
import { FileSystem } from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import { Environment } from "../../domain/Environment.ts"
import { SetupError } from "../../domain/errors.ts"
import { decodeText } from "../../domain/text.ts"

/** Opens a text in the user's editor, and gives what they saved. The terminal has to be free for it. */
export const editElsewhere = Effect.fnUntraced(
  function* (text: string) {
    const fs = yield* FileSystem
    const env = yield* Environment
    const editor = env.VISUAL || env.EDITOR || "vi"
    const file = `${yield* fs.makeTempDirectoryScoped({ prefix: "loop-" })}/prompt.md`
    yield* fs.writeFileString(file, text)
    const exitCode = yield* Effect.async<number | null>((resume) => {
      // As git does it, so that the variable may hold arguments, such as `code --wait`.
      const child = spawn("sh", ["-c", `${editor} "$1"`, "sh", file], { stdio: "inherit", env })
      child.on("error", () => resume(Effect.succeed(null))).on("exit", (code) => resume(Effect.succeed(code)))
      return Effect.sync(() => child.kill())
    })
    if (exitCode !== 0)
      return yield* new SetupError({ message: `${editor} failed, so the text is as it was. Check $EDITOR.` })
    return decodeText(yield* fs.readFile(file)).trimEnd()
  },
  Effect.scoped,
  Effect.mapError(({ message }) => new SetupError({ message })),
)
