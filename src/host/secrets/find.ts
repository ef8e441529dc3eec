import { existsSync } from "node:fs"
import { dirname, join, relative } from "node:path"
import * as Array from "effect/Array"
import * as Effect from "effect/Effect"
import { Environment, type Variables } from "../../domain/Environment.ts"
import { git, splitNul } from "../git.ts"
import { isInside, namesIn } from "../paths.ts"
import { ripgrep } from "../ripgrep.ts"
import { homeFolders, isEnvSample, isSecretFile, secretFileGlobs } from "../sensitive.ts"
import { ancestors, type WorkspaceValue } from "../Workspace.ts"

/** Installed packages, whose keys are their own tests' fixtures. */
export const packageFolders = ["node_modules", ".venv", "venv", "site-packages", ".tox", ".git"]

const MAX_NEIGHBOURS = 100
const COMMITTED_SECONDS = 10

const isOfInterest = (path: string) => isEnvSample(path) || isSecretFile(path)

/** The secret files and `.env` samples in a folder itself. */
export const secretFilesIn = (folder: string): Array<string> =>
  namesIn(folder)
    .map((name) => join(folder, name))
    .filter(isOfInterest)

/** The files that match some globs, ignored or not, outside installed packages and the home folder's dotfiles. */
export const listFiles = Effect.fnUntraced(function* (folder: string, globs: ReadonlyArray<string>) {
  const homes = homeFolders(yield* Environment).filter((home) => isInside(folder, home))
  const skipped = [...packageFolders, ...homes.map((home) => `${join("/", relative(folder, home), ".*")}/`)]
  const { stdout } = yield* ripgrep(
    [
      "--files",
      "--null",
      "--no-ignore",
      ...[...globs, ...skipped.map((glob) => `!${glob}`)].map((glob) => `--iglob=${glob}`),
    ],
    { cwd: folder, maxBytes: 50_000_000 },
  )
  return splitNul(stdout.toString()).map((path) => join(folder, path))
})

/** The secret files and `.env` samples below a workspace's root. */
export const findSecretFiles = Effect.fnUntraced(function* ({ root, directory }: WorkspaceValue) {
  // Ripgrep lists no links. They are looked for where one is usual: beside a package's manifest or a sample.
  const found = yield* listFiles(root, [
    ...secretFileGlobs,
    "{package.json,pyproject.toml,go.mod,Gemfile,composer.json}",
  ])
  const folders = new Set([root, directory, ...found.map((path) => dirname(path))])
  return [...folders].flatMap(secretFilesIn)
})

/** Those at the top of the projects beside this one, and of the folder that holds them. */
export const neighbouringSecretFiles = ({ root, origin }: WorkspaceValue, env: Variables): Array<string> => {
  const project = origin?.root ?? root
  const parent = dirname(project)
  if (["/", "/tmp", "/var/tmp"].includes(parent) || homeFolders(env).includes(project)) return []
  const projects = namesIn(parent)
    .filter((name) => !name.startsWith("."))
    .map((name) => join(parent, name))
    .filter((path) => path !== project)
  return [parent, ...projects.slice(0, MAX_NEIGHBOURS)].flatMap(secretFilesIn).filter(isSecretFile)
}

/** The checkout that a path below the root belongs to. */
export const checkoutOf = (path: string, root: string): string | undefined =>
  ancestors(dirname(path)).find((folder) => isInside(root, folder) && existsSync(join(folder, ".git")))

/** Those of the paths that git tracks in the workspace. They are part of the code. */
export const trackedAmong = Effect.fnUntraced(function* (paths: ReadonlyArray<string>, root: string) {
  const byCheckout = Object.entries(Array.groupBy(paths, (path) => checkoutOf(path, root) ?? ""))
  const tracked = new Set<string>()
  for (const [cwd, inside] of byCheckout.filter(([checkout]) => checkout !== "")) {
    for (const some of Array.chunksOf(inside, 500)) {
      const args = ["--literal-pathspecs", "ls-files", "-z", "--", ...some.map((path) => relative(cwd, path))]
      const listing = yield* Effect.orElseSucceed(git(args, { cwd }), () => "")
      for (const path of splitNul(listing)) tracked.add(join(cwd, path))
    }
  }
  return tracked
})

/** Those of the values that stand in committed code. They go to git on its input, where no other process sees them. */
export const committedAmong = (values: ReadonlyArray<string>, root: string): Effect.Effect<Array<string>> => {
  // A secret file does not vouch for its own values, unless it is `.env.test`.
  const notCode = [".env", ".env.[!t]*", "*.env", ".envrc", ".npmrc", "*.log"].map(
    (name) => `:(exclude,glob)**/${name}`,
  )
  const args = ["grep", "--no-color", "-I", "-h", "-o", "-F", "-f", "-", "HEAD", "--", ...notCode]
  return git(args, { cwd: root, input: values.join("\n"), accept: [0, 1], maxBytes: 5_000_000 }).pipe(
    Effect.timeout(COMMITTED_SECONDS * 1000),
    Effect.orElseSucceed(() => ""),
    Effect.map((found) => values.filter((value) => found.includes(value))),
  )
}
