import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as Fiber from "effect/Fiber"
import { oneLine, tagged } from "../../domain/text.ts"
import { currentBranch, topEntries, uncommittedPaths } from "../../host/overview.ts"
import { Workspace } from "../../host/Workspace.ts"

/** As many names as fit in `size` characters, and a count of the rest. */
const listed = (names: ReadonlyArray<string>, size: number): string => {
  const shown: Array<string> = []
  for (const name of names) {
    if (shown.join(" ").length + name.length > size) break
    shown.push(oneLine(name, 80))
  }
  return [...shown, ...(shown.length < names.length ? [`(+${names.length - shown.length} more)`] : [])].join(" ")
}

const localDate = (millis: number) =>
  new Date(millis - new Date(millis).getTimezoneOffset() * 60_000).toISOString().slice(0, 10)

const isWorthListing = (name: string) => !/^(\.|node_modules\/|__pycache__\/)/.test(name)

const writeBrief = Effect.fnUntraced(function* (tests: string | undefined, uncommitted: Array<string> | undefined) {
  const { root, directory, origin } = yield* Workspace
  const attempt = <A>(look: () => A) => Effect.orElseSucceed(Effect.try(look), () => undefined)
  // A copy's branch is new each time, which would defeat caching.
  const branch = origin ? undefined : yield* attempt(() => currentBranch(root))
  const entries = ((yield* attempt(() => topEntries(directory))) ?? []).filter(isWorthListing)
  const lines = [
    `Date: ${localDate(yield* Clock.currentTimeMillis)}`,
    branch && `Branch: ${oneLine(branch, 80)}`,
    uncommitted && `Uncommitted: ${listed(uncommitted, 240) || "nothing"}`,
    entries.length > 0 &&
      `Here: ${listed([...entries.filter((name) => name.endsWith("/")), ...entries.filter((name) => !name.endsWith("/"))], 360)}`,
    tests && `Tests: ${oneLine(tests, 200)}`,
  ]
  return tagged("at_the_start", lines.filter(Boolean).join("\n"))
})

/**
 * The brief says what an agent would otherwise spend its first turn on finding out. This starts `git status`, which runs
 * while the task is set up, and gives the function that writes the brief. `tests` says how the project is tested.
 */
export const startBrief = Effect.gen(function* () {
  const status = yield* Effect.fork(Effect.interruptible(uncommittedPaths((yield* Workspace).root)))
  yield* Effect.yieldNow()
  return (tests: string | undefined) =>
    Effect.flatMap(Fiber.join(status), (uncommitted) => writeBrief(tests, uncommitted))
})
