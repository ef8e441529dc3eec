import { expect, it } from "@effect/vitest"
import * as Effect from "effect/Effect"
import { Snapshots } from "../../../src/host/snapshots/Snapshots.ts"
import { testLayer } from "../../support/layers.ts"
import { makeProject } from "../../support/project.ts"
import { withSecrets } from "./support.ts"

const filesInSnapshot = Effect.gen(function* () {
  const snapshots = yield* Snapshots
  return yield* snapshots.git(["ls-tree", "-r", "--name-only", yield* snapshots.take])
})

it.live("a snapshot of the home folder holds no key store", () =>
  Effect.gen(function* () {
    const files = { ".ssh/id_rsa": "a", ".ssh/work": "b", ".aws/credentials": "c", ".my.cnf": "d", notes: "e" }
    const project = makeProject(files, { git: false })
    const { layer } = testLayer(project, { env: { HOME: project.root } })
    expect(yield* Effect.provide(filesInSnapshot, layer)).toBe("notes\n")
  }),
)

it.live("a snapshot holds a secret file only if git tracks it", () =>
  withSecrets(
    { committed: { "app/.env.development": "A=1" }, untracked: { ".env": "B=1", "prod.env": "C=1", "tls.key": "D" } },
    function* () {
      expect(yield* filesInSnapshot).toBe("app/.env.development\n")
    },
  ),
)
