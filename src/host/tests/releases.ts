import { realpathSync } from "node:fs"
import { basename, delimiter, dirname, isAbsolute, join } from "node:path"
import type { Variables } from "../../domain/Environment.ts"
import { homeFolder, isInside } from "../paths.ts"
import type { WorkspaceValue } from "../Workspace.ts"
import { type Folder, folderAt, foldersUp } from "./folder.ts"
import { packageOf } from "./node.ts"
import { sitePackagesOf } from "./python.ts"

// An installed release of the project holds the solution of a mined task, so a replay must not see it.

interface Search {
  /** The folder of the tests, and those above it in the project. */
  readonly project: ReadonlyArray<Folder>
  /** The project's installed dependencies. */
  readonly dependencies: ReadonlyArray<string>
  /** The folders that hold a `bin` on the `PATH`, and a `lib` beside it. */
  readonly prefixes: ReadonlyArray<string>
  readonly env: Variables
}

const pathsIn = (folder: string, isWanted: (name: string) => boolean = () => true): Array<string> =>
  folderAt(folder)
    .entries()
    .flatMap(({ name }) => (isWanted(name) ? join(folder, name) : []))

/** The packages in a `node_modules`, at any depth. A link leads to one of them, or to the project's own code. */
const packagesIn = (folder: string): Array<Folder> =>
  folderAt(folder)
    .entries()
    .filter((entry) => entry.isDirectory())
    .flatMap(({ name }) => {
      const path = join(folder, name)
      if (/^(@.*|node_modules|\.pnpm|\.bun|\.store)$/.test(name)) return packagesIn(path)
      return [folderAt(path), ...packagesIn(join(path, "node_modules"))]
    })

/** A nightly build has a name of its own, and shows by its repository. */
const nodeReleases = ({ project, dependencies, prefixes }: Search): Array<string> => {
  const own = project.flatMap((folder) => packageOf(folder) ?? [])
  if (own.length === 0) return []
  const isRelease = (folder: Folder) => {
    const found = packageOf(folder)
    return own.some(
      ({ name, repository }) => (name && name === found?.name) || (repository && repository === found?.repository),
    )
  }
  const local = dependencies.filter((path) => basename(path) === "node_modules").flatMap(packagesIn)
  // Only by name at the top, as npm itself would break without a package that it bundles.
  const global = prefixes.flatMap((prefix) =>
    own.flatMap(({ name }) => (name ? join(prefix, "lib/node_modules", name) : [])),
  )
  return [...local, ...global.map(folderAt)].filter(isRelease).map(({ path }) => path)
}

const notAModule = /^(tests?|testing|docs?|examples?|scripts|tools|bench(marks?)?|(setup|conftest|manage|noxfile)\.py)$/

/** Found by the names that the project is imported by, which need not be the name that it is published under. */
const pythonReleases = ({ project, dependencies, prefixes, env }: Search): Array<string> => {
  const modules = project
    .flatMap((folder) => [folder, folderAt(join(folder.path, "src"))])
    .flatMap((folder) =>
      folder.entries().filter(({ name }) => name.endsWith(".py") || folder.has(`${name}/__init__.py`)),
    )
    .flatMap(({ name }) => (notAModule.test(name) ? [] : name))
  if (modules.length === 0) return []
  const home = homeFolder(env)
  const environments = [
    ...dependencies.flatMap((path) => (basename(path) === ".tox" ? pathsIn(path) : path)),
    ...prefixes,
    ...pathsIn(join(env.PYENV_ROOT ?? join(home, ".pyenv"), "versions")),
    join(home, ".local"),
  ]
  return environments
    .flatMap(sitePackagesOf)
    .flatMap((site) => modules.flatMap((name) => (site.has(name) ? join(site.path, name) : [])))
}

/** Go keeps each version unpacked, and also as the archive that it downloaded. */
const goReleases = ({ project, env }: Search): Array<string> => {
  const cache = env.GOMODCACHE ?? join(env.GOPATH?.split(delimiter)[0] ?? join(homeFolder(env), "go"), "pkg/mod")
  return project.flatMap((folder) => {
    const name = /^module\s+"?([\w~-][\w./~-]*)/m.exec(folder.text("go.mod"))?.[1]
    if (!name || name.includes("..")) return []
    const escaped = name.replace(/[A-Z]/g, (letter) => `!${letter.toLowerCase()}`)
    return [
      ...pathsIn(join(cache, dirname(escaped)), (each) => each.startsWith(`${basename(escaped)}@`)),
      ...pathsIn(join(cache, "cache/download", escaped, "@v"), (each) => each.endsWith(".zip")),
    ]
  })
}

const rustReleases = ({ project, env }: Search): Array<string> => {
  const registry = join(env.CARGO_HOME ?? join(homeFolder(env), ".cargo"), "registry")
  return project.flatMap((folder) => {
    const name = /^\[package\]\s(?:(?!^\[)[\s\S])*?^name\s*=\s*"([\w-]+)"/m.exec(folder.text("Cargo.toml"))?.[1]
    if (!name) return []
    const version = new RegExp(`^${name}-\\d+\\.\\d`)
    const indexes = ["src", "cache"].flatMap((kind) => pathsIn(join(registry, kind)))
    return indexes.flatMap((index) => pathsIn(index, (each) => version.test(each)))
  })
}

/** The real paths of the project's releases, among its dependencies or installed for the whole machine. */
export const findReleases = (
  { root, dependencies }: NonNullable<WorkspaceValue["origin"]>,
  directory: string,
  env: Variables,
): Array<string> => {
  const bins = (env.PATH ?? "").split(delimiter).filter((path) => isAbsolute(path) && basename(path) === "bin")
  const search: Search = {
    project: foldersUp(root, join(root, directory)),
    dependencies: dependencies.map((path) => join(root, path)),
    prefixes: [...bins.map(dirname), ...[env.VIRTUAL_ENV, env.CONDA_PREFIX].flatMap((path) => path ?? [])],
    env,
  }
  const found = [nodeReleases, pythonReleases, goReleases, rustReleases].flatMap((find) => find(search))
  // `npm link` and editable installs lead to the project itself, which is the copy by then.
  const isProject = (path: string) =>
    isInside(path, root) || (isInside(root, path) && !search.dependencies.some((folder) => isInside(folder, path)))
  const paths = [...new Set(found.map((path) => realpathSync(path)))].filter((path) => !isProject(path))
  return paths.filter((path) => !paths.some((other) => other !== path && isInside(other, path)))
}
