import { mkdirSync, writeFileSync } from "node:fs"
import { dirname, join } from "node:path"

const START = Date.parse("2026-03-02T09:00:00Z")
const stored = (value) => JSON.stringify({ version: 1, ...value })
const lessons = [
  "Run `npm test` before you finish.",
  "Export each new module from src/index.ts.",
  "Prefer the helpers in test/support to new mocks.",
]

/** Writes a made-up history of 40 days into a project's state folder. `extra` is added to every piece of text. */
export const writeSample = (state, episodes, extra = "") => {
  const write = (name, text) => {
    mkdirSync(dirname(join(state, name)), { recursive: true })
    writeFileSync(join(state, name), text)
  }
  const timeAt = (share) => new Date(START + share * 40 * 86_400_000).toISOString()

  const history = Array.from({ length: episodes }, (_, index) => {
    const generation = Math.floor((4 * index) / episodes)
    const score = Math.min(10, 3 + generation + ((index * 7) % 6))
    const passed = score >= 8
    const outcome = { status: passed ? "passed" : "failed", score, passed, rounds: 1, turns: 4 }
    const task = `${extra}Fix the parser's handling of case ${index}`
    const cost = (1 + ((index * index) % 7)) / 100
    return stored({ id: `e${index}`, time: timeAt(index / episodes), task, generation, model: "m", cost, ...outcome })
  })
  write("history.jsonl", history.join("\n"))

  const texts = lessons.map((lesson) => extra + lesson)
  const evidence = { difference: 0.25, low: 0.08, high: 0.42, confidence: 0.866, tasks: 12, replays: 40 }
  const generations = [
    { origin: "promoted", pinned: [], learned: [texts[0]], evidence },
    { origin: "promoted", pinned: [], learned: [texts[1]], evidence: { ...evidence, difference: 0.17, low: 0.02 } },
    { origin: "added", pinned: [texts[2]], learned: [texts[1]] },
  ]
  for (const [parent, each] of generations.entries()) {
    const generation = parent + 1
    write(`generations/${generation}.json`, stored({ generation, parent, time: timeAt(generation / 4), ...each }))
  }
  write("lessons.json", stored({ generation: 3, lessons: [texts[2], texts[1]] }))

  const variants = [0.4, 0.7, 0.45].map((passRate, index) => ({
    name: extra + ["no lessons", "generation 3", "short prompt"][index],
    model: `${extra}compat/model`,
    ...{ tasks: 40, runs: 40, passed: 40 * passRate, passRate, low: passRate - 0.14, high: passRate + 0.13 },
    ...{ score: 10 * passRate, cost: 0.031, seconds: 42 },
  }))
  const against = { baseline: variants[0].name, confidence: 0.975, tasks: 40 }
  const comparisons = [
    { variant: variants[1].name, difference: 0.3, low: 0.11, high: 0.47, verdict: "better", ...against },
    { variant: variants[2].name, difference: 0.05, low: -0.12, high: 0.21, verdict: "unclear", ...against },
  ]
  const tasks = Array.from({ length: 40 }, (_, index) => ({
    name: `${extra}Task ${index}`,
    passRates: variants.map(({ passed }) => Number(index < passed)),
  }))
  const result = { id: "a", name: `${extra}prompts`, time: timeAt(1), repeats: 1, missing: 0 }
  write("evals/results/a.json", stored({ ...result, variants, comparisons, tasks }))
}
