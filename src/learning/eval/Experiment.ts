import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import { basename, dirname, extname, join, resolve } from "../../domain/path.ts"
import { isA } from "../../host/files.ts"
import { TaskKind } from "../mine/store.ts"
import { ReplaySettings } from "../replay/Replay.ts"
import { Scoring } from "../replay/Scoring.ts"
import { distinctNames, readYaml } from "./yamlFile.ts"

export const EXPERIMENT_FILE = "experiment.yaml"

const optional = Schema.optional
const Words = Schema.Array(Schema.String)
export const Text = Schema.String.pipe(Schema.filter((text) => text.trim() !== "" || "is empty"))

export const TaskEntry = Schema.Struct({
  name: optional(Text),
  task: Text,
  success: optional(Words),
  failure: optional(Words),
  test: optional(Text),
  /** A folder or a git URL. Without it, the task starts from the project's files. */
  repo: optional(Text),
  ref: optional(Text),
  subdirectory: optional(Schema.String),
  /** A commit of the project: the task starts before it, and is scored by its tests. */
  commit: optional(Text),
  /** `loop mine --out` writes it, for the reader. */
  heldOut: optional(Schema.Boolean),
  kind: optional(TaskKind),
  /** Near copies share it. */
  group: optional(Text),
  /** Which of the commit's tests count. Without it, the exit code of `test` decides. */
  scoring: optional(Scoring),
}).pipe(
  Schema.filter(({ commit, test, repo, ref }) => {
    if (commit && !test) return { path: ["commit"], message: "needs a `test` command beside it" }
    return !(commit && (repo || ref)) || { path: ["commit"], message: "cannot go with `repo` or `ref`" }
  }),
)
export type TaskEntry = typeof TaskEntry.Type

const TaskList = Schema.Array(TaskEntry).pipe(
  Schema.filter((tasks) => (tasks.length === 0 ? "needs at least one task" : distinctNames(tasks))),
)

export const VariantEntry = Schema.extend(
  Schema.Struct({
    name: Text,
    description: optional(Schema.String),
    /** The file `prompt`, then `instructions`, then the `knowledge` files are added to the system prompt. */
    prompt: optional(Text),
    instructions: optional(Schema.String),
    knowledge: optional(Words),
    /** Whose lessons it gets. By default, those in use. */
    generation: optional(Schema.NonNegativeInt),
    /** Folders with a SKILL.md. */
    skills: optional(Words),
  }),
  ReplaySettings,
)
export type VariantEntry = typeof VariantEntry.Type

const ExperimentFile = Schema.extend(
  Schema.Struct({
    name: optional(Text),
    repeats: optional(Schema.Int.pipe(Schema.positive())),
    tasks: optional(TaskList),
    /** A file that lists more tasks. With neither, the project's mined and recorded tasks are used. */
    dataset: optional(Text),
    variants: optional(Schema.Array(VariantEntry).pipe(Schema.filter(distinctNames))),
  }),
  ReplaySettings,
)

export interface Experiment {
  readonly name: string
  readonly repeats: number
  /** For every variant that does not say otherwise. */
  readonly settings: ReplaySettings
  readonly tasks: ReadonlyArray<TaskEntry & { readonly base: string }>
  readonly variants: ReadonlyArray<VariantEntry>
  /** Where its relative paths start. */
  readonly base: string
  /** The files that it was read from. */
  readonly files: ReadonlyArray<string>
  /** Its variants are the models of `--models`. */
  readonly comparesModels?: boolean
}

/** What `loop eval` does with no file. */
export const lessonsExperiment: Experiment = {
  name: "lessons",
  repeats: 1,
  settings: {},
  tasks: [],
  variants: [],
  base: ".",
  files: [],
}

const from = (file: string) => (task: TaskEntry) => ({ ...task, base: dirname(file) })

/** Reads an experiment, a folder that holds one, or a bare list of tasks. */
export const readExperiment = Effect.fnUntraced(function* (given: string) {
  const isFolder = yield* isA("Directory", given)
  const file = resolve(isFolder ? join(given, EXPERIMENT_FILE) : given)
  const base = dirname(file)
  const { raw, decode } = yield* readYaml(file)
  const read: typeof ExperimentFile.Type = Array.isArray(raw)
    ? { tasks: yield* decode(TaskList) }
    : yield* decode(ExperimentFile)
  const { name = basename(file, extname(file)), repeats = 1, tasks = [], dataset, variants = [], ...settings } = read

  const listed = dataset && resolve(base, dataset)
  const more = listed ? (yield* (yield* readYaml(listed)).decode(TaskList)).map(from(listed)) : []
  const files = listed ? [file, listed] : [file]
  const experiment: Experiment = {
    name,
    repeats,
    settings,
    tasks: [...tasks.map(from(file)), ...more],
    variants,
    base,
    files,
  }
  return experiment
})
