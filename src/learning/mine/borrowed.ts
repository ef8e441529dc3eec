import * as Effect from "effect/Effect"
import { join } from "../../domain/path.ts"
import { dependenciesAmong, findIgnored } from "../../host/dependencies.ts"
import { onDisk } from "../../host/disk.ts"
import { isInside } from "../../host/paths.ts"
import { isEnvFile, isSecretFile } from "../../host/sensitive.ts"
import { entriesOf, entriesOnDisk, treeOf } from "../../host/snapshots/entries.ts"
import { filesOf } from "../../host/tests/ignoredFiles.ts"
import { Workspace } from "../../host/Workspace.ts"

// A copy lacks what git ignores. It borrows from today's folder what the tests need, but never today's code.

const buildOutput = /(^|\/)(dist|_?build|out|target|lib|esm?|cjs|bin|obj|coverage|htmlcov|\.next|\.nuxt|\.gradle)$/
const clutter =
  /(^|\/)(\.(idea|vscode|DS_Store|coverage|nyc_output|claude|\w*cache)|__pycache__)$|~$|\.(log|map|d\.ts|pyc|class|o|orig|bak|swp|patch|diff|tsbuildinfo|tgz|whl|zip|gz)$/

/** The ignored files and folders that a copy may borrow, each with the files in it. */
export const findBorrowable = Effect.gen(function* () {
  const { root } = yield* Workspace
  const ignored = yield* findIgnored
  const dependencies = dependenciesAmong(root, ignored)
  return yield* onDisk("Could not read the ignored files", () => {
    const isCompiled = (path: string) => /\.[cm]?js$/.test(path) && filesOf(root, path.replace(/js$/, "ts")).length > 0
    const isSafe = (path: string) => !isCompiled(path) && (isEnvFile(path) || !isSecretFile(join(root, path)))
    const entries = ignored
      .filter((path) => !buildOutput.test(path) && !clutter.test(path))
      .filter((path) => !dependencies.some((folder) => isInside(folder, path)))
      .map((entry) => [entry, filesOf(root, entry).flatMap(([path]) => (isSafe(path) ? path : []))] as const)
    return new Map(entries.filter(([, files]) => files.length > 0))
  })
})

const isGoManifest = (path: string) => /^(?!\/|.*\.\.)(.*\/)?go\.(mod|sum)$/.test(path)

/** A tree with today's `borrowed` files added. Go's manifests replace the tree's own, and `.env` files stay out. */
export const withBorrowed = Effect.fnUntraced(function* (tree: string, borrowed: ReadonlyArray<string>) {
  if (borrowed.length === 0) return tree
  // The list may come from a stranger's experiment file, so only what is on offer is taken.
  const offered = yield* findBorrowable
  const files = yield* entriesOf(tree)
  const ignored = borrowed
    .flatMap((entry) => offered.get(entry) ?? [])
    .filter((path) => !files.has(path) && !isEnvFile(path))
  return yield* treeOf(new Map([...files, ...(yield* entriesOnDisk([...ignored, ...borrowed.filter(isGoManifest)]))]))
})

/** The fewest of the borrowable entries with which the tests do as well as with all. `rate` says how well they do. */
export const fewestNeeded = Effect.fnUntraced(function* <E, R>(
  rate: (borrowed: ReadonlyArray<string>) => Effect.Effect<number, E, R>,
) {
  let needed = [...(yield* findBorrowable).keys()]
  if (needed.length === 0) return []
  const bare = yield* rate([])
  const best = bare === Number.POSITIVE_INFINITY ? bare : yield* rate(needed)
  if (best <= bare) return []
  const halves = (part: ReadonlyArray<string>) =>
    part.length > 1 ? [part.slice(0, part.length >> 1), part.slice(part.length >> 1)] : []
  const parts = halves(needed)
  for (const part of parts) {
    const rest = needed.filter((entry) => !part.includes(entry))
    if (rest.length > 0 && (yield* rate(rest)) >= best) needed = rest
    else parts.push(...halves(part))
  }
  return needed
})
