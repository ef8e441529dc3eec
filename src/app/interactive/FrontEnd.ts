import * as Context from "effect/Context"
import type * as Effect from "effect/Effect"
import type { Event } from "../../domain/Event.ts"
import type { SetupError } from "../../domain/errors.ts"
import type { Image, Message } from "../../domain/Message.ts"

/** What the status line shows. */
export interface StatusLine {
  readonly model: string | undefined
  /** The share of the model's window in use, from 0 to 1. */
  readonly context: number
  readonly cost: number | null
  readonly rules: number
  readonly lessons: number
  readonly planning: boolean
  /** Verdicts that are still to come. */
  readonly pending: number
}

/** All that an interaction shows of itself: the events of the work at hand, and these. */
export type Update =
  | Event
  /** A line of the user's, at the moment that it is taken up. */
  | { readonly type: "said"; readonly text: string }
  /** What a command has to say. */
  | { readonly type: "output"; readonly text: string; readonly format?: "diff" | "markdown" }
  | { readonly type: "failure"; readonly message: string }
  /** From the optimizer, or from a task that has given the prompt back. `task` is set if another has begun since. */
  | { readonly type: "background"; readonly event: Event; readonly task?: string }
  | { readonly type: "suggestions"; readonly suggestions: ReadonlyArray<string> }
  | { readonly type: "busy"; readonly activity: string }
  /** `unsent` was typed for work that was then interrupted. `hasPlan`: `/go` would carry out a plan. */
  | { readonly type: "idle"; readonly unsent: ReadonlyArray<string>; readonly hasPlan?: boolean }
  /** Lines that were typed during the work and have not been taken up yet. */
  | { readonly type: "waiting"; readonly lines: ReadonlyArray<string> }
  | { readonly type: "statusLine"; readonly statusLine: StatusLine }

export type Show = (update: Update) => Effect.Effect<void>

/** What a user at a terminal can do, at any time. */
export type Input =
  | { readonly type: "line"; readonly text: string; readonly images?: ReadonlyArray<Image> }
  | { readonly type: "interrupt" }
  | { readonly type: "quit" }

export interface Choice {
  readonly value: string
  readonly label: string
  readonly note?: string
}

export interface Picker {
  readonly title: string
  readonly choices: ReadonlyArray<Choice>
  /** What the search starts with. */
  readonly search?: string
  /** Whether a text that matches no choice can be picked as it is. */
  readonly takesText?: boolean
}

/** What only the terminal UI can do. Under any other front end it is missing, and commands print instead. */
export class TerminalUi extends Context.Tag("loop/TerminalUi")<
  TerminalUi,
  {
    /** Gives the chosen value, or nothing if the user calls it off. */
    readonly pick: (picker: Picker) => Effect.Effect<string | undefined>
    readonly askSecret: (title: string) => Effect.Effect<string | undefined>
    readonly showTurns: (messages: ReadonlyArray<Message>) => Effect.Effect<void>
    /** Gives whether the text is known to have reached the clipboard. */
    readonly copy: (text: string) => Effect.Effect<boolean, SetupError>
  }
>() {}
