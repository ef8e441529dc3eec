import * as Array from "effect/Array"
import * as Effect from "effect/Effect"
import { join, relative } from "../../domain/path.ts"
import { bullets, oneLine, paragraphs } from "../../domain/text.ts"
import { EXPERIMENT_FILE } from "../eval/Experiment.ts"
import { type Brief, isInline } from "./Brief.ts"
import { BLANK_FOLDER, tasksOf } from "./dataset.ts"
import { makeTexts } from "./texts.ts"

const DATASET_FILE = "dataset/tasks.yaml"
const INDEX_FILE = "knowledge/index.md"

export const fileName = (name: string) =>
  name
    .replace(/[^\p{L}\p{N}_.-]+/gu, "-")
    .replace(/^[.-]+|-+$/g, "")
    .slice(0, 80) || "unnamed"

/** A path from the brief may or may not begin with the folder. */
const under = (folder: string, path: string) => join(folder, join(path).replace(new RegExp(`^${folder}/`), ""))

type Named = ReadonlyArray<{ readonly name?: string | undefined }>

const names = (items: Named) => bullets(items.map(({ name = "" }) => name))

const readme = ({ name, description, agent }: Brief, variants: Named, tasks: Named) =>
  paragraphs(
    `# ${oneLine(name, 200)}`,
    description ?? agent?.goal,
    `    loop eval ${EXPERIMENT_FILE}\n    loop report`,
    "Run these in this folder. If `loop eval` is stopped, the same command goes on where it left off.",
    [
      "| Path | Holds |\n|---|---|",
      `| ${EXPERIMENT_FILE} | The model, the limits and the variants. The first variant is the baseline |`,
      `| ${DATASET_FILE} | The tasks, where each starts, and what has to hold for it to pass |`,
      "| prompts/ | What each variant adds to the system prompt |",
      "| knowledge/ | Notes for the variants that list them |",
    ].join("\n"),
    `## Variants\n\n${names(variants)}`,
    `## Tasks\n\n${names(tasks)}`,
    "Variants are compared task by task. Finding a difference of 30 points takes about 40 tasks, or fewer with `repeats`.",
  )

/** The text of each file of a brief's experiment. `from` is the brief's folder. */
export const scaffold = Effect.fnUntraced(function* (brief: Brief, from: string, output: string, useModel: boolean) {
  const { stringify } = yield* Effect.promise(() => import("../../config/yaml.vendor.ts"))
  const texts = yield* makeTexts(brief, from, useModel)
  const listed = brief.variants.length > 0 ? brief.variants : [{ name: "control", knowledge: [] }]
  const files = new Map<string, string>()

  const notes = [...(brief.knowledge?.files ?? []), ...listed.flatMap((variant) => variant.knowledge)]
  for (const path of notes.filter((path) => under("knowledge", path) !== INDEX_FILE))
    files.set(under("knowledge", path), yield* texts.knowledge(path))
  const indexed = [...files.keys()]
  const links = indexed.map((path) => relative("knowledge", path)).map((path) => `[${path}](<${path}>)`)
  files.set(INDEX_FILE, (yield* texts.ownFile("knowledge", "index.md")) ?? paragraphs("# Knowledge", bullets(links)))

  const variants = yield* Effect.forEach(
    listed,
    Effect.fnUntraced(function* (variant: Brief["variants"][number], index) {
      const text = yield* texts.prompt(variant)
      const named = variant.prompt && !isInline(variant.prompt) ? variant.prompt : `${fileName(variant.name)}.md`
      const wanted = under("prompts", named)
      // Variants share a file only where they share its text.
      const prompt = (files.get(wanted) ?? text) === text ? wanted : `prompts/${fileName(variant.name)}-${index + 1}.md`
      files.set(prompt, text)
      const own = variant.knowledge.map((path) => under("knowledge", path))
      // The agent cannot open the index's links, so the index brings its notes along.
      const knowledge = own.includes(INDEX_FILE) ? Array.union(own, indexed) : own
      return { name: variant.name, description: variant.description, prompt, knowledge }
    }),
  )

  const tasks = yield* tasksOf(brief, from, output)
  const { name, model, timeoutMinutes, repeats = 1 } = brief
  const yaml = (value: unknown) => stringify(value, { aliasDuplicateObjects: false, lineWidth: 0 })
  const timeout = timeoutMinutes && timeoutMinutes * 60
  files.set(EXPERIMENT_FILE, yaml({ name, model, timeout, repeats, dataset: DATASET_FILE, variants }))
  files.set(DATASET_FILE, yaml(tasks))
  if (tasks.some(({ repo = "" }) => join("dataset", repo) === BLANK_FOLDER))
    files.set(`${BLANK_FOLDER}/README.md`, "This project has no files yet.")
  files.set("README.md", readme(brief, variants, tasks))

  const contents = Array.groupBy(variants, ({ prompt, knowledge }) => JSON.stringify([files.get(prompt), knowledge]))
  const alike = Object.values(contents).flatMap(([first, ...rest]) =>
    rest.map(({ name }) => [first.name, name] as const),
  )
  return { files, alike }
})
