import * as Effect from "effect/Effect"
import { dirname } from "../../domain/path.ts"
import { plural } from "../../domain/text.ts"
import {
  type GitChange,
  gitStateOf,
  isIndex,
  isObject,
  isRef,
  keepGitFolders,
  meansTheSame,
  removesRepository,
} from "../../host/snapshots/gitState.ts"

const isStash = (path: string) => /^(logs\/)?refs\/stash$/.test(path)

/** What a user knows by name. The rest of a git folder goes along with these. */
const isNamed = (path: string) => isRef(path) || isStash(path)

/**
 * Holds changes against git's state as it is now. Those that are already in place drop out, and each of the rest
 * starts from what is there. `edited` are those that do not start from what was expected.
 */
export const compareWithGit = Effect.fnUntraced(function* (changes: ReadonlyArray<GitChange & { shared?: boolean }>) {
  const folders = [...new Set(changes.map(({ folder }) => folder))]
  const { trees } = yield* keepGitFolders(folders)
  const [due, edited]: [Array<GitChange>, Array<GitChange>] = [[], []]
  for (const folder of folders) {
    const now = yield* gitStateOf(trees[folder])
    const wanted = new Map(changes.filter((change) => change.folder === folder).map((change) => [change.path, change]))
    const isRemoved = removesRepository([...wanted.values()])
    for (const path of isRemoved ? now.keys() : wanted.keys()) {
      const { before: expected = null, after = null, shared } = wanted.get(path) ?? {}
      const change = { folder, path, before: now.get(path) ?? null, after }
      if ((isObject(path) && after === null && !isRemoved) || (yield* meansTheSame(change))) continue
      due.push(change)
      if (isObject(path) || (isRemoved && !isNamed(path))) continue
      if ((shared && isNamed(path)) || !(yield* meansTheSame({ ...change, after: expected }))) edited.push(change)
    }
  }
  return { due, edited, conflicts: edited.filter(({ path }) => isNamed(path)) }
})

const refName = (path: string): string =>
  path.endsWith("HEAD") && !path.startsWith("refs/")
    ? "HEAD"
    : path.replace(/^refs\/heads\//, "the branch ").replace(/^refs\/tags\//, "the tag ")

const inRepository = (folder: string) =>
  /(^|\/)\.\.\//.test(folder) || folder === ".git" ? "" : ` in ${dirname(folder)}`

/** The refs that changes touch, by name. */
export const namesOf = (changes: ReadonlyArray<GitChange>): Array<string> => [
  ...new Set(changes.map(({ folder, path }) => (isStash(path) ? "the stash" : refName(path)) + inRepository(folder))),
]

const targetName = (target: string) => /^ref: (?:refs\/heads\/)?(\S+)$/.exec(target)?.[1] ?? target.slice(0, 7)

const describe = ({ path, before, after }: GitChange): string | undefined => {
  if (isStash(path)) return "changed the stash"
  if (isIndex(path)) return "changed the index"
  if (!isRef(path)) return undefined
  if (after === null) return `deleted ${refName(path)} (${targetName(before ?? "")})`
  if (before === null) return `created ${refName(path)} (${targetName(after)})`
  return `moved ${refName(path)} from ${targetName(before)} to ${targetName(after)}`
}

/** Changes to git's state in plain words, such as "deleted the branch old (1a2b3c4)". */
export const describeGitChanges = (changes: ReadonlyArray<GitChange>): Array<string> =>
  [...new Set(changes.map(({ folder }) => folder))].flatMap((folder) => {
    const own = changes.filter((change) => change.folder === folder)
    const head = own.find(({ path }) => path === "HEAD")
    const objects = own.filter(({ path }) => isObject(path))
    const verb = objects.some(({ before }) => before === null) ? "brought back" : "removed"
    const lines =
      head && !(head.before && head.after)
        ? [`${head.after ? "created" : "deleted"} the repository`]
        : [
            ...new Set(own.flatMap((change) => describe(change) ?? [])),
            ...(objects.length > 0 ? [`${verb} ${plural(objects.length, "object file")}`] : []),
          ]
    return (lines.length > 0 ? lines : ["changed git's own files"]).map((line) => line + inRepository(folder))
  })
