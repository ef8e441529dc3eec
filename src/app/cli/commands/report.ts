import { mkdirSync, writeFileSync } from "node:fs"
import { dirname, join, resolve } from "node:path"
import * as Effect from "effect/Effect"
import { messageOf, SetupError } from "../../../domain/errors.ts"
import { Workspace } from "../../../host/Workspace.ts"
import { stateLayer } from "../../../layers.ts"
import { readReport } from "../../../learning/report/data.ts"
import { renderPage } from "../../../learning/report/page.ts"
import { Storage } from "../../../storage/Storage.ts"
import type { Parsed, reportFlags } from "../flags.ts"
import { print, printJson } from "../output.ts"

const DEFAULT_NAME = "report.html"

const writeTo = (path: string, page: string) =>
  Effect.try({
    try: () => {
      mkdirSync(dirname(path), { recursive: true })
      writeFileSync(path, page)
    },
    catch: (error) => new SetupError({ message: `Could not write ${path} (${messageOf(error)}). Check --out.` }),
  })

export const run = ({ directory, ...flags }: Parsed<typeof reportFlags>) =>
  Effect.gen(function* () {
    const workspace = yield* Workspace
    const data = yield* readReport
    const page = renderPage(data)
    const path = flags.out ? resolve(workspace.directory, flags.out) : join(workspace.state, DEFAULT_NAME)
    yield* flags.out ? writeTo(path, page) : (yield* Storage).write(DEFAULT_NAME, page)
    yield* flags.json ? printJson({ path, ...data }) : print(path)
  }).pipe(Effect.provide(stateLayer(directory)))
