import { resolve } from "node:path"
import * as Effect from "effect/Effect"
import { SetupError } from "../../../domain/errors.ts"
import { plural } from "../../../domain/text.ts"
import { Workspace } from "../../../host/Workspace.ts"
import { stateLayer } from "../../../layers.ts"
import { exportLessons } from "../../../learning/optimizer/export.ts"
import { formatChange, formatDraft, formatGenerations, formatLearned } from "../../../learning/optimizer/format.ts"
import { readGenerations } from "../../../learning/optimizer/generations.ts"
import { acceptDraft, addLesson, forgetLesson, readLearned, rollBack } from "../../../learning/optimizer/learned.ts"
import { lessonsInUse } from "../../../storage/lessons.ts"
import { defineCommand } from "../Command.ts"
import { commonFlags } from "../flags.ts"
import { print, printJson } from "../output.ts"

const WORDS = "[diff|log|add TEXT|forget N|accept|rollback [GEN]|export FILE]"

const shown = <A>(data: A, format: (data: A) => string) => ({ data, text: format(data) })

/** Carries out `loop learned WORDS…`, and gives the result both as data and as text. `/learned` uses it too. */
export const runLearned = Effect.fnUntraced(function* ([action, ...rest]: ReadonlyArray<string>) {
  const argument = rest.join(" ")
  const isNumber = /^\d{1,9}$/.test(argument)

  if (action === undefined) return shown(yield* readLearned, formatLearned)
  if (action === "diff" && !argument) {
    const learned = yield* readLearned
    return { data: { ...learned.draftChanges, evidence: learned.draftEvidence }, text: formatDraft(learned) }
  }
  if (action === "log" && !argument) {
    const { generation } = yield* lessonsInUse
    return shown(yield* readGenerations, (all) => formatGenerations(all, generation))
  }
  if (action === "add") return shown(yield* addLesson(argument), formatChange)
  if (action === "forget" && isNumber) return shown(yield* forgetLesson(Number(argument)), formatChange)
  if (action === "accept" && !argument) return shown(yield* acceptDraft, formatChange)
  if (action === "rollback" && (isNumber || !argument))
    return shown(yield* rollBack(isNumber ? Number(argument) : undefined), formatChange)
  if (action === "export" && rest.length === 1) {
    const exported = yield* exportLessons(resolve((yield* Workspace).directory, argument))
    return shown(exported, ({ lessons, path }) => `Wrote ${plural(lessons, "lesson")} to ${path}.`)
  }
  return yield* new SetupError({ message: `Cannot do "${[action, ...rest].join(" ")}". Use: loop learned ${WORDS}` })
})

export const command = defineCommand({
  summary: "Show the lessons in use and the draft, or steer them.",
  words: WORDS,
  flags: commonFlags,
  run: ({ flags, words, directory }) =>
    runLearned(words).pipe(
      Effect.flatMap(({ data, text }) => (flags.json ? printJson(data) : print(text))),
      Effect.provide(stateLayer(directory)),
    ),
})
