import { oneLine } from "../../domain/text.ts"
import type { Question } from "../cli/terminalUser.ts"
import type { Choice, Picker } from "../interactive/FrontEnd.ts"
import { makeEditor } from "./editor.ts"
import { CURSOR } from "./screen.ts"
import { accent, bold, clip, dim, hang, plain, row } from "./text.ts"
import { matchesKey, visibleWidth } from "./tui.vendor.ts"

const LIST_ROWS = 10
/** A key that is followed by another within this time starts a word: "actually, no" must not mean "always". */
const LONE_KEY_MS = 400

/** Takes the editor's place until it is answered. It has its own text, so a half-typed message is not the answer. */
export interface Dialog {
  readonly draw: (width: number) => Array<string>
  readonly press: (key: string) => void
  readonly paste: (text: string) => void
  /** What Esc and Ctrl-C do. Without it, they interrupt the work that asked. */
  readonly cancel?: () => void
}

export type MakeDialog<A> = (answer: (value: A) => void, redraw: () => void) => Dialog

const drawKeys = (keys: ReadonlyArray<readonly [string, string]>, width: number) =>
  hang("  ", keys.map(([key, does]) => `${accent(key)} ${dim(plain(does))}`).join(dim(" · ")), width)

/** How far a key moves through a list. */
const stepOf = (key: string): number => {
  if (matchesKey(key, "up") || matchesKey(key, "ctrl+p")) return -1
  if (matchesKey(key, "down") || matchesKey(key, "ctrl+n") || matchesKey(key, "ctrl+r")) return 1
  if (matchesKey(key, "pageUp")) return -LIST_ROWS
  return matchesKey(key, "pageDown") ? LIST_ROWS : 0
}

const within = (count: number, index: number) => Math.max(0, Math.min(count - 1, index))

/** The rows of a list that are near the selected one. */
const drawList = <A>(items: ReadonlyArray<A>, selected: number, draw: (item: A, index: number) => Array<string>) => {
  const rows = within(LIST_ROWS + 1, Math.max(3, (process.stdout.rows || 24) - 8))
  const first = Math.max(0, Math.min(selected - Math.floor(rows / 2), items.length - rows))
  return [
    ...items.slice(first, first + rows).flatMap((item, index) => draw(item, first + index)),
    ...(items.length > rows ? [dim(`  ${Math.max(0, selected) + 1} of ${items.length}`)] : []),
  ]
}

/** A list that typing narrows down. It gives the value that was picked, or nothing. */
export const picker =
  ({ title, choices, search = "", takesText }: Picker): MakeDialog<string | undefined> =>
  (answer, redraw) => {
    const all = choices.map((choice) => ({ choice, text: `${choice.label} ${choice.note ?? ""}`.toLowerCase() }))
    let matches = choices
    let selected = 0
    const editor = makeEditor({
      redraw,
      onSubmit: () => {},
      onChange: (typed) => {
        const words = typed.toLowerCase().split(/\s+/)
        matches = all.filter(({ text }) => words.every((word) => text.includes(word))).map(({ choice }) => choice)
        if (takesText && typed.trim() && matches.length === 0)
          matches = [{ value: typed.trim(), label: typed, note: "as typed" }]
        selected = 0
      },
    })

    editor.setText(oneLine(search, 100))

    const draw = (width: number) => {
      const labelOf = ({ label }: Choice) => plain(oneLine(label.slice(0, 4 * width), width))
      const notes = Math.min(
        width / 2,
        matches.reduce((most, { note = "" }) => Math.max(most, note.length), 0),
      )
      const longest = matches.reduce((most, { label }) => Math.max(most, label.length), 0)
      const column = Math.floor(Math.min(longest, width - 4 - notes))
      const drawChoice = (choice: Choice, index: number) => {
        const label = choice.note ? clip(labelOf(choice), column) : labelOf(choice)
        const note = choice.note ? " ".repeat(column + 2 - visibleWidth(label)) + dim(plain(choice.note)) : ""
        return [(index === selected ? accent(`→ ${bold(label)}`) : `  ${label}`) + note]
      }
      return [
        bold(row(title, width)),
        ...editor.draw(width, "Type to search"),
        ...(matches.length > 0 ? drawList(matches, selected, drawChoice) : [dim("  Nothing matches.")]),
        "",
        ...drawKeys(
          [
            ["↑↓", "move"],
            ["Enter", "pick"],
            ["Esc", "cancel"],
          ],
          width,
        ),
      ]
    }

    const press = (key: string) => {
      const picked = matches[selected]
      if (stepOf(key) !== 0) selected = within(matches.length, selected + stepOf(key))
      else if (!matchesKey(key, "enter")) editor.press(key)
      else if (picked) answer(picked.value)
    }
    return { draw, press, paste: editor.paste, cancel: () => answer(undefined) }
  }

