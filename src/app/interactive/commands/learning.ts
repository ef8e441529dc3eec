import * as Effect from "effect/Effect"
import { notice } from "../../../domain/Event.ts"
import { SetupError } from "../../../domain/errors.ts"
import { plural } from "../../../domain/text.ts"
import { formatCycle } from "../../../learning/optimizer/format.ts"
import { Optimizer } from "../../../learning/optimizer/Optimizer.ts"
import { command as learned, runLearned } from "../../cli/commands/learned.ts"
import { Interaction } from "../Interaction.ts"
import { type SlashCommands, wordsOf } from "../SlashCommand.ts"

/** Advice names the commands that are at hand here. */
const inOurWords = (text: string) =>
  text.replaceAll("`loop learned", "`/learned").replaceAll("`loop optimize --once`", "`/optimize`")

const steer = (words: ReadonlyArray<string>) =>
  Effect.mapBoth(runLearned(words), {
    onSuccess: ({ text }) => inOurWords(text),
    onFailure: ({ message }) => new SetupError({ message: inOurWords(message) }),
  })

export const learningCommands = {
  learned: {
    summary: "Show the lessons in use and the draft, or steer them.",
    words: learned.words,
    anytime: true,
    run: (typed) => steer(wordsOf(typed)),
  },
  learn: {
    summary: "Add a lesson of your own. The next task gets it.",
    words: "TEXT",
    anytime: true,
    run: (lesson) => steer(["add", lesson]),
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
