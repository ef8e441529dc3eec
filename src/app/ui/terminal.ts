import * as Effect from "effect/Effect"
import { type KeyHandlers, makeKeyboard } from "./keyboard.ts"

/** Bracketed paste, and the keyboard protocol that tells Shift-Enter from Enter. */
const MODES_ON = "\x1b[?2004h\x1b[>1u"
const MODES_OFF = "\x1b[<u\x1b[?2004l"

const ignore = () => {}

interface Handlers extends KeyHandlers {
  readonly onResize: () => void
  /** A log line or a library's warning, which would otherwise land in the middle of the editor. */
  readonly onStrayOutput: (text: string) => void
  readonly onEnter: () => void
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
    handlers.onEnter()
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

  /** Ctrl-C is for the program that has the terminal, though the signal comes to us too. */
  const handOver = () => {
    const listeners = process.listeners("SIGINT")
    process.removeAllListeners("SIGINT").on("SIGINT", ignore)
    stdin.pause()
    leave()
    return () => {
      for (const listener of listeners) process.on("SIGINT", listener)
      process.off("SIGINT", ignore)
      enter()
      stdin.resume()
      process.kill(process.pid, "SIGWINCH")
    }
  }

  return {
    /** Lets another program have the terminal for as long as the effect runs. */
    lend: <A, E, R>(effect: Effect.Effect<A, E, R>) =>
      Effect.acquireUseRelease(
        Effect.sync(handOver),
        () => effect,
        (takeBack) => Effect.sync(takeBack),
      ),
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
