import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import { timestamp } from "../../domain/id.ts"
import { Snapshots } from "../../host/snapshots/Snapshots.ts"
import type { Tests } from "../../host/tests/detect.ts"
import type { Candidate, Skip, Verified } from "./Candidate.ts"
import { areNearCopies, type Traits, traitsOf } from "./nearCopies.ts"
import { realDiff } from "./realDiff.ts"
import { groupOf, kindOf, MinedTask, readMined, saveMined, type TaskKind } from "./store.ts"
import { withScoring } from "./trees.ts"

/** Learning gets the first ten groups, as it can do little with fewer, and every other one after those. */
const isHeldOut = (groupsBefore: number) => groupsBefore >= 10 && groupsBefore % 2 === 0

const isSame = Schema.equivalence(MinedTask)

/** The stored tasks, and the way to add one of this kind: in the group of its near copies, and held out if they are. */
export const makeKeeper = Effect.fnUntraced(function* (kind: TaskKind, { command, directory }: Tests) {
  const snapshots = yield* Snapshots
  const stored = new Map((yield* readMined).map((task) => [task.commit, task]))
  const traits = new Map<string, Traits>()

  const traitsFor = Effect.fnUntraced(function* (
    task: Pick<MinedTask, "commit" | "kind" | "task" | "snapshot" | "fixed">,
  ) {
    // Every synthetic task has much the same words.
    const title = kindOf(task) === "commit" ? (task.task.split("\n")[0] ?? "").slice(0, 100) : ""
    const found = traits.get(task.commit) ?? traitsOf(yield* realDiff(task), title)
    traits.set(task.commit, found)
    return found
  })

  const placeOf = Effect.fnUntraced(function* (own: Traits) {
    const near = yield* Effect.filter(stored.values(), (other) =>
      Effect.map(traitsFor(other), (theirs) => areNearCopies(own, theirs)),
    )
    const [first] = near
    if (near.some(({ heldOut }) => heldOut !== first?.heldOut)) return undefined
    const groups = new Set([...stored.values()].map(groupOf))
    const place = first ? { group: groupOf(first), heldOut: first.heldOut } : { heldOut: isHeldOut(groups.size) }
    return { ...place, time: yield* timestamp }
  })

  const save = Effect.fnUntraced(function* (task: MinedTask) {
    const known = stored.get(task.commit)
    if (known && isSame(known, task)) return known
    for (const tree of [task.snapshot, task.hiddenTests, task.fixed])
      if (tree) yield* snapshots.keep(tree, `mined-${tree}`)
    yield* saveMined(task)
    stored.set(task.commit, task)
    return task
  })

  return {
    /** The stored task, if it needs no new test. */
    known: (id: string) => {
      const task = stored.get(id)
      return task?.test === command && task.directory === directory ? task : undefined
    },
    keep: Effect.fnUntraced(function* <R>({ id, text }: Candidate<R>, found: Verified | MinedTask) {
      const known = stored.get(id)
      if (!("scoring" in found)) return yield* save({ ...found, task: yield* text(known) })
      const { snapshot, fixed, scoring } = found
      const task = { commit: id, kind, task: yield* text(known), test: command, directory, snapshot, fixed }
      const place = known ?? (yield* placeOf(yield* traitsFor(task)))
      if (!place) return { reason: "bridges", detail: "" } satisfies Skip
      return yield* save({ ...place, ...task, hiddenTests: yield* withScoring(found.hiddenTests, scoring) })
    }),
  }
})
