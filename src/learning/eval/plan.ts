import * as Array from "effect/Array"
import * as Effect from "effect/Effect"
import { SetupError } from "../../domain/errors.ts"
import { sha256 } from "../../host/hash.ts"
import { entriesOf, treeOf } from "../../host/snapshots/entries.ts"
import { canJudge } from "../../model/catalog.ts"
import type { ReplayJob } from "../replay/Replay.ts"
import type { Experiment } from "./Experiment.ts"
import { type EvalTask, listedTasks } from "./tasks.ts"
import { unseenTasks, withoutLearned } from "./unseen.ts"
import { loadVariants, type Variant } from "./variants.ts"

const MAX_RUNS = 100_000

const jobFor = Effect.fnUntraced(function* (task: EvalTask, { name, job, skills, judge }: Variant, blind: boolean) {
  if (!task.job.task.testCommand && !(judge && canJudge(judge)))
    return yield* new SetupError({
      message: `Nothing can score task "${task.name}" for variant "${name}": give it a \`test\`, or use a judge.`,
    })
  const start = task.job.snapshot
  const snapshot = skills.length > 0 ? yield* treeOf(new Map([...(yield* entriesOf(start)), ...skills])) : start
  return { ...task.job, ...job, snapshot, ...(blind && task.job.hiddenTests && { blind }) } satisfies ReplayJob
})

/** A cell for each variant and task, with a key for each of its runs. A run is reused only under the same key. */
export const plan = Effect.fnUntraced(function* (experiment: Experiment, fresh: boolean) {
  const variants = yield* loadVariants(experiment)
  const ownFiles = [...experiment.files, ...variants.flatMap((variant) => variant.ownFiles)]
  const generations = variants.map(({ generation }) => generation)
  const tasks =
    experiment.tasks.length > 0
      ? yield* listedTasks(yield* withoutLearned(experiment.tasks, generations), { ownFiles, fresh })
      : yield* unseenTasks(generations)
  if (variants.length * tasks.length * experiment.repeats > MAX_RUNS)
    return yield* new SetupError({ message: "That is over 100,000 runs. Use fewer repeats, tasks or variants." })

  // Hidden tests must not pick an attempt or bring in a stronger model. To compare, every variant then goes without them.
  const blind =
    experiment.comparesModels || variants.some(({ job, stronger }) => stronger || (job.settings.attempts ?? 1) > 1)
  const taken = new Set<string>()
  const cellOf = Effect.fnUntraced(function* (task: EvalTask, variant: Variant) {
    const job = yield* jobFor(task, variant, blind)
    // With the name in it, two variants that are alike still run apart, and show how much is noise.
    let identity = sha256(
      JSON.stringify([variant.name, variant.model, variant.judge, variant.conditions, task.name, job]),
    )
    while (taken.has(identity)) identity = sha256(identity)
    taken.add(identity)
    return {
      task,
      variant,
      job,
      keys: Array.makeBy(experiment.repeats, (repeat) => `${identity.slice(0, 32)}-${repeat}`),
    }
  })
  const cells = yield* Effect.forEach(Array.cartesian(tasks, variants), ([task, variant]) => cellOf(task, variant))
  return { variants, tasks, cells }
})
