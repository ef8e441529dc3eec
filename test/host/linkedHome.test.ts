import { mkdirSync, symlinkSync } from "node:fs"
import { join } from "node:path"
import { describe, expect, it } from "@effect/vitest"
import * as Effect from "effect/Effect"
import { Workspace } from "../../src/host/Workspace.ts"
import { testLayer, useTool } from "../support/layers.ts"
import { makeProject } from "../support/project.ts"

describe("a home folder that is a repository, and is reached through a link", () => {
  it.live("is not the project of the folders below it, and keeps its keys from a search", () => {
    const home = makeProject({ ".aws/credentials": "needle", "notes.txt": "needle" })
    const link = join(home.base, "link")
    symlinkSync(home.root, link)
    mkdirSync(home.path("work"))
    return Effect.gen(function* () {
      expect((yield* Workspace).root).toBe(home.path("work"))
      expect((yield* useTool("search", { pattern: "needle", path: "~" })).text).toBe(
        `1 match in 1 file.\n${home.path("notes.txt")}\n1:needle`,
      )
    }).pipe(Effect.provide(testLayer({ ...home, root: home.path("work") }, { env: { HOME: link } }).layer))
  })
})
