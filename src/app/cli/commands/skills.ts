import * as Effect from "effect/Effect"
import { manageSkills } from "../../../agent/extensions/skills/manage.ts"
import { stateLayer } from "../../../layers.ts"
import type { commonFlags, Parsed } from "../flags.ts"
import { print, printJson } from "../output.ts"

type Flags = Parsed<typeof commonFlags> & { readonly words: ReadonlyArray<string>; readonly project?: boolean }

export const run = ({ words, project, json, directory }: Flags) =>
  manageSkills(project ? [...words, "--project"] : words).pipe(
    Effect.flatMap(({ data, text }) => (json ? printJson(data) : print(text))),
    Effect.provide(stateLayer(directory)),
  )
