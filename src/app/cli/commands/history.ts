import * as Effect from "effect/Effect"
import { SetupError } from "../../../domain/errors.ts"
import { oneLine, toMinute } from "../../../domain/text.ts"
import { formatCost } from "../../../domain/Usage.ts"
import { stateLayer } from "../../../layers.ts"
import { readEpisode, readHistory, recentHistory } from "../../../storage/episodes.ts"
import type { historyFlags, Parsed } from "../flags.ts"
import { print, printJson, table } from "../output.ts"

const SHOWN = 20

export const historyTable = Effect.map(recentHistory(SHOWN), ({ count, recent }) => {
  if (count === 0) return "No tasks have been recorded in this project yet."
  const rows = recent.map(({ id, time, status, score, generation, cost, task }) => [
    id,
    toMinute(time),
    status,
    String(score ?? "-"),
    String(generation),
    formatCost(cost),
    oneLine(task, 60),
  ])
  const older = count > SHOWN ? `\n${count - SHOWN} earlier tasks are left out; --json lists them all.` : ""
  return table([["ID", "TIME (UTC)", "STATUS", "SCORE", "GEN", "COST", "TASK"], ...rows]) + older
})

export const run = ({ id, json, directory }: Parsed<typeof historyFlags>) =>
  Effect.gen(function* () {
    if (id === undefined)
      return yield* json ? Effect.flatMap(readHistory, printJson) : Effect.flatMap(historyTable, print)
    const episode = yield* readEpisode(id)
    return yield* episode
      ? printJson(episode)
      : new SetupError({ message: `No task has the id "${id}". See \`loop history\`.` })
  }).pipe(Effect.provide(stateLayer(directory)))
