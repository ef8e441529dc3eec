import { existsSync, linkSync, mkdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs"
import { dirname, join, relative } from "node:path"
import type { Variables } from "../../domain/Environment.ts"
import { randomName } from "../../domain/id.ts"
import { loopFolders } from "../folders.ts"
import { shortHash } from "../hash.ts"
import { isInside } from "../paths.ts"
import { envFileGlobs, envSampleGlobs } from "../sensitive.ts"
import { folderAt } from "../tests/folder.ts"
import { venvsIn } from "../tests/python.ts"
import { commonGitFolder, type WorkspaceValue } from "../Workspace.ts"

export const storeOf = ({ state }: WorkspaceValue): string => join(state, "snapshots")

/** The index that remembers which files are unchanged. A copy has its own, for as long as its `checkout` lives. */
export const sharedIndexOf = (workspace: WorkspaceValue): string =>
  join(storeOf(workspace), workspace.origin ? `work/copy-${shortHash(workspace.root)}` : "index")

const config = `[core]
repositoryformatversion = 0
bare = true
sharedRepository = 0600
compression = 1
quotePath = false
fileMode = true
symlinks = true
ignoreStat = false
splitIndex = false
sparseCheckout = false
[checkout]
workers = 0
[index]
version = 4
[gc]
auto = 0
packRefs = false
`

/** A snapshot holds the bytes on disk: no line-ending conversion and no filter, whatever the project asks of git. */
const attributes = "* -text -filter -ident -working-tree-encoding !diff\n"

/** Left out even where the project does not ignore them. */
const neverKept = [
  ...["node_modules", ".venv", "__pycache__/", ".pytest_cache/", ".mypy_cache/"],
  ...envFileGlobs,
  ...envSampleGlobs.map((name) => `!${name}`),
]

const excludes = (root: string, env: Variables): string => {
  const own = Object.values(loopFolders(env)).filter((folder) => isInside(root, folder))
  const gitFolder = commonGitFolder(root)
  const local = gitFolder && join(gitFolder, "info/exclude")
  return [
    ...neverKept,
    ...venvsIn(folderAt(root)).map((name) => `/${name}/`),
    ...own.map((folder) => `/${relative(root, folder)}/`),
    local && existsSync(local) ? readFileSync(local, "utf8") : "",
  ].join("\n")
}

/** Replaces a file in one step, as other processes may be reading it. */
export const putFile = (path: string, text: string): void => {
  mkdirSync(dirname(path), { recursive: true, mode: 0o700 })
  // Git skips names that end in `.lock`, even among refs.
  const temp = `${path}.${randomName()}.lock`
  writeFileSync(temp, text, { mode: 0o600 })
  renameSync(temp, path)
}

/** A link keeps the index's time stamp, which git needs to spot files changed in the same instant. */
export const linkIndex = (from: string, to: string): void => {
  const temp = `${from}.${randomName()}`
  linkSync(from, temp)
  renameSync(temp, to)
  rmSync(temp, { force: true })
}

/** Makes the bare repository by hand, which is quicker than `git init` and safe when several processes race. */
export const prepareStore = (workspace: WorkspaceValue, env: Variables): void => {
  const store = storeOf(workspace)
  for (const folder of ["objects", "refs", "work", "folders"])
    mkdirSync(join(store, folder), { recursive: true, mode: 0o700 })
  const files = {
    config,
    "info/attributes": attributes,
    "info/exclude": excludes(workspace.origin?.root ?? workspace.root, env),
    HEAD: "ref: refs/heads/main\n",
  }
  for (const [name, text] of Object.entries(files)) {
    const path = join(store, name)
    if (!existsSync(path) || readFileSync(path, "utf8") !== text) putFile(path, text)
  }
}
