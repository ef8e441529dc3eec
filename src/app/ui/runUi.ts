import * as Effect from "effect/Effect"
import * as FiberSet from "effect/FiberSet"
import manifest from "../../../package.json" with { type: "json" }
import { Environment } from "../../domain/Environment.ts"
import { homeFolder, isInside } from "../../host/paths.ts"
import { ripgrep } from "../../host/ripgrep.ts"
import { Workspace } from "../../host/Workspace.ts"
import type { TaskFlags } from "../cli/flags.ts"
import { listCommands } from "../interactive/commands/index.ts"
import { converse } from "../interactive/converse.ts"
import type { ProjectServices } from "../interactive/layers.ts"
import { openUi } from "./openUi.ts"
import { earlierPrompts, rememberPrompt } from "./promptHistory.ts"
import { accent, bold, dim, plain } from "./text.ts"

/** For how long a list serves completion before the disk is looked at again. */
const FRESH_FOR = "5 seconds"
const MAX_LISTING_BYTES = 16_000_000

/** What `@` can be completed to: the files that are not ignored, and their folders. */
const listPaths = Effect.gen(function* () {
  const { directory } = yield* Workspace
  const { stdout } = yield* ripgrep(["--files", "--null"], { cwd: directory, maxBytes: MAX_LISTING_BYTES })
  const files = stdout.toString().split("\0").slice(0, -1)
  const folders = new Set(files.map((path) => path.slice(0, path.lastIndexOf("/") + 1)))
  return [...folders, ...files].filter(Boolean)
}).pipe(Effect.orElseSucceed(() => []))

const greet = Effect.gen(function* () {
  const { directory } = yield* Workspace
  const home = homeFolder(yield* Environment)
  const folder = isInside(home, directory) ? directory.replace(home, "~") : directory
  process.stdout.write(`${bold(accent("loop"))} ${dim(`${manifest.version} · ${plain(folder)}`)}\n`)
})

const open = Effect.gen(function* () {
  const run = yield* FiberSet.makeRuntimePromise<ProjectServices>()
  const commands = yield* Effect.cachedWithTTL(listCommands, FRESH_FOR)
  const paths = yield* Effect.cachedWithTTL(listPaths, FRESH_FOR)
  const history = yield* earlierPrompts
  yield* greet
  // At quit these are interrupted, which must not count as an unhandled rejection.
  return yield* openUi({
    completions: { commands: () => run(commands).catch(() => []), paths: () => run(paths).catch(() => []) },
    history,
    onPrompt: (text) => void run(rememberPrompt(text)).catch(() => {}),
  })
})

export const runUi = (flags: TaskFlags) => converse(flags, open)
