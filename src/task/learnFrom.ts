import * as Effect from "effect/Effect"
import { type Knowledge, readExported, textsOf } from "../agent/context/knowledge.ts"
import type { Round } from "../domain/Episode.ts"
import { notice } from "../domain/Event.ts"
import { Settings } from "../domain/Settings.ts"
import { dropShared } from "../storage/lessons.ts"
import { learnFacts } from "./facts/learnFacts.ts"

/** What the agent writes into an exported block may be the work of text that it read, so it is not taken in. */
const dropPlanted = Effect.fnUntraced(function* ({ shared }: Knowledge, changed: ReadonlyArray<string>) {
  if (changed.length === 0) return
  const before = new Set(textsOf(shared))
  const { entries } = yield* readExported
  const planted = entries.filter(({ text, file = "" }) => changed.includes(file) && !before.has(text))
  if (planted.length === 0) return
  yield* dropShared(textsOf(planted))
  for (const { file, text } of planted)
    yield* notice(`The agent wrote this into ${file}. It is not in use unless you \`loop learned add\` it: ${text}`)
})

/** Brings what is known up to date with a task whose work has ended, so that the very next task has it. */
export const learnFrom = Effect.fnUntraced(
  function* (
    {
      knowledge: known,
      system,
      began,
    }: { readonly knowledge: Knowledge; readonly system: string; readonly began: number },
    rounds: ReadonlyArray<Pick<Round, "actions">>,
    changed: ReadonlyArray<string>,
  ) {
    yield* dropPlanted(known, changed)
    const actions = rounds.flatMap((round) => round.actions)
    if ((yield* Settings).learning.facts && actions.length > 0)
      yield* learnFacts(known, actions, { prompt: system, began })
  },
  // The task's own result stands.
  Effect.catchAll(({ message }) => notice(`Could not keep what this task found out. ${message}`)),
)
