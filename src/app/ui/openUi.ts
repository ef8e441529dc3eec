import type { FileSystem } from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import * as FiberSet from "effect/FiberSet"
import * as Queue from "effect/Queue"
import type { SetupError } from "../../domain/errors.ts"
import { askingUser, type Question } from "../cli/terminalUser.ts"
import type { Input, TerminalUi, Update } from "../interactive/FrontEnd.ts"
import { copyText } from "./clipboard.ts"
import type { Completions } from "./completion.ts"
import { type Dialog, type MakeDialog, oneKeyQuestion, picker, question, secret } from "./dialogs.ts"
import { makeEditor } from "./editor.ts"
import { editElsewhere } from "./externalEditor.ts"
import { loadHighlighter } from "./highlight.ts"
import { droppedImages, makeImages } from "./images.ts"
import { LONGEST_RECALLED } from "./promptHistory.ts"
import { blocksOfTurns } from "./state.ts"
import { takeTerminal } from "./terminal.ts"
import { matchesKey } from "./tui.vendor.ts"
import { makeView } from "./view.ts"

const BELL = "\x07"
/** After this long the user has probably turned to something else. */
const LONG_WAIT_MS = 10_000
const TYPING_PAUSE_MS = 700
const QUIT_HINT = "Ctrl-C again quits."
const REWIND_HINT = "Esc again rewinds."

interface UiOptions {
  readonly completions: Completions
  /** Earlier prompts, oldest first. */
  readonly history: ReadonlyArray<string>
  readonly onPrompt: (text: string) => void
}

