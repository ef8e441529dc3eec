import type * as Effect from "effect/Effect"
import type { Source } from "../../config/sources.ts"
import type { ModelFailure } from "../../model/Models.ts"

export interface Flag {
  readonly help: string
  readonly short?: string
  /** The name of its value in the help. A flag without one is a switch. */
  readonly value?: string
  readonly repeatable?: true
  /** The config key that it sets, such as `sandbox.network`. A switch named `no-…` sets it to false. */
  readonly setting?: string
}

export type Flags = Readonly<Record<string, Flag>>

export type FlagValues<F extends Flags> = {
  readonly [Name in keyof F]?: F[Name] extends { value: string }
    ? F[Name] extends { repeatable: true }
      ? ReadonlyArray<string>
      : string
    : boolean
}

export interface Invocation<F extends Flags = Flags> {
  readonly flags: FlagValues<F>
  readonly words: ReadonlyArray<string>
  /** `--directory`, or the current folder. */
  readonly directory: string
  /** The settings that the flags stand for. */
  readonly overrides: ReadonlyArray<Source>
}

export interface Command<F extends Flags = Flags> {
  readonly summary: string
  /** How the words after the command are shown in the help. A command without this takes none. */
  readonly words?: string
  readonly flags: F
  /** Gives the exit code, or nothing for 0. */
  run(invocation: Invocation<F>): Effect.Effect<unknown, ModelFailure>
}

export const defineCommand = <const F extends Flags>(command: Command<F>): Command => command as Command

/** Each command is loaded only when it runs. */
export type CommandTable = Readonly<Record<string, () => Promise<{ readonly command: Command }>>>
