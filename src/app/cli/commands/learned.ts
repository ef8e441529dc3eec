import * as Effect from "effect/Effect"
import { SetupError } from "../../../domain/errors.ts"
import { resolve } from "../../../domain/path.ts"
import { Workspace } from "../../../host/Workspace.ts"
import { stateLayer } from "../../../layers.ts"
import { exportLessons } from "../../../learning/optimizer/export.ts"
import { formatChange, formatDraft, formatGenerations } from "../../../learning/optimizer/format.ts"
import { formatAdded, formatLearned } from "../../../learning/optimizer/formatLearned.ts"
import type { LessonChange } from "../../../learning/optimizer/generations.ts"
import { readGenerations } from "../../../learning/optimizer/generations.ts"
import { acceptDraft, addLesson, forgetLesson, readLearned, rollBack } from "../../../learning/optimizer/learned.ts"
import { lessonsInUse } from "../../../storage/lessons.ts"
import type { commonFlags, Parsed } from "../flags.ts"
import { print, printJson } from "../output.ts"

export const LEARNED_WORDS = "[diff|log|add TEXT|forget N|accept|rollback [GEN]|export [FILE]]"

const shown = <A>(data: A, format: (data: A) => string) => ({ data, text: format(data) })

/** A fact or an entry of the team's is part of no generation. */
const formatForgotten = (change: LessonChange) =>
  change.generation === change.previous ? `Forgot: ${change.removed.join(" ")}` : formatChange(change)

const formatExport = ({
  path,
  lessons,
  isRead,
  isIgnored,
  attributes,
}: Effect.Effect.Success<ReturnType<typeof exportLessons>>) =>
  [
    `${path} now has ${lessons} ${lessons === 1 ? "entry" : "entries"}. Commit it to share them.`,
    ...(isIgnored ? ["Git ignores that file, so add it with `git add --force`."] : []),
    ...(attributes ? [`${attributes} now has git keep both sides' lines when it merges that file.`] : []),
    ...(isRead ? [] : ["A team-mate's loop does not take them from there. For that, run `loop learned export`."]),
  ].join("\n")

/** Carries out `loop learned WORDS…`, and gives the result both as data and as text. `/learned` uses it too. */
export const runLearned = Effect.fnUntraced(function* ([action, ...rest]: ReadonlyArray<string>, check?: string) {
  const argument = rest.join(" ")
  const isNumber = /^\d{1,9}$/.test(argument)

  if (action === "add") return shown(yield* addLesson(argument, { check }), formatAdded)
  if (action === undefined) return shown(yield* readLearned, formatLearned)
  if (action === "diff" && !argument) {
    const learned = yield* readLearned
    return { data: { ...learned.draftChanges, evidence: learned.draftEvidence }, text: formatDraft(learned) }
  }
  if (action === "log" && !argument) {
    const { generation } = yield* lessonsInUse
    return shown(yield* readGenerations, (all) => formatGenerations(all, generation))
  }
  if (action === "forget" && isNumber) return shown(yield* forgetLesson(Number(argument)), formatForgotten)
  if (action === "accept" && !argument) return shown(yield* acceptDraft, formatChange)
  if (action === "rollback" && (isNumber || !argument))
    return shown(yield* rollBack(isNumber ? Number(argument) : undefined), formatChange)
  if (action === "export" && rest.length <= 1) {
    const path = argument ? resolve((yield* Workspace).directory, argument) : undefined
    return shown(yield* exportLessons(path), formatExport)
  }
  return yield* new SetupError({
    message: `Cannot do "${[action, ...rest].join(" ")}". Use: loop learned ${LEARNED_WORDS}`,
  })
})

type Flags = Parsed<typeof commonFlags> & { readonly words: ReadonlyArray<string>; readonly check?: string }

export const run = ({ words, check, json, directory }: Flags) =>
  runLearned(words, check).pipe(
    Effect.flatMap(({ data, text }) => (json ? printJson(data) : print(text))),
    Effect.provide(stateLayer(directory)),
  )
