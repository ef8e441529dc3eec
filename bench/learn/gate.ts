// Runs the shipped gate on repeated runs of a real agent. docs/learning-benchmark.md describes it.
import { readFileSync } from "node:fs"
import { resolve } from "node:path"
import { parseArgs } from "node:util"
import * as Arr from "effect/Array"
import * as Console from "effect/Console"
import * as Effect from "effect/Effect"
import * as Random from "effect/Random"
import * as Schema from "effect/Schema"
import { explain } from "../../src/domain/json.ts"
import { Backend } from "../../src/learning/optimizer/strategy/Backend.ts"
import { CycleCalls, makeCycleCalls } from "../../src/learning/optimizer/strategy/CycleCalls.ts"
import { mean } from "../../src/learning/optimizer/strategy/gate.ts"
import { testDraft } from "../../src/learning/optimizer/strategy/testDraft.ts"

const text = { type: "string" } as const
const options = {
  runs: text,
  "cost-factor": { ...text, default: "1" },
  "pass-drop": { ...text, default: "0" },
  budget: { ...text, default: "120" },
  seeds: { ...text, default: "2000" },
  "first-seed": { ...text, default: "0" },
  json: { type: "boolean", default: false },
} as const

const Count = Schema.NumberFromString.pipe(Schema.int(), Schema.nonNegative())
const Flags = Schema.Struct({
  runs: Schema.String,
  "cost-factor": Schema.NumberFromString.pipe(Schema.positive(), Schema.finite()),
  "pass-drop": Schema.NumberFromString.pipe(Schema.between(0, 100)),
  budget: Count,
  seeds: Count.pipe(Schema.positive()),
  "first-seed": Count,
  json: Schema.Boolean,
})
type Flags = typeof Flags.Type

interface Row {
  readonly score: number
  readonly cost: number
  readonly turns: number | undefined
}

const cellsOf = (line: string) =>
  line.split(/,(?=(?:[^"]*"[^"]*")*[^"]*$)/).map((cell) => cell.trim().replace(/^"(.*)"$/, "$1"))

/** The runs that have a cost, by task. A task of another model or benchmark is another task. */
const readTasks = (path: string): Array<ReadonlyArray<Row>> => {
  const [header = "", ...lines] = readFileSync(path, "utf8")
    .trim()
    .split(/\r\n?|\n/)
  const columns = cellsOf(header.toLowerCase())
  const missing = ["task", "reward", "cost_usd"].filter((name) => !columns.includes(name))
  if (missing.length > 0) throw new Error(`${path} has no column ${missing.join(" or ")}.`)
  const rows = lines.flatMap((line) => {
    const cells = cellsOf(line)
    const cell = (name: string) => cells[columns.indexOf(name)]
    const row = {
      score: Number(Number(cell("reward")) >= 1),
      cost: Number(cell("cost_usd")),
      turns: Number(cell("steps")) || undefined,
    }
    return row.cost > 0 ? { ...row, task: ["bench", "model", "task"].map(cell).join("/") } : []
  })
  const tasks = Object.values(Arr.groupBy(rows, ({ task }) => task)).filter((runs) => runs.length >= 2)
  if (tasks.length === 0) throw new Error(`${path} has no task with two runs that have a cost.`)
  return tasks
}

const DRAFT = ["A draft."]

/** One decision. A replay of a task takes the next of its runs, in a random order, so its two sides never share one. */
const decide = Effect.fnUntraced(function* (recorded: ReadonlyArray<ReadonlyArray<Row>>, flags: Flags, seed: number) {
  const random = Random.make(`gate/${seed}`)
  const shuffled = <A>(items: ReadonlyArray<A>) => Effect.map(random.shuffle(items), Arr.fromIterable)
  const passRate = mean(recorded.map((runs) => mean(runs.map(({ score }) => score))))
  const drawn = (yield* shuffled(recorded)).slice(0, Math.floor(flags.budget / 2))
  const unused = yield* Effect.forEach(drawn, shuffled)

  const replay: Backend["Type"]["replay"] = Effect.fnUntraced(function* ({ taskId, lessons }) {
    const run = unused[Number(taskId)]?.pop()
    if (!run) return yield* Effect.succeedNone
    if (lessons.length === 0) return yield* Effect.succeedSome({ ...run, feedback: "" })
    const score = (yield* random.next) < flags["pass-drop"] / 100 / passRate ? 0 : run.score
    return yield* Effect.succeedSome({ ...run, score, cost: run.cost * flags["cost-factor"], feedback: "" })
  })
  const unasked = () => Effect.dieMessage("The gate does not reflect.")
  const backend = Backend.of({ replay, reflect: unasked, agree: unasked, limitReflection: unasked })
  const cycleCalls = yield* makeCycleCalls({ seed, cycle: 0, budget: flags.budget, pinned: [] }).pipe(
    Effect.provideService(Backend, backend),
  )

  const tasks = drawn.map((_, index) => ({ id: String(index), group: String(index), replayable: true }))
  const evidence = yield* Effect.provideService(
    testDraft([], { draft: DRAFT, tasks, runs: [] }),
    CycleCalls,
    cycleCalls,
  )
  return { promoted: evidence.wonBy ? 100 : 0, replays: (yield* cycleCalls.usage).replays }
})

const main = Effect.gen(function* () {
  const flags = yield* Schema.decodeUnknown(Flags)(parseArgs({ options }).values).pipe(
    Effect.mapError((error) => new Error(`--${explain(error)}`)),
  )
  // npm runs scripts in the package's folder, and keeps the caller's in INIT_CWD.
  const recorded = readTasks(resolve(process.env.INIT_CWD ?? ".", flags.runs))
  const seeds = Arr.makeBy(flags.seeds, (index) => flags["first-seed"] + index)
  const decisions = yield* Effect.forEach(seeds, (seed) => decide(recorded, flags, seed))
  const figure = (name: "promoted" | "replays") => Number(mean(decisions.map((each) => each[name])).toFixed(1))
  const [promoted, replays] = [figure("promoted"), figure("replays")]
  yield* Console.log(
    flags.json
      ? JSON.stringify({ promoted, replays })
      : `Promoted ${promoted}% of the time, after ${replays} replays on average.`,
  )
})

Effect.runPromise(Effect.withTracerEnabled(main, false)).catch((error: Error) => {
  console.error(error.message)
  process.exitCode = 1
})
