import * as Effect from "effect/Effect"
import * as Queue from "effect/Queue"
import { askingUser, type Question } from "../cli/terminalUser.ts"
import type { Input, Update } from "../interactive/FrontEnd.ts"
import type { Completions } from "./completion.ts"
import { makeEditor } from "./editor.ts"
import { LONGEST_RECALLED } from "./promptHistory.ts"
import { takeTerminal } from "./terminal.ts"
import { matchesKey } from "./tui.vendor.ts"
import { makeView } from "./view.ts"

const BELL = "\x07"
/** After this long the user has probably turned to something else. */
const LONG_WAIT_MS = 10_000
const TYPING_PAUSE_MS = 700
const QUIT_HINT = "Ctrl-C again quits."

interface UiOptions {
  readonly completions: Completions
  /** Earlier prompts, oldest first. */
  readonly history: ReadonlyArray<string>
  readonly onPrompt: (text: string) => void
}

/** The terminal UI: it shows updates, asks questions and turns keys into inputs, until the scope closes. */
export const openUi = Effect.fnUntraced(function* ({ completions, history, onPrompt }: UiOptions) {
  const inputs = yield* Queue.unbounded<Input>()
  const send = (input: Input) => void inputs.unsafeOffer(input)
  /** A question has an editor of its own, so that a half-typed message is neither lost nor taken for the answer. */
  let question: { readonly prompt: string; readonly editor: typeof editor } | undefined
  let hint: string | undefined
  let lastKeyAt = 0
  let lastOutput = ""

  const view = makeView((width) => {
    const busyHint = view.isAgentAtWork() ? "Type to steer" : "Type what comes next"
    const placeholder = view.isBusy() ? busyHint : "A task, / for commands, @ for files, ! for the shell"
    return {
      hint,
      asking: question?.prompt,
      editor: question ? question.editor.draw(width, "") : editor.draw(width, placeholder),
    }
  })

  const editor: ReturnType<typeof makeEditor> = makeEditor({
    completions,
    redraw: view.redraw,
    onSubmit: (text) => {
      if (text === "") return
      send({ type: "line", text })
      if (text.length > LONGEST_RECALLED) return
      editor.remember(text)
      onPrompt(text)
    },
  })
  for (const text of history) editor.remember(text)
  const focused = () => question?.editor ?? editor

  const onControlC = (isSecond: boolean) => {
    // While the session is being set up, nothing reads the inputs.
    if (!view.hasStatus()) process.emit("SIGINT", "SIGINT")
    else if (view.isBusy()) send({ type: "interrupt" })
    else if (!focused().isEmpty()) focused().clear()
    else if (isSecond) send({ type: "quit" })
    else hint = QUIT_HINT
  }

  const onKey = (key: string) => {
    const wasWarned = hint === QUIT_HINT
    hint = undefined
    lastKeyAt = Date.now()
    if (matchesKey(key, "ctrl+c")) onControlC(wasWarned)
    else if (matchesKey(key, "escape") && !focused().hasMenu()) send({ type: "interrupt" })
    else if (matchesKey(key, "ctrl+d") && focused().isEmpty()) send({ type: "quit" })
    else if (matchesKey(key, "shift+tab")) send({ type: "line", text: "/plan" })
    else if (matchesKey(key, "ctrl+s")) send({ type: "line", text: "/learn" })
    else if (matchesKey(key, "ctrl+o") && lastOutput) view.print([{ kind: "output", text: lastOutput }])
    else if (matchesKey(key, "ctrl+l")) awayFromView(() => process.stdout.write("\x1b[H\x1b[2J"))
    else if (matchesKey(key, "ctrl+z")) awayFromView(terminal.suspend)
    else focused().press(key)
    view.redraw()
  }

  const awayFromView = (action: () => void) => {
    view.close()
    action()
    view.open()
  }

  const terminal = yield* takeTerminal({
    onKey,
    onPaste: (text) => {
      focused().paste(text)
      view.redraw()
    },
    onResize: view.redraw,
    onStrayOutput: (text) => view.print([{ kind: "lines", lines: [{ text: text.trimEnd(), style: "dim" }] }]),
    onLeave: view.close,
    onHangUp: () => send({ type: "quit" }),
  })
  view.open()

  const ask = Effect.fnUntraced(
    function* ({ text, prompt }: Question) {
      while (!editor.isEmpty() && Date.now() - lastKeyAt < TYPING_PAUSE_MS) yield* Effect.sleep(100)
      // All of it goes to the scrollback: the live area may be too small for a long command.
      view.print([{ kind: "question", text }])
      process.stdout.write(BELL)
      const answer = yield* Effect.async<string>((resume) => {
        const onSubmit = (typed: string) => resume(Effect.succeed(typed))
        question = { prompt, editor: makeEditor({ onSubmit, redraw: view.redraw }) }
      })
      view.print([{ kind: "said", text: answer || "(no answer)" }])
      return answer
    },
    Effect.ensuring(
      Effect.sync(() => {
        question = undefined
        view.redraw()
      }),
    ),
    (yield* Effect.makeSemaphore(1)).withPermits(1),
  )

  const show = (update: Update) =>
    Effect.sync(() => {
      if (update.type === "tool_result" || update.type === "test") lastOutput = update.output
      if (update.type === "idle") {
        if (view.isBusy() && view.busyMs() > LONG_WAIT_MS) process.stdout.write(BELL)
        if (update.unsent.length > 0) editor.paste((editor.isEmpty() ? "" : "\n") + update.unsent.join("\n"))
      }
      view.update(update)
    })

  const user = askingUser(ask, (text) => send({ type: "line", text }))
  return { inputs, show, user, hasStatusLine: true } as const
})
