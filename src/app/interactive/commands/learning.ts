import * as Effect from "effect/Effect"
import { notice } from "../../../domain/Event.ts"
import { SetupError } from "../../../domain/errors.ts"
import { plural } from "../../../domain/text.ts"
import { formatCycle } from "../../../learning/optimizer/format.ts"
import { formatAdded } from "../../../learning/optimizer/formatLearned.ts"
import { addLesson } from "../../../learning/optimizer/learned.ts"
import { Optimizer } from "../../../learning/optimizer/Optimizer.ts"
import { LEARNED_WORDS, runLearned } from "../../cli/commands/learned.ts"
import { Interaction } from "../Interaction.ts"
import { type SlashCommands, wordsOf } from "../SlashCommand.ts"

/** Advice names the commands that are at hand here. */
const inOurWords = (text: string) =>
  text.replaceAll("`loop learned", "`/learned").replaceAll("`loop optimize --once`", "`/optimize`")

const reworded = <R>(command: Effect.Effect<string, SetupError, R>) =>
  Effect.mapBoth(command, {
    onSuccess: inOurWords,
    onFailure: ({ message }) => new SetupError({ message: inOurWords(message) }),
  })

/** Makes a rule, or keeps the one on offer. Only `/learned add` takes `--check`, as a rule may speak of such a flag. */
const learn = Effect.fnUntraced(function* (typed: string, mayHaveCheck = false) {
  const { offers } = yield* Interaction
  if (typed === "") return formatAdded(yield* offers.keep)
  const [, text = typed, given] = (mayHaveCheck && /^(.*?)\s--check\s+(.*)$/s.exec(typed)) || []
  const change = yield* addLesson(unquoted(text), { check: given && unquoted(given) })
  if (change.generation !== change.previous) yield* offers.added(change.text)
  return formatAdded(change)
})

/** Quotes around the whole of a text, as a shell would have needed. */
const unquoted = (text: string) => /^\s*(?:"([^"]*)"|'([^']*)')\s*$/.exec(text)?.slice(1).join("") ?? text

const steer = (typed: string) => {
  const added = /^add\s+(.+)/s.exec(typed)?.[1]
  return added ? learn(added, true) : Effect.map(runLearned(wordsOf(typed)), ({ text }) => text)
}

export const learningCommands = {
  learned: {
    summary: "Show the rules, lessons and facts in use, or change them.",
    words: LEARNED_WORDS,
    anytime: true,
    afterVerdicts: true,
    run: (typed) => reworded(steer(typed)),
  },
  learn: {
    summary: "Make a rule, as `remember: TEXT` does. With no text, keep the rule that is on offer.",
    words: "[TEXT]",
    anytime: true,
    afterVerdicts: true,
    run: (typed) => reworded(learn(typed)),
  },
  optimize: {
    summary: "Learn from the recorded tasks now.",
    anytime: true,
    inBackground: true,
    run: Effect.fnUntraced(function* () {
      yield* (yield* Interaction).verdicts
      const onStart = (tasks: number) => notice(`Learning from ${plural(tasks, "task")}.`)
      return formatCycle(yield* (yield* Optimizer).cycle({ mode: "once", onStart }))
    }),
  },
  "forge-agent": {
    summary: "Scaffold an experiment from a brief.",
    words: "--brief FILE [--output DIR] [--no-llm]",
    run: (typed) =>
      Effect.flatMap(
        Effect.promise(() => import("../../cli/commands/forge.ts")),
        ({ forgeAgent }) => forgeAgent(typed),
      ),
  },
} satisfies SlashCommands
