import { StdinBuffer } from "./tui.vendor.ts"

/** Keys that come faster than this were not typed. */
const BURST_MS = 8
const LONGEST_TYPED = 200
export const PASTE_START = "\x1b[200~"
export const PASTE_END = "\x1b[201~"

export interface KeyHandlers {
  readonly onKey: (key: string) => void
  readonly onPaste: (text: string) => void
}

/**
 * Turns a terminal's input into keys and pastes. Where the terminal does not bracket a paste, it is known by its
 * speed: a burst of text that goes on after a line break.
 */
export const makeKeyboard = ({ onKey, onPaste }: KeyHandlers) => {
  // Two quick presses of Esc arrive as one sequence.
  const onSequence = (sequence: string) => {
    for (const key of sequence === "\x1b\x1b" ? sequence : [sequence]) onKey(key)
  }
  const sequences = new StdinBuffer().on("data", onSequence).on("paste", onPaste)
  let burst = ""
  let timer: NodeJS.Timeout | undefined
  /** A bracketed paste is gathered here, as the library would search all of it again for each chunk. */
  let bracketed = ""
  let tail = ""

  const endBurst = () => {
    const text = burst
    burst = ""
    const isText = !/[^\P{Cc}\r\n\t]/u.test(text)
    if (isText && (text.length > LONGEST_TYPED || /[\r\n][^\r\n]/.test(text))) onPaste(text)
    else if (text !== "") sequences.process(text)
  }

  const feed = (chunk: string) => {
    clearTimeout(timer)
    const recent = tail + chunk
    tail = recent.slice(1 - PASTE_END.length)
    const [start, end] = [recent.lastIndexOf(PASTE_START), recent.lastIndexOf(PASTE_END)]
    if (start === end ? bracketed !== "" : start > end) {
      endBurst()
      bracketed += chunk
    } else if (bracketed === "" && !chunk.includes("\x1b") && (burst !== "" || chunk.length > 1)) {
      burst += chunk
      timer = setTimeout(endBurst, BURST_MS)
    } else {
      endBurst()
      sequences.process(bracketed + chunk)
      bracketed = ""
    }
  }

  return {
    feed,
    stop: () => {
      clearTimeout(timer)
      sequences.destroy()
    },
  }
}