/** A question with choices, or none. It gives what was typed, or else the number of the selected choice. */
export const question =
  ({ choices = [] }: Question): MakeDialog<string> =>
  (answer, redraw) => {
    let selected = 0
    const editor = makeEditor({
      redraw,
      onSubmit: (typed) => answer(typed || (choices.length > 0 ? String(selected + 1) : "")),
    })
    const draw = (width: number) => {
      const marked = editor.isEmpty() ? selected : Number(editor.text()) - 1
      const drawChoice = (choice: string, index: number) =>
        index === marked
          ? hang(accent(`→ ${index + 1}. `), accent(bold(plain(oneLine(choice, 4 * width)))), width)
          : [`  ${dim(`${index + 1}.`)} ${plain(oneLine(choice, width))}`]
      return [
        ...drawList(choices, choices[marked] === undefined ? selected : marked, drawChoice),
        ...editor.draw(width, choices.length > 0 ? "↑↓ and Enter, a number, or your own answer" : "Your answer"),
      ]
    }
    const press = (key: string) => {
      if (editor.isEmpty() && stepOf(key) !== 0) selected = within(choices.length, selected + stepOf(key))
      else editor.press(key)
    }
    return { draw, press, paste: editor.paste }
  }

/** A question that one key answers. Anything longer is an answer in words, which Enter sends. */
export const oneKeyQuestion =
  ({ keys = {} }: Question): MakeDialog<string> =>
  (answer, redraw) => {
    const editor = makeEditor({ redraw, onSubmit: answer })
    let isInWords = false
    let timer: NodeJS.Timeout | undefined
    const press = (key: string) => {
      clearTimeout(timer)
      if (matchesKey(key, "tab")) isInWords = true
      else editor.press(key)
      const typed = editor.text().toLowerCase()
      if (!isInWords && Object.hasOwn(keys, typed)) timer = setTimeout(answer, LONE_KEY_MS, typed)
      // Deleting a word down to its first letter is no answer either.
      isInWords ||= typed.length > 1
    }
    const paste = (text: string) => {
      clearTimeout(timer)
      isInWords = true
      editor.paste(text)
    }
    const draw = (width: number) => [
      ...(isInWords
        ? drawKeys([["Enter", "sends your answer. Any other than y or a refuses, and the agent is told why."]], width)
        : hang(
            bold("Allow? "),
            [...Object.entries(keys), ["Tab", "no, and say why"]]
              .map(([key = "", does = ""]) => `${accent(bold(key))} ${plain(does)}`)
              .join(dim(" · ")),
            width,
          )),
      ...editor.draw(width, isInWords ? "What to do instead" : ""),
    ]
    return { draw, press, paste }
  }

/** A key or password, which is never drawn. It gives nothing if it is called off. */
export const secret =
  (title: string): MakeDialog<string | undefined> =>
  (answer, redraw) => {
    const editor = makeEditor({ redraw, onSubmit: (typed) => answer(typed || undefined) })
    const draw = (width: number) => [
      ...hang("", bold(title), width),
      dim("─".repeat(width)),
      `${accent("› ")}${"•".repeat(Math.min(editor.text().length, width - 3))}${CURSOR}`,
      dim("─".repeat(width)),
      ...drawKeys(
        [
          ["Enter", "check it and store it privately"],
          ["Esc", "back"],
        ],
        width,
      ),
    ]
    return { draw, press: editor.press, paste: editor.paste, cancel: () => answer(undefined) }
  }
