import * as Effect from "effect/Effect"
import { manageSkills, skillsUsage } from "../../../agent/extensions/skills/manage.ts"
import { SetupError } from "../../../domain/errors.ts"
import { Effort } from "../../../domain/Settings.ts"
import { plural } from "../../../domain/text.ts"
import { formatSpend } from "../../../domain/Usage.ts"
import { LoadedConfig } from "../../../layers.ts"
import { Meter } from "../../../model/Meter.ts"
import { Models } from "../../../model/Models.ts"
import { historyTable } from "../../cli/commands/history.ts"
import { formatStatus, gatherStatus } from "../../cli/status.ts"
import { Interaction } from "../Interaction.ts"
import { ModelChoice } from "../ModelChoice.ts"
import { pickModel } from "../pickers.ts"
import { type SlashCommands, wordsOf } from "../SlashCommand.ts"

export const projectCommands = {
  model: {
    summary: "Switch to another model, and keep the conversation.",
    words: "[PROVIDER/MODEL]",
    run: Effect.fnUntraced(function* (typed) {
      const { state } = yield* Interaction
      const name = typed || (yield* pickModel) || ""
      if (name === "") return `The model is ${(yield* (yield* Models).modelFor("agent")).id}.`
      if (/\s/.test(name)) return yield* new SetupError({ message: "Usage: /model PROVIDER/MODEL" })
      state.model = yield* (yield* ModelChoice).switchTo(name, state.model)
      state.exitCode = 0
      return `The model is now ${state.model}.`
    }),
  },
  effort: {
    summary: "Show or set how hard the agent thinks.",
    words: "[LEVEL]",
    anytime: true,
    run: Effect.fnUntraced(function* (typed) {
      const { config, setEffort } = yield* ModelChoice
      const word = typed.toLowerCase()
      const level = Effort.literals.find((each) => each === word)
      if (level || word === "default") setEffort(level)
      else if (word !== "") return yield* new SetupError({ message: "Usage: /effort low|medium|high|max|default" })
      return `The effort is ${config().settings.effort ?? "the model's default"}.`
    }),
  },
  cost: {
    summary: "Show the tokens and money spent since the start.",
    anytime: true,
    afterVerdicts: true,
    run: () =>
      Effect.map(Meter, (meter) => {
        const { turns, usage, cost } = meter.totals()
        return `${plural(turns, "turn")} | ${formatSpend(usage, cost)}`
      }),
  },
  status: {
    summary: "Show the set-up in force, and what is wrong with it.",
    anytime: true,
    afterVerdicts: true,
    run: Effect.fnUntraced(function* () {
      return formatStatus(yield* Effect.provideService(gatherStatus, LoadedConfig, (yield* ModelChoice).config()))
    }),
  },
  history: {
    summary: "List the recorded tasks.",
    anytime: true,
    afterVerdicts: true,
    run: () => historyTable,
  },
  skills: {
    summary: "List, find, add or remove skills.",
    words: skillsUsage,
    run: (typed) => Effect.map(manageSkills(wordsOf(typed)), ({ text }) => text),
  },
} satisfies SlashCommands