const mayHoldCode = (update: Update) =>
  update.type === "text" ? /[`~]/.test(update.delta) : update.type === "tool_result" || "format" in update

/** The terminal UI: it shows updates, asks questions and turns keys into inputs, until the scope closes. */
export const openUi = Effect.fnUntraced(function* ({ completions, history, onPrompt }: UiOptions) {
  const inputs = yield* Queue.unbounded<Input>()
  const send = (input: Input) => void inputs.unsafeOffer(input)
  const sendLine = (text: string) => send({ type: "line", text })
  const images = makeImages()
  const prompts = [...history]
  let dialog: Dialog | undefined
  let hint: string | undefined
  let hasPlan = false
  let lastKeyAt = 0
  let lastOutput = ""
  /** Input that came while an earlier key was still being carried out. */
  let held: Array<() => void> | undefined

  const placeholder = () => {
    if (view.isBusy()) return view.isAgentAtWork() ? "Type to steer" : "Type what comes next"
    return hasPlan
      ? "Enter carries out the plan. Or say what to change"
      : "A task, / for commands, @ for files, ! for the shell"
  }
  const view: ReturnType<typeof makeView> = makeView((width) => ({
    hint,
    dialog: dialog?.draw(width),
    editor: dialog ? [] : editor.draw(width, placeholder()),
  }))

  const editor = makeEditor({
    completions,
    redraw: view.redraw,
    onSubmit: (text) => {
      if (text === "") return void (hasPlan && !view.isBusy() && sendLine("/go"))
      send({ type: "line", text, images: images.namedIn(text) })
      if (text.length > LONGEST_RECALLED) return
      prompts.push(text)
      editor.remember([text])
      onPrompt(text)
    },
  })
  editor.remember(history)

  const oneDialogAtATime = (yield* Effect.makeSemaphore(1)).withPermits(1)
  const open = <A>(make: MakeDialog<A>) =>
    Effect.async<A>((resume) => {
      const close = () => {
        if (dialog === opened) dialog = undefined
        view.redraw()
      }
      const opened = make((value) => {
        close()
        resume(Effect.succeed(value))
      }, view.redraw)
      dialog = opened
      view.redraw()
      return Effect.sync(close)
    })

  /** Carries out a key that takes time. Later keys wait for it, so that an Enter does not overtake an image. */
  const inTurn = (action: Effect.Effect<unknown, SetupError, FileSystem>) => {
    held = []
    const goOn = Effect.sync(() => {
      const waiting = held ?? []
      held = undefined
      for (const input of waiting) take(input)
      view.redraw()
    })
    const showing = Effect.catchAll(action, ({ message }) => draw({ type: "failure", message }))
    fork(Effect.zipRight(showing, goOn))
  }
  const take = (input: () => void) => {
    if (held) held.push(input)
    else input()
    view.redraw()
  }

  const searchPrompts = () => {
    const choices = [...new Set(prompts.toReversed())].map((value) => ({ value, label: value }))
    const search = open(picker({ title: "Earlier prompts", choices, search: editor.text() }))
    fork(oneDialogAtATime(Effect.map(search, (picked) => picked && editor.setText(picked))))
  }

  const editInOwnEditor = () => inTurn(Effect.map(terminal.lend(editElsewhere(editor.text())), editor.setText))

  const pasteImage = () => inTurn(Effect.map(images.addFromClipboard, editor.insert))

  const onPaste = (text: string) => {
    if (dialog) return dialog.paste(text)
    // Some terminals paste nothing where the clipboard holds an image.
    if (text === "") return pasteImage()
    const paths = /^[!/]/.test(editor.text()) ? [] : droppedImages(text)
    if (paths.length === 0) return editor.paste(text)
    inTurn(Effect.map(images.addFiles(paths), (markers) => (markers ? editor.insert(markers) : editor.paste(text))))
  }

  const onControlC = (isSecond: boolean) => {
    if (dialog?.cancel) dialog.cancel()
    // While the interaction is being set up, nothing reads the inputs.
    else if (!view.hasStatus()) process.emit("SIGINT", "SIGINT")
    else if (view.isBusy()) send({ type: "interrupt" })
    else if (!editor.isEmpty()) editor.setText("")
    else if (isSecond) send({ type: "quit" })
    else hint = QUIT_HINT
  }

  const onEscape = (isSecond: boolean) => {
    if (dialog?.cancel) dialog.cancel()
    else if (view.isBusy()) send({ type: "interrupt" })
    else if (isSecond) sendLine("/rewind")
    else hint = REWIND_HINT
  }

  const onKey = (key: string) => {
    const lastHint = hint
    hint = undefined
    lastKeyAt = Date.now()
    if (matchesKey(key, "ctrl+c")) onControlC(lastHint === QUIT_HINT)
    else if (matchesKey(key, "escape") && (dialog || !editor.hasMenu())) onEscape(lastHint === REWIND_HINT)
    else if (matchesKey(key, "ctrl+d") && !dialog && editor.isEmpty()) send({ type: "quit" })
    else if (matchesKey(key, "ctrl+s")) sendLine("/learn")
    else if (matchesKey(key, "ctrl+o"))
      view.print([{ kind: "output", text: view.runningOutput() || lastOutput || "No tool has run yet." }])
    else if (matchesKey(key, "ctrl+l")) clearScreen()
    else if (matchesKey(key, "ctrl+z")) terminal.suspend()
    else if (dialog) dialog.press(key)
    else if (matchesKey(key, "shift+tab")) sendLine("/plan")
    else if (matchesKey(key, "ctrl+r")) searchPrompts()
    else if (matchesKey(key, "ctrl+g")) editInOwnEditor()
    else if (matchesKey(key, "ctrl+v")) pasteImage()
    else editor.press(key)
  }

  const clearScreen = () => {
    view.close()
    process.stdout.write("\x1b[H\x1b[2J")
    view.open()
  }

  const terminal = yield* takeTerminal({
    // A clipboard program that hangs must not take Ctrl-C with it.
    onKey: (key) => (held && matchesKey(key, "ctrl+c") ? process.emit("SIGINT", "SIGINT") : take(() => onKey(key))),
    onPaste: (text) => take(() => onPaste(text)),
    onResize: view.redraw,
    onStrayOutput: (text) => view.print([{ kind: "lines", lines: [{ text: text.trimEnd(), style: "dim" }] }]),
    onEnter: view.open,
    onLeave: view.close,
    onHangUp: () => send({ type: "quit" }),
  })
  // After the terminal, so that at quit an editor is stopped before the terminal is restored.
  const fork = yield* FiberSet.makeRuntime<FileSystem>()

  const ask = Effect.fnUntraced(function* (asked: Question) {
    const { text, keys, choices = [] } = asked
    while (held || (!editor.isEmpty() && Date.now() - lastKeyAt < TYPING_PAUSE_MS)) yield* Effect.sleep(100)
    // All of it goes to the scrollback: the live area may be too small for a long command.
    view.print([{ kind: "question", text }])
    process.stdout.write(BELL)
    // A question also ends when the command that caused it does.
    const withdraw = Effect.sync(() =>
      view.print([{ kind: "lines", lines: [{ text: "  Not answered.", style: "dim" }] }]),
    )
    const answer = yield* Effect.onInterrupt(open(keys ? oneKeyQuestion(asked) : question(asked)), () => withdraw)
    const meaning = new Map(Object.entries(keys ?? {})).get(answer) ?? choices[Number(answer) - 1]
    view.print([{ kind: "said", text: meaning ?? (answer || "(no answer)") }])
    return answer
  }, oneDialogAtATime)

  const draw = (update: Update) =>
    Effect.sync(() => {
      if (update.type === "tool_result" || update.type === "test") lastOutput = update.output
      if (update.type === "idle") {
        if (view.isBusy() && view.busyMs() > LONG_WAIT_MS) process.stdout.write(BELL)
        if (update.unsent.length > 0) editor.paste((editor.isEmpty() ? "" : "\n") + update.unsent.join("\n"))
        hasPlan = update.hasPlan ?? false
      }
      view.update(update)
    })
  const highlighter = yield* Effect.cached(Effect.uninterruptible(Effect.promise(loadHighlighter)))
  const show = (update: Update) => (mayHoldCode(update) ? Effect.zipRight(highlighter, draw(update)) : draw(update))

  const ui: TerminalUi["Type"] = {
    pick: (list) => oneDialogAtATime(open(picker(list))),
    askSecret: (title) => oneDialogAtATime(open(secret(title))),
    showTurns: (messages) => Effect.map(highlighter, () => view.print(blocksOfTurns(messages))),
    copy: copyText,
  }
  return { inputs, show, user: askingUser(ask), ui } as const
})
