import { dirname, join, relative, resolve } from "node:path"
import { isInside } from "../paths.ts"
import { type Folder, foldersUp, shellWord } from "./folder.ts"
import { nodeCommand } from "./node.ts"
import { findVenv, isPythonProject, pythonCommand } from "./python.ts"

/** A test command, and the folder that it runs in, relative to the project's root. */
export interface Tests {
  readonly command: string
  readonly directory: string
}

/** How one ecosystem tests `folder`, if it does. `folders` leads from that folder up to the root. */
type Detector = (folder: Folder, folders: ReadonlyArray<Folder>) => string | undefined

const goCommand: Detector = (folder) => {
  // A cached result would hide a flaky test.
  if (folder.has("go.mod")) return "go test -count=1 ./..."
  const modules = [...folder.text("go.work").matchAll(/^\s*(?:use\s+)?(\.\/[\w./-]+)\s*$/gm)]
  return modules.length > 0 ? `go test -count=1 ${modules.map(([, path]) => `${path}/...`).join(" ")}` : undefined
}

const cargoCommand: Detector = (folder) => {
  if (!folder.has("Cargo.toml")) return undefined
  // Cargo would stop at the first test program that fails, and an old failure there would hide new ones.
  return `cargo test --offline --no-fail-fast${/^\[workspace\]/m.test(folder.text("Cargo.toml")) ? " --workspace" : ""}`
}

/** The project's wrapper script for a build tool, or else the tool itself. */
const wrapperOr = (tool: string, wrapper: string, folder: Folder, folders: ReadonlyArray<Folder>) => {
  const holder = folders.find((each) => each.has(wrapper))
  return holder ? shellWord(`${relative(folder.path, holder.path) || "."}/${wrapper}`) : tool
}

const mavenCommand: Detector = (folder, folders) => {
  if (!folder.has("pom.xml")) return undefined
  const command = `${wrapperOr("mvn", "mvnw", folder, folders)} -o -q test`
  // A module is built from its parent, as it needs its siblings as they are now and not as last installed.
  const parent = folders.findLast((each) => each.text("pom.xml").includes("<module>"))
  if (!parent || parent === folder) return command
  const pom = shellWord(relative(folder.path, join(parent.path, "pom.xml")))
  return `${command} -f ${pom} -pl ${shellWord(relative(parent.path, folder.path))} -am`
}

const gradleCommand: Detector = (folder, folders) =>
  folder.has("build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts")
    ? `${wrapperOr("gradle", "gradlew", folder, folders)} --offline test`
    : undefined

const makeCommand: Detector = (folder) => {
  const makefile = ["GNUmakefile", "makefile", "Makefile"].map(folder.text).find(Boolean) ?? ""
  const target = ["test", "tests", "check"].find((name) => new RegExp(`^${name}\\s*:(?!:?=)`, "m").test(makefile))
  return target && `make ${target}`
}

const cmakeCommand: Detector = (folder) => {
  if (!folder.has("CMakeLists.txt")) return undefined
  const build = ["build", "_build", "out", "cmake-build-debug"].find((name) =>
    folder.has(`${name}/CTestTestfile.cmake`),
  )
  // CTest builds nothing, and would test the old programs.
  return build && `cmake --build ${build} && ctest --test-dir ${build} --output-on-failure`
}

/** In order of preference. Where a folder holds two ecosystems, a changed file picks the one whose `source` it is. */
const ecosystems: ReadonlyArray<{ readonly detect: Detector; readonly source?: RegExp }> = [
  { detect: nodeCommand, source: /\.[cm]?[jt]sx?$/ },
  { detect: goCommand, source: /\.go$/ },
  { detect: cargoCommand, source: /\.rs$/ },
  { detect: mavenCommand, source: /\.(java|kt)$/ },
  { detect: gradleCommand, source: /\.(java|kt)$/ },
  {
    detect: (folder, folders) => (isPythonProject(folder) ? pythonCommand(folder, folders) : undefined),
    source: /\.py$/,
  },
  { detect: cmakeCommand },
  { detect: makeCommand },
]

/** A project inside one of these is a sample or a dependency, and not a package of the repository. */
const notAPackage = /(^|\/)(node_modules|vendor|testdata|(__)?fixtures(__)?)(\/|$)/

/** The tests of the nearest folder, from `start` up, that says how it is tested. */
const nearestTests = (root: string, start: string, changedPath = ""): Tests | undefined => {
  const folders = foldersUp(root, start).filter(({ path }) => !notAPackage.test(relative(root, path)))
  const preferred = [...ecosystems.filter(({ source }) => source?.test(changedPath)), ...ecosystems]
  const testsOf = (folder: Folder, detect: Detector) => {
    const command = detect(folder, folders.slice(folders.indexOf(folder)))
    return command ? { command, directory: relative(root, folder.path) } : undefined
  }
  for (const folder of folders)
    for (const detect of new Set(preferred.map((each) => each.detect))) {
      const tests = testsOf(folder, detect)
      if (tests) return tests
    }
  // Python needs no project file. The outermost folder is tried first, or `tests/` would pass for a project.
  for (const folder of folders.toReversed()) {
    const tests = testsOf(folder, pythonCommand)
    if (tests) return tests
  }
  return undefined
}

/** One command for several suites. Each runs even if the one before it failed. */
const allOf = (suites: ReadonlyArray<Tests>): Tests => {
  const steps = suites.map(({ command, directory }) => `(cd ${shellWord(`./${directory}`)} && ${command}) || failed=1`)
  return { command: `failed=0; ${steps.join("; ")}; [ $failed = 0 ]`, directory: "" }
}

/**
 * Finds how the project is tested, from its own files, and starts no process. `directory` is the working folder.
 * With `changedPaths`, relative to the root, it gives the tests of the packages that they lie in.
 */
export const detectTests = (
  root: string,
  directory: string,
  changedPaths: ReadonlyArray<string> = [],
): Tests | undefined => {
  const kindOf = (path: string) => ecosystems.findIndex(({ source }) => source?.test(path))
  const samples = new Map(changedPaths.map((path) => [`${kindOf(path)} ${dirname(path)}`, path]))
  const found = [...samples.values()].flatMap((path) => nearestTests(root, resolve(root, dirname(path)), path) ?? [])
  const suites = [...new Map(found.map((tests) => [`${tests.directory}\0${tests.command}`, tests])).values()]
  if (suites.length <= 1) return suites[0] ?? nearestTests(root, resolve(root, directory))

  // A folder above several packages, if it is tested with the same tool, is taken to test them all.
  const toolOf = ({ command }: Tests) => /\b(npm|pnpm|yarn|bun|cargo|mvn|gradle|python|make)/.exec(command)?.[1]
  const holdsAll = ({ path }: Folder) => suites.every((tests) => isInside(path, join(root, tests.directory)))
  const common = foldersUp(root, join(root, suites[0]?.directory ?? "")).find(holdsAll)
  const above = common && nearestTests(root, common.path)
  const tool = above && toolOf(above)
  return tool && suites.every((tests) => toolOf(tests) === tool) ? above : allOf(suites)
}

/** The folders of the project's own programs, nearest first, which should lead `PATH` in the working folder. */
export const projectPath = (root: string, directory: string): Array<string> => {
  const folders = foldersUp(root, resolve(root, directory))
  const venv = findVenv(folders)
  const bins = folders
    .filter((each) => each.has("node_modules/.bin"))
    .map(({ path }) => join(path, "node_modules/.bin"))
  return venv ? [join(venv.path, "bin"), ...bins] : bins
}
