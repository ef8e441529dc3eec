import * as Effect from "effect/Effect"
import { join, resolve } from "../../../domain/path.ts"
import { Workspace } from "../../../host/Workspace.ts"
import { stateLayer } from "../../../layers.ts"
import { readReport } from "../../../learning/report/data.ts"
import { renderPage } from "../../../learning/report/page.ts"
import { Storage } from "../../../storage/Storage.ts"
import type { Parsed, reportFlags } from "../flags.ts"
import { print, printJson, writeOut } from "../output.ts"

const DEFAULT_NAME = "report.html"

export const run = ({ directory, ...flags }: Parsed<typeof reportFlags>) =>
  Effect.gen(function* () {
    const workspace = yield* Workspace
    const data = yield* readReport
    const page = renderPage(data)
    const path = flags.out ? resolve(workspace.directory, flags.out) : join(workspace.state, DEFAULT_NAME)
    yield* flags.out ? writeOut(path, page) : (yield* Storage).write(DEFAULT_NAME, page)
    yield* flags.json ? printJson({ path, ...data }) : print(path)
  }).pipe(Effect.provide(stateLayer(directory)))
