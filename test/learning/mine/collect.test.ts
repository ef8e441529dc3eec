import { expect, it } from "@effect/vitest"
import * as Deferred from "effect/Deferred"
import * as Effect from "effect/Effect"
import * as Fiber from "effect/Fiber"
import * as TestClock from "effect/TestClock"
import { formatProgress } from "../../../src/learning/mine/format.ts"
import { collect } from "../../../src/learning/mine/mine.ts"
import { withProject } from "../../support/layers.ts"

it.effect("says how far it is every ten seconds while a test hangs, and meanwhile tests the commits after it", () =>
  withProject({}, function* () {
    const [release, lastDone, firstShown] = yield* Effect.replicateEffect(Deferred.make(), 3)
    const steps = [Effect.void, Deferred.await(release), ...Array(10).fill(Effect.void), Deferred.succeed(lastDone, 0)]
    const candidates = steps.map((step, id) => ({ id, title: id, examine: Effect.as(step, { reason: "flaky" }) }))
    const lines = []
    const mining = yield* Effect.fork(
      collect(
        Effect.succeed(candidates),
        { command: "true", directory: "" },
        {
          kind: "commit",
          limit: 50,
          concurrency: 2,
          onExamined: () => Deferred.succeed(firstShown, 0),
          onProgress: (examined) => Effect.sync(() => lines.push(formatProgress(examined))),
        },
      ),
    )
    yield* Effect.all([Deferred.await(firstShown), Deferred.await(lastDone)])
    yield* TestClock.adjust("25 seconds")
    expect(lines).toEqual(Array(2).fill("testing  1 examined and 0 kept so far"))

    yield* Deferred.succeed(release, 0)
    expect((yield* Fiber.join(mining)).examined.map(({ title }) => title)).toEqual([...steps.keys()])
    yield* TestClock.adjust("25 seconds")
    expect(lines).toHaveLength(2)
  }),
)

it.effect("leaves slow candidates until all the others have been tried", () =>
  withProject({}, function* () {
    const skip = Effect.succeed({ reason: "untested" })
    const candidates = [Effect.succeed({ later: skip }), skip].map((examine, id) => ({ id, title: id, examine }))
    const options = { kind: "synthetic", limit: 50, concurrency: 2, onExamined: () => Effect.void }
    const { examined } = yield* collect(Effect.succeed(candidates), { command: "true", directory: "" }, options)
    expect(examined.map(({ title }) => title)).toEqual([1, 0])
  }),
)
