import * as fs from "node:fs"
import { basename, dirname, isAbsolute, join, relative, resolve } from "node:path"
import * as Effect from "effect/Effect"
import { splitNul } from "./git.ts"
import { isInside } from "./paths.ts"
import { foldersOf } from "./snapshots/restore.ts"
import { Snapshots } from "./snapshots/Snapshots.ts"
import { Workspace, type WorkspaceValue } from "./Workspace.ts"

const dependencyFolders = new Set(["node_modules", ".venv", "venv", "vendor", ".bundle", "deps", ".yarn", ".tox"])

/** What snapshots leave out, as paths from the root. A folder stands for all that it holds. */
export const findIgnored = Effect.gen(function* () {
  const { git } = yield* Snapshots
  const listing = yield* git(["ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"])
  return splitNul(listing).map((path) => path.replace(/\/$/, ""))
})

export const dependenciesAmong = (root: string, ignored: ReadonlyArray<string>): Array<string> => {
  // Part of a folder may be committed, as beside `.yarn/cache` and `vendor/bundle`.
  const isNamedSo = (path: string) => [path, dirname(path)].some((each) => dependencyFolders.has(basename(each)))
  const found = new Set(ignored.filter((path) => fs.existsSync(join(root, path, isNamedSo(path) ? "/" : "pyvenv.cfg"))))
  return [...found].filter((path) => !foldersOf(path).some((folder) => found.has(folder)))
}

/**
 * The installed dependencies that snapshots leave out, for a copy to borrow, as paths from the root.
 * Build output is not among them: the original's could give a replay's solution away.
 */
export const findDependencies = Effect.zipWith(Workspace, findIgnored, ({ root }, ignored) =>
  dependenciesAmong(root, ignored),
)

/**
 * Lends the original's dependencies to commands that run with no sandbox to mount them. Each package gets a link
 * of its own, so that a monorepo's links to its own packages lead into the copy and not to the user's files.
 */
export const linkDependencies = (root: string, originRoot: string, dependencies: ReadonlyArray<string>): void => {
  const targetOf = (link: string): string => {
    const text = fs.readlinkSync(link)
    const target = resolve(dirname(link), text)
    if (!isInside(originRoot, target)) return target
    return isAbsolute(text) ? join(root, relative(originRoot, target)) : text
  }
  const linkFolder = (folder: string) => {
    fs.mkdirSync(join(root, folder), { recursive: true })
    for (const item of fs.readdirSync(join(originRoot, folder), { withFileTypes: true })) {
      const path = join(folder, item.name)
      const [original, own] = [join(originRoot, path), join(root, path)]
      if (item.isDirectory() && /^(@.*|\.bin)$/.test(item.name)) linkFolder(path)
      // Git does not follow a link to an ignore file.
      else if (item.name === ".gitignore") fs.copyFileSync(original, own)
      else fs.symlinkSync(item.isSymbolicLink() ? targetOf(original) : original, own)
    }
  }
  for (const dependency of dependencies) linkFolder(dependency)
}

/** The same for a copy that has not been lent them yet, as a replay's has not. */
export const lendDependencies = ({ root, origin }: WorkspaceValue): void => {
  if (!origin) return
  const isMissing = (path: string) => !fs.existsSync(join(root, path)) && fs.existsSync(join(origin.root, path))
  linkDependencies(root, origin.root, origin.dependencies.filter(isMissing))
}
