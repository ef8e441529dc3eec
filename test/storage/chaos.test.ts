import { expect, it } from "vitest"
import { chaos } from "../../bench/chaos/chaos.mjs"
import { needs } from "../support/needs.ts"

it("loses nothing that was acknowledged when processes that share the state are killed", {
  timeout: 300_000,
}, async () => {
  needs("sandbox")
  const { faults, episodes, generations, lines } = await chaos({ processes: 3, kills: 8, seed: 1 })
  expect(faults).toEqual([])
  expect(Math.min(episodes, generations, lines)).toBeGreaterThan(0)
})
