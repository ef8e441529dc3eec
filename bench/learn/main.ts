import { resolve } from "node:path"
import { pathToFileURL } from "node:url"
import { parseArgs } from "node:util"
import * as Arr from "effect/Array"
import * as Console from "effect/Console"
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import { mean } from "../../src/learning/optimizer/strategy/gate.ts"
import { lifelongDefaults } from "../../src/learning/optimizer/strategy/runCycle.ts"
import { simulateUser, type World } from "./simulate.ts"

const text = { type: "string" } as const
const options = {
  mode: { ...text, default: "batch" },
  preset: { ...text, default: "rich" },
  strategy: { ...text, default: "lessons" },
  world: { ...text, default: resolve("bench/learn/world.mjs") },
  seeds: { ...text, default: "200" },
  "first-seed": { ...text, default: "0" },
  budget: text,
  tasks: text,
  reflections: text,
  "no-gate": { type: "boolean", default: false },
  json: { type: "boolean", default: false },
} as const

const Count = Schema.NumberFromString.pipe(Schema.int(), Schema.nonNegative())
const Flags = Schema.Struct({
  mode: Schema.Literal("batch", "lifelong"),
  preset: Schema.String,
  strategy: Schema.Literal("lessons", "gepa"),
  world: Schema.String,
  seeds: Count.pipe(Schema.positive()),
  "first-seed": Count,
  budget: Schema.optional(Count),
  tasks: Schema.optional(Count.pipe(Schema.positive())),
  reflections: Schema.optional(Count),
  "no-gate": Schema.Boolean,
  json: Schema.Boolean,
})
  .pipe(Schema.filter((flags) => !flags["no-gate"] || flags.strategy === "gepa" || "--no-gate needs --strategy gepa"))
  .annotations({ title: "flags" })

interface WorldModule {
  readonly createWorld: (options: { seed: number; preset: string }) => World
}

const main = Effect.gen(function* () {
  const flags = yield* Schema.decodeUnknown(Flags)(parseArgs({ options }).values)
  // npm runs scripts in the package's folder, and keeps the caller's in INIT_CWD.
  const worldUrl = pathToFileURL(resolve(process.env.INIT_CWD ?? ".", flags.world)).href
  const { createWorld } = yield* Effect.promise<WorldModule>(() => import(worldUrl))
  const defaults = flags.mode === "batch" ? { budget: 150, tasks: 30 } : { budget: lifelongDefaults.budget, tasks: 200 }
  const settings = {
    mode: flags.mode,
    strategy: flags.strategy,
    gate: !flags["no-gate"],
    budget: flags.budget ?? defaults.budget,
    tasks: flags.tasks ?? defaults.tasks,
    reflections: flags.reflections ?? Number.POSITIVE_INFINITY,
  }

  const seeds = Arr.makeBy(flags.seeds, (index) => flags["first-seed"] + index)
  const users = yield* Effect.forEach(seeds, (seed) =>
    simulateUser(createWorld({ seed, preset: flags.preset }), seed, settings),
  )

  const names = ["gain", "gainAt50", "worse", "rollouts", "reflections", "promoted"] as const
  const figures = names.map((name) => [name, Number(mean(users.map((user) => user[name])).toFixed(1))] as const)
  yield* Console.log(
    flags.json
      ? JSON.stringify(Object.fromEntries(figures))
      : ["Simulated, mean per user:", ...figures.map(([name, value]) => `  ${name.padEnd(12)}${value}`)].join("\n"),
  )
})

Effect.runPromise(Effect.withTracerEnabled(main, false)).catch((error: Error) => {
  console.error(error.message)
  process.exitCode = 1
})
