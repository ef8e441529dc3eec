import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import { document } from "../../storage/records.ts"

const KEPT = 500
/** A longer one is a paste, which nobody recalls and the editor would be slow to lay out. */
export const LONGEST_RECALLED = 10_000

const stored = document("prompts.json", Schema.Struct({ prompts: Schema.Array(Schema.String) }))

/** What was typed in this project, oldest first. It is a convenience, so trouble with it stops nothing. */
export const earlierPrompts = stored.read.pipe(
  Effect.map((value) => value?.prompts ?? []),
  Effect.orElseSucceed(() => []),
)

export const rememberPrompt = (text: string) =>
  stored
    .update((value) => ({ prompts: [...(value?.prompts ?? []).filter((other) => other !== text), text].slice(-KEPT) }))
    .pipe(Effect.ignore)
