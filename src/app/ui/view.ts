import type { Update } from "../interactive/FrontEnd.ts"
import { type Above, drawBlocks } from "./blocks.ts"
import { drawLive, type Frame, SPINNER_MS } from "./live.ts"
import { makeScreen } from "./screen.ts"
import { type Block, initialState, step } from "./state.ts"

const FRAME_MS = 16

/** Keeps the screen in step with the state. `controls` gives the part of a frame that the keyboard decides. */
export const makeView = (controls: (width: number) => Pick<Frame, "dialog" | "editor" | "hint">) => {
  const screen = makeScreen(process.stdout)
  let state = initialState
  let finished: Array<Block> = []
  let above: Above = { group: "output", owesBlank: false }
  let busySince = 0
  let timer: NodeJS.Timeout | undefined
  let due = Number.POSITIVE_INFINITY
  let isOpen = false

  const takeFinished = () => {
    const drawn = drawBlocks(finished, screen.width(), above)
    finished = []
    above = drawn.above
    return drawn.lines
  }

  const draw = () => {
    due = Number.POSITIVE_INFINITY
    const lines = takeFinished()
    const width = screen.width()
    const frame = { ...controls(width), width, above, elapsedMs: Date.now() - busySince }
    screen.draw(lines, drawLive(state, frame))
    if (state.activity && !frame.dialog) redrawIn(SPINNER_MS)
  }

  const redrawIn = (ms: number) => {
    if (!isOpen || Date.now() + ms >= due) return
    clearTimeout(timer)
    due = Date.now() + ms
    timer = setTimeout(draw, ms)
  }

  const print = (blocks: ReadonlyArray<Block>) => {
    for (const block of blocks) finished.push(block)
    redrawIn(FRAME_MS)
  }

  return {
    isBusy: () => state.activity !== undefined,
    isAgentAtWork: () => state.activity === "Working",
    hasStatus: () => state.statusLine !== undefined,
    busyMs: () => Date.now() - busySince,
    runningOutput: () => state.calls.at(-1)?.output,
    print,
    /** At once: a key has been pressed. */
    redraw: () => redrawIn(0),
    update: (update: Update) => {
      if (update.type === "busy" && !state.activity) busySince = Date.now()
      const [next, blocks] = step(state, update)
      state = next
      print(blocks)
    },
    /** Draws at once: at start-up, a timer would not fire until all else is set up. */
    open: () => {
      isOpen = true
      draw()
    },
    /** Prints what is owed, and takes the live area away. */
    close: () => {
      isOpen = false
      clearTimeout(timer)
      due = Number.POSITIVE_INFINITY
      screen.draw(takeFinished(), [])
    },
  }
}
