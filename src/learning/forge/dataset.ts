import * as Effect from "effect/Effect"
import { relative, resolve } from "../../domain/path.ts"
import { bullets, paragraphs } from "../../domain/text.ts"
import { exists } from "../../host/files.ts"
import type { TaskEntry } from "../eval/Experiment.ts"
import { isGitUrl } from "../eval/sources.ts"
import type { Brief, Item } from "./Brief.ts"

/** Where an item with no repository starts. */
export const BLANK_FOLDER = "dataset/blank"

/** `TestQualityJudge` as `test quality`. */
const inWords = (name: string) =>
  name
    .replace(/(?<=.)Judge$/, "")
    .replace(/(?<=[a-z\d])(?=[A-Z])|[-_]+/g, " ")
    .toLowerCase()

/** A URL stays, `owner/name` is on GitHub, and a folder is given as seen from the scaffold's dataset. */
const locate = Effect.fnUntraced(function* (given: string | undefined, from: string, output: string) {
  if (!given?.trim()) return relative("dataset", BLANK_FOLDER)
  if (isGitUrl(given) || given.startsWith("~")) return given
  const path = resolve(from, given)
  if (!(yield* exists(path)) && /^\w[\w-]*\/[\w.-]+$/.test(given)) return `https://github.com/${given}`
  return path === given ? path : relative(resolve(output, "dataset"), path) || "."
})

/** One task for each item. Judges become the test command and the success criteria, lowest tier first. */
export const tasksOf = (brief: Brief, from: string, output: string) => {
  const { name, agent, benchmark, dataset } = brief
  const judges = brief.judges.toSorted((a, b) => (a.tier ?? 0) - (b.tier ?? 0))
  const wording = (judge: (typeof judges)[number]) =>
    judge.criterion ??
    (judge.command ? `\`${judge.command}\` passes.` : `The work passes a review for ${inWords(judge.name)}.`)
  // Such a judge can only let work through early, so it must not veto any.
  const aims = judges.filter(({ policy }) => policy === "ACCEPT_ON_ALL_PASS")
  const musts = judges.filter((judge) => !aims.includes(judge))
  const success = musts.filter(({ command, criterion }) => criterion || !command).map(wording)

  const taskOf = Effect.fnUntraced(function* (item: Item) {
    const text = item.task || benchmark?.task || agent?.goal || brief.description || agent?.description || name
    const commands = [item.test ?? benchmark?.test, ...musts.map(({ command }) => command)].filter(Boolean)
    return {
      name: item.name,
      task: paragraphs(text.trim(), aims.length > 0 && `Also aim for:\n${bullets(aims.map(wording))}`),
      repo: yield* locate(item.url || item.repo, from, output),
      ref: item.ref,
      subdirectory: item.subdirectory || undefined,
      test: commands.length > 1 ? commands.map((command) => `(${command?.trim()})`).join(" && ") : commands[0],
      success: success.length > 0 ? success : undefined,
    } satisfies TaskEntry
  })
  const items = [...(benchmark?.dataset ?? []), ...(dataset?.items ?? [])]
  return Effect.forEach(items.length > 0 ? items : [{ name: "blank" }], taskOf)
}
