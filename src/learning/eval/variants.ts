import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { SKILLS_FOLDER } from "../../agent/extensions/skills/find.ts"
import { readSkill } from "../../agent/extensions/skills/Skill.ts"
import { conditionsOf } from "../../domain/Episode.ts"
import { SetupError } from "../../domain/errors.ts"
import { basename, resolve } from "../../domain/path.ts"
import { Settings } from "../../domain/Settings.ts"
import { paragraphs, tagged } from "../../domain/text.ts"
import { entriesOf } from "../../host/snapshots/entries.ts"
import { ModelSource } from "../../model/ModelSource.ts"
import { currentGeneration, lessonsOf, readGeneration } from "../optimizer/generations.ts"
import { namesModel, type ReplaySettings } from "../replay/Replay.ts"
import { replaySettings } from "../replay/Replayer.ts"
import type { Experiment, VariantEntry } from "./Experiment.ts"
import { readPromptFile } from "./promptFile.ts"
import { folderAt, snapshotFolder } from "./sources.ts"

/** A skill's files, under the paths that they would have if it were installed in the project. */
const skillFiles = Effect.fnUntraced(function* (folder: string) {
  const skill = yield* Effect.mapError(readSkill(folder), (message) => new SetupError({ message }))
  if (!skill) return yield* new SetupError({ message: `${folder} has no SKILL.md.` })
  const files = yield* entriesOf((yield* snapshotFolder(folder)).snapshot)
  return [...files].map(([path, entry]) => [`${SKILLS_FOLDER}/${skill.name}/${path}`, entry] as const)
})

/** A variant's models. One that is set up wrongly says so here, before anything is paid for. */
const checkModels = (own: ReplaySettings) =>
  Effect.gen(function* () {
    const { modelFor } = yield* ModelSource
    const settings = yield* Settings
    const judge = settings.judge ? (yield* modelFor("judge")).id : null
    const agent = yield* modelFor("agent")
    const stronger = settings.escalation_model ? yield* modelFor("escalation") : undefined
    return { model: agent.id, agent, stronger, judge, conditions: conditionsOf(settings) }
  }).pipe(
    Effect.provide(namesModel(own) ? Layer.fresh(ModelSource.layer) : Layer.empty),
    Effect.updateService(Settings, (settings) => replaySettings(settings, own)),
  )

const loadVariant = Effect.fnUntraced(function* (entry: VariantEntry, experiment: Experiment) {
  const { base } = experiment
  const { name, description, prompt, instructions, knowledge = [], generation, skills = [], ...own } = entry
  const { judge } = yield* Settings
  // Not the config's: they change what a run is, so an experiment has to ask for them.
  const { max_iterations, attempts, escalation_model } = { ...experiment.settings, ...own }
  const asked: ReplaySettings = { judge, max_iterations, ...own, attempts, escalation_model }
  const models = yield* checkModels(asked)
  // The stronger model needs a round, and goes by its full name, as a worker may have other defaults.
  // The judge is named too, or it would change with the model.
  const settings = models.stronger
    ? {
        ...asked,
        escalation_model: models.stronger.id,
        judge_model: models.judge ?? undefined,
        max_iterations: max_iterations ?? 2,
      }
    : asked
  const lessons = generation === undefined ? yield* currentGeneration : yield* readGeneration(generation)
  if (!lessons)
    return yield* new SetupError({ message: `there is no generation ${generation}. See \`loop learned log\`.` })

  const promptFiles = prompt ? [resolve(base, prompt)] : []
  const knowledgeFiles = knowledge.map((path) => resolve(base, path))
  const prompts = yield* Effect.forEach(promptFiles, (path) => readPromptFile(path, base))
  const notes = yield* Effect.forEach(knowledgeFiles, (path) =>
    Effect.map(readPromptFile(path, base), (text) => tagged("knowledge", `From ${basename(path)}:\n${text}`)),
  )
  const folders = yield* Effect.forEach(skills, (path) => folderAt(base, path))
  return {
    name,
    generation: lessons.generation,
    job: { lessons: lessonsOf(lessons), settings, instructions: paragraphs(...prompts, instructions, ...notes) },
    skills: (yield* Effect.forEach(folders, skillFiles)).flat(),
    ownFiles: [...promptFiles, ...knowledgeFiles, ...folders],
    ...models,
  }
})

export type Variant = Effect.Effect.Success<ReturnType<typeof loadVariant>>

/** With none listed: no lessons, against those in use if there are any. */
const defaultVariants = Effect.map(currentGeneration, (current) => [
  { name: "no lessons", generation: 0 },
  ...(lessonsOf(current).length > 0
    ? [{ name: `generation ${current.generation}`, generation: current.generation }]
    : []),
])

export const loadVariants = Effect.fnUntraced(function* (experiment: Experiment) {
  const entries: ReadonlyArray<VariantEntry> =
    experiment.variants.length > 0 ? experiment.variants : yield* defaultVariants
  const variants: Array<Variant> = []
  for (const entry of entries) {
    // A judge follows the agent's model, and two models that each mark their own work cannot be compared.
    const sharedJudge = entry.model === entries[0]?.model ? entries[0]?.judge_model : (variants[0]?.judge ?? undefined)
    const variant = loadVariant({ judge_model: sharedJudge, ...entry }, experiment)
    variants.push(
      yield* Effect.mapError(
        variant,
        ({ message }) => new SetupError({ message: `Variant "${entry.name}": ${message}` }),
      ),
    )
  }
  return variants
})
