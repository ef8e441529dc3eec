import type * as Effect from "effect/Effect"
import type * as Layer from "effect/Layer"
import type { ModelFailure } from "../../model/Models.ts"
import type { Interaction } from "./Interaction.ts"
import type { interactionLayer, ProjectServices } from "./layers.ts"

export type InteractionServices =
  Interaction | ProjectServices | Layer.Layer.Success<ReturnType<typeof interactionLayer>>

export interface SlashCommand {
  readonly summary: string
  /** How what follows the name is shown in the help. A command without this takes nothing. */
  readonly words?: string
  /** It runs at once, even during a task. Any other waits for its turn. */
  readonly anytime?: true
  /** It changes nothing, so what is typed after it during a task still steers that task. */
  readonly onlyShows?: true
  /** Projects often have a Markdown command or skill of this name, and then that is run instead. */
  readonly givesWay?: true
  /** It takes long and touches nothing of the conversation, so a user gets the prompt back at once. */
  readonly inBackground?: true
  /** It shows what verdicts change, so in a script it waits for those that are still to come. */
  readonly afterVerdicts?: true
  /** Gives the text to show, if any. */
  readonly run: (typed: string) => Effect.Effect<unknown, ModelFailure, InteractionServices>
}

export type SlashCommands = Readonly<Record<string, SlashCommand>>

export const wordsOf = (typed: string): Array<string> => typed.split(/\s+/).filter(Boolean)
