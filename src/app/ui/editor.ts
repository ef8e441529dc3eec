import type { TUI } from "@mariozechner/pi-tui"
import { printable } from "../../domain/text.ts"
import { type Completions, makeCompleter } from "./completion.ts"
import { PASTE_END, PASTE_START } from "./keyboard.ts"
import { CURSOR } from "./screen.ts"
import { accent, dim } from "./text.ts"
import { Editor, matchesKey } from "./tui.vendor.ts"

const ESCAPE = "\x1b"
/** The editor turns tabs into spaces, which would break a pasted Makefile. It gets the symbol for a tab instead. */
const TAB = "␉"
/** The most prompts that the editor keeps for Up and Down. */
const RECALLED = 100
const drawnCursor = new RegExp(`${ESCAPE}\\[7m(.*?)${ESCAPE}\\[0m`)

const editable = (text: string) => printable(text.replace(/\r\n?/g, "\n")).replaceAll("\t", TAB)

const theme = {
  borderColor: dim,
  selectList: { selectedPrefix: accent, selectedText: accent, description: dim, scrollInfo: dim, noMatch: dim },
}

interface Options {
  readonly onSubmit: (text: string) => void
  readonly onChange?: (text: string) => void
  readonly redraw: () => void
  readonly completions?: Completions
}

/** pi-tui's editor, with a prompt mark and the terminal's own cursor. */
export const makeEditor = ({ onSubmit, onChange, redraw, completions }: Options) => {
  // This is all that the editor asks of pi-tui's renderer.
  const host = { terminal: process.stdout, requestRender: redraw } as unknown as TUI
  const editor = new Editor(host, theme, { paddingX: 2, autocompleteMaxVisible: 8 })
  const completer = completions && makeCompleter(completions)
  if (completer) editor.setAutocompleteProvider(completer.provider)
  editor.onSubmit = (text) => onSubmit(text.replaceAll(TAB, "\t"))
  editor.onChange = onChange

  return {
    /** With long pastes in full. */
    text: () => editor.getExpandedText().replaceAll(TAB, "\t"),
    setText: (text: string) => editor.setText(editable(text)),
    insert: (text: string) => editor.insertTextAtCursor(editable(text)),
    isEmpty: () => editor.getText() === "",
    hasMenu: () => editor.isShowingAutocomplete(),
    remember: (prompts: ReadonlyArray<string>) => {
      for (const text of prompts.slice(-RECALLED)) editor.addToHistory(editable(text))
    },
    paste: (text: string) => editor.handleInput(PASTE_START + editable(text) + PASTE_END),
    press: (key: string) => {
      // A fast typist's Enter must not pick from a menu that was made for an earlier text.
      const isStale = editor.isShowingAutocomplete() && !completer?.isCurrent(editor.getText())
      if (isStale && matchesKey(key, "enter")) editor.handleInput(ESCAPE)
      editor.handleInput(matchesKey(key, "alt+enter") || matchesKey(key, "ctrl+j") ? "\n" : key)
    },
    draw: (width: number, placeholder: string): Array<string> =>
      editor.render(width).map((drawn, index) => {
        const line = drawn.replace(drawnCursor, `${CURSOR}$1`).trimEnd()
        if (index !== 1) return line
        return accent("› ") + line.slice(2) + (editor.getText() === "" ? dim(placeholder) : "")
      }),
  }
}
