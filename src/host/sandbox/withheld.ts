import { existsSync, mkdirSync, realpathSync, statSync } from "node:fs"
import { join, relative } from "node:path"
import { isInside } from "../paths.ts"
import type { WorkspaceValue } from "../Workspace.ts"
import { existing, type Rule } from "./Rule.ts"

/** Covers what a copy must not see. `empty` is a path at which to make the folder that stands in for it. */
export const withheldRules = ({ root, origin }: WorkspaceValue, empty: string, canMount: boolean): Array<Rule> => {
  const rules = existing("hide", origin?.withheld ?? [])
  if (!origin || !canMount || rules.length === 0) return rules
  mkdirSync(empty, { recursive: true })
  // Borrowed dependencies are mounted in the copy, so a part of them has to be covered there.
  const inCopy = (path: string) =>
    origin.dependencies.flatMap((dependency) => {
      const lent = join(origin.root, dependency)
      const real = existsSync(lent) ? realpathSync(lent) : lent
      return isInside(real, path) ? join(root, dependency, relative(real, path)) : []
    })
  return rules.flatMap(({ path }) => {
    const from = statSync(path).isDirectory() ? empty : "/dev/null"
    const places = isInside(origin.root, path) ? inCopy(path) : [path, ...inCopy(path)]
    return places.map((place): Rule => ({ access: "read", path: place, from }))
  })
}
