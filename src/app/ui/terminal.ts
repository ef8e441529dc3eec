import * as Effect from "effect/Effect"
import { type KeyHandlers, makeKeyboard } from "./keyboard.ts"

/** Bracketed paste, and the keyboard protocol that tells Shift-Enter from Enter. */
const MODES_ON = "\x1b[?2004h\x1b[>1u"
const MODES_OFF = "\x1b[<u\x1b[?2004l"

interface Handlers extends KeyHandlers {
  readonly onResize: () => void
  /** A log line or a library's warning, which would otherwise land in the middle of the editor. */
  readonly onStrayOutput: (text: string) => void
  /** The terminal is about to be someone else's. */
  readonly onLeave: () => void
  readonly onHangUp: () => void
}

/** Takes over the terminal until the scope closes or the process exits, however that comes about. */
export const takeTerminal = Effect.fnUntraced(function* (handlers: Handlers) {
  const { stdin, stdout, stderr } = process
  const keyboard = makeKeyboard(handlers)
  const writeError = stderr.write

  const divert = (text: string | Uint8Array, ...rest: ReadonlyArray<unknown>) => {
    handlers.onStrayOutput(Buffer.from(text).toString())
    rest.find((argument) => typeof argument === "function")?.()
    return true
  }
  const enter = () => {
    stdin.setRawMode(true)
    stdout.write(MODES_ON)
    if (stderr.isTTY) stderr.write = divert
  }
  const leave = () => {
    stderr.write = writeError
    stdout.write(MODES_OFF)
    stdin.setRawMode(false)
    handlers.onLeave()
  }

  yield* Effect.acquireRelease(
    Effect.sync(() => {
      // The listener for errors stays: once the terminal is gone, even leaving raw mode is one.
      stdin.setEncoding("utf8").on("data", keyboard.feed).on("end", handlers.onHangUp).on("error", handlers.onHangUp)
      stdout.on("resize", handlers.onResize)
      process.on("exit", leave)
      enter()
    }),
    () =>
      Effect.sync(() => {
        process.off("exit", leave)
        stdout.off("resize", handlers.onResize)
        stdin.off("data", keyboard.feed).pause()
        keyboard.stop()
        leave()
      }),
  )

  return {
    /** Ctrl-Z, which raw mode leaves to us. It returns once the shell has brought `loop` back. */
    suspend: () => {
      leave()
      process.kill(0, "SIGTSTP")
      enter()
      // The window may have changed meanwhile.
      process.kill(process.pid, "SIGWINCH")
    },
  }
})
