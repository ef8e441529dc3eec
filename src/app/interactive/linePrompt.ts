import { clearScreenDown, createInterface, cursorTo, moveCursor, type ReadLineOptions } from "node:readline"
import * as Effect from "effect/Effect"
import * as Queue from "effect/Queue"
import { Environment } from "../../domain/Environment.ts"
import { report } from "../cli/output.ts"
import { askingUser, type Question, withChoices } from "../cli/terminalUser.ts"
import type { Input, Show } from "./FrontEnd.ts"
import { showAsLines } from "./lineOutput.ts"

const PROMPT = "> "

/** Readline on stdin, for as long as the scope lasts. */
export const openLines = (options: Omit<ReadLineOptions, "input">) =>
  Effect.acquireRelease(
    Effect.sync(() => createInterface({ input: process.stdin, ...options })),
    (lines) => Effect.sync(() => lines.close()),
  )

/** A prompt on a terminal. What is printed meanwhile goes above it, and the half-typed line is drawn again. */
export const openPrompt = Effect.gen(function* () {
  const inputs = yield* Queue.unbounded<Input>()
  const send = (input: Input) => void inputs.unsafeOffer(input)
  const output = process.stderr
  const canRedraw = (yield* Environment).TERM !== "dumb"
  const lines = yield* openLines({ output, prompt: PROMPT })
  let onAnswer: ((answer: string) => void) | undefined
  let isClosed = false
  let isBusy = false

  const erasePrompt = () => {
    if (isClosed) return
    if (!canRedraw) return void output.write(lines.line === "" ? "\r" : "\n")
    moveCursor(output, 0, -lines.getCursorPos().rows)
    cursorTo(output, 0)
    clearScreenDown(output)
  }
  const drawPrompt = () => {
    if (isClosed) return
    // Readline would move up by the rows that it last drew, and those are gone.
    Object.assign(lines, { prevRows: 0 }).prompt(true)
    if (!canRedraw) output.write(lines.line)
  }
  const around = (writing: Effect.Effect<void>) =>
    Effect.acquireUseRelease(
      Effect.sync(erasePrompt),
      () => writing,
      () => Effect.sync(drawPrompt),
    )

  lines.on("line", (text) => {
    if (onAnswer) return onAnswer(text)
    send({ type: "line", text })
    lines.prompt()
  })
  lines.on("SIGINT", () => {
    if (isBusy) send({ type: "interrupt" })
    else if (lines.line === "") send({ type: "quit" })
    else swap(lines.getPrompt(), "")
  })
  lines.on("close", () => {
    if (!isClosed) output.write("\n")
    isClosed = true
    send({ type: "quit" })
  })
  yield* Effect.addFinalizer(() =>
    Effect.sync(() => {
      erasePrompt()
      isClosed = true
    }),
  )
  lines.prompt()

  /** Swaps the prompt and the half-typed line after it. */
  const swap = (prompt: string, typed: string) => {
    const before = lines.line
    if (isClosed) return before
    lines.write(null, { ctrl: true, name: "e" })
    lines.write(null, { ctrl: true, name: "u" })
    lines.setPrompt(prompt)
    lines.prompt()
    lines.write(typed)
    return canRedraw ? before : ""
  }

  const ask = (question: Question) =>
    Effect.acquireUseRelease(
      Effect.map(around(report(withChoices(question), "yellow")), () => swap(`${question.prompt} `, "")),
      () =>
        Effect.async<string>((resume) => {
          onAnswer = (answer) => resume(Effect.succeed(answer))
        }),
      (typed) =>
        Effect.sync(() => {
          onAnswer = undefined
          swap(PROMPT, typed)
        }),
    )

  const oneAtATime = (yield* Effect.makeSemaphore(1)).withPermits(1)
  const user = askingUser((question) => oneAtATime(ask(question)))
  const write = showAsLines(around)
  const show: Show = (update) =>
    Effect.suspend(() => {
      if (update.type === "busy" || update.type === "idle") isBusy = update.type === "busy"
      return write(update)
    })
  return { inputs, user, show }
})
