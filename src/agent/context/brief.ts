import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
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

/** What an agent would otherwise spend its first turn on finding out. `tests` says how the project is tested. */
export const writeBrief = Effect.fnUntraced(function* (tests: string | undefined) {
  const { root, directory, origin } = yield* Workspace
  const attempt = <A>(look: () => A) => Effect.orElseSucceed(Effect.try(look), () => undefined)
  // A copy's branch is new each time, which would defeat caching.
  const branch = origin ? undefined : yield* attempt(() => currentBranch(root))
  const entries = ((yield* attempt(() => topEntries(directory))) ?? []).filter(isWorthListing)
  const uncommitted = yield* uncommittedPaths(root)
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
