import * as Effect from "effect/Effect"
import { manageSkills, skillsUsage } from "../../../agent/extensions/skills/manage.ts"
import { stateLayer } from "../../../layers.ts"
import { defineCommand } from "../Command.ts"
import { commonFlags } from "../flags.ts"
import { print, printJson } from "../output.ts"

export const command = defineCommand({
  summary: "List the installed skills, search the catalog, or add or remove one.",
  words: skillsUsage,
  flags: { ...commonFlags, project: { help: "Add to this project's .agents/skills, not to your home folder's." } },
  run: ({ flags, words, directory }) =>
    manageSkills(flags.project ? [...words, "--project"] : words).pipe(
      Effect.flatMap(({ data, text }) => (flags.json ? printJson(data) : print(text))),
      Effect.provide(stateLayer(directory)),
    ),
})
