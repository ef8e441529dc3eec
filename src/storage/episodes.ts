import * as Effect from "effect/Effect"
import * as Iterable from "effect/Iterable"
import { Episode, EpisodeSummary, summarize } from "../domain/Episode.ts"
import { document, index } from "./records.ts"

const episodeFile = (id: string) => document(`episodes/${id}.json`, Episode)

export const episodeIndex = index("history.jsonl", EpisodeSummary)

/** The episode goes first, so that a kill in between leaves no line that names a missing one. */
export const saveEpisode = (episode: Episode) =>
  Effect.zipRight(episodeFile(episode.id).write(episode), episodeIndex.append(summarize(episode)))

/** The id may be anything that a user typed. */
export const readEpisode = (id: string) => (/^[\w-]{1,64}$/.test(id) ? episodeFile(id).read : Effect.succeed(undefined))

/** Every recorded task, oldest first. */
export const readHistory = episodeIndex.read

/** The last few recorded tasks, oldest first, and how many there are in all. */
export const recentHistory = (limit: number) =>
  Effect.map(episodeIndex.scan, ({ count, latest }) => ({ count, recent: [...Iterable.take(latest, limit)].reverse() }))

/** The tasks that were recorded after this one, oldest first. If it has been pruned, that is all of them. */
export const historyAfter = (id: string | undefined) =>
  Effect.map(episodeIndex.scan, ({ latest }) => [...Iterable.takeWhile(latest, (each) => each.id !== id)].reverse())
