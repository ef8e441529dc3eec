import { basename, dirname, isAbsolute, join, relative } from "node:path"
import type { Variables } from "../../domain/Environment.ts"
import { isInside } from "../paths.ts"
import { type Folder, folderAt, shellWord } from "./folder.ts"

const configFiles = ["pyproject.toml", "setup.cfg", "tox.ini", "setup.py", "requirements.txt", "requirements-dev.txt"]
const pytestFiles = ["pytest.ini", ".pytest.ini", "pytest.toml", "conftest.py"]

export const isPythonProject = (folder: Folder): boolean =>
  folder.has(...configFiles, "pytest.ini", ".pytest.ini", "pytest.toml", "manage.py")

const USUAL_VENVS = [".venv", "venv"]

/** The names of a folder's virtual environments, the usual ones first. */
export const venvsIn = (folder: Folder): Array<string> => [
  ...USUAL_VENVS.filter((name) => folder.has(`${name}/pyvenv.cfg`, `${name}/bin/python`)),
  ...folder
    .entries()
    .filter((entry) => !entry.isFile() && !USUAL_VENVS.includes(entry.name) && folder.has(`${entry.name}/pyvenv.cfg`))
    .map(({ name }) => name),
]

/** The nearest virtual environment that lies in the project. */
export const findVenv = (folders: ReadonlyArray<Folder>): Folder | undefined =>
  folders.flatMap((folder) => venvsIn(folder).map((name) => folderAt(join(folder.path, name))))[0]

/** The folders of installed packages of a virtual environment, or of a prefix such as `/usr`. */
export const sitePackagesOf = (environment: string): Array<Folder> =>
  folderAt(join(environment, "lib"))
    .entries()
    .filter(({ name }) => /^py(thon|py)/.test(name))
    .flatMap(({ name }) =>
      ["site-packages", "dist-packages"].map((each) => folderAt(join(environment, "lib", name, each))),
    )

const PROJECT_BUDGET = 40
/** A folder with no Python project file gets a glance: itself and its folder of tests. */
const LOOSE_BUDGET = 6

const isTestFolder = (name: string) => /^(tests?|testing)$/i.test(name)

/** The test files of the first folder that has any. At most `budget` folders are read, the likely ones first. */
const someTestFiles = (folder: Folder, budget: number): Array<string> => {
  const queue = [""]
  for (let read = 0; read < budget; read++) {
    const path = queue.shift()
    if (path === undefined) break
    const entries = folder.entries(path)
    if (entries.some(({ name }) => name === "pyvenv.cfg")) continue
    const files = entries.filter(({ name }) => /^(test_.*|.*_test|tests?)\.py$/.test(name))
    const isLoose = ({ name }: { name: string }) =>
      /^tests?\.py$/.test(name) && !/TestCase|^def test/m.test(folder.text(join(path, name)))
    const tests = files.filter((file) => !isLoose(file))
    if (tests.length > 0) return tests.map(({ name }) => join(path, name))
    for (const entry of entries) {
      if (!entry.isDirectory() || /^(\.|__|(node_modules|venv|env|build|dist|vendor|fixtures)$)/.test(entry.name))
        continue
      if (isTestFolder(entry.name) || path.split("/").some(isTestFolder)) queue.unshift(join(path, entry.name))
      else if (budget > LOOSE_BUDGET) queue.push(join(path, entry.name))
    }
  }
  return []
}

const unittestArguments = (folder: Folder, files: ReadonlyArray<string>): string => {
  const first = files[0] ?? ""
  const pattern = files.some((file) => basename(file).startsWith("test")) ? "" : " -p '*_test.py'"
  const start = dirname(first)
  // From the top, unittest only looks into packages.
  const isFound = start === "." || [start, start.split("/")[0]].every((each) => folder.has(`${each}/__init__.py`))
  return `unittest discover${isFound ? "" : ` -s ${shellWord(start)}`}${pattern}`
}

export const pythonCommand = (folder: Folder, folders: ReadonlyArray<Folder>): string | undefined => {
  const files = someTestFiles(folder, isPythonProject(folder) ? PROJECT_BUDGET : LOOSE_BUDGET)
  const config = configFiles.map(folder.text).join("\n")
  if (files.length === 0 && !/^\s*(testpaths|python_files)\s*=/m.test(config + folder.text("pytest.ini")))
    return undefined

  const venv = findVenv(folders)
  const locked = ["uv", "poetry"].find((tool) => folders.some((each) => each.has(`${tool}.lock`)))
  const python = venv
    ? shellWord(relative(folder.path, join(venv.path, "bin/python")))
    : locked
      ? `${locked} run python`
      : "python3"
  const prefix = `${folder.has("src") ? "PYTHONPATH=src " : ""}${python}`

  const namesPytest =
    /\bpytest\b/.test(config) || folder.has(...pytestFiles, join(dirname(files[0] ?? ""), "conftest.py"))
  if (folder.has("manage.py") && !namesPytest) return `${prefix} manage.py test`
  const isUnittest = (file: string) => {
    const text = folder.text(file)
    return /\bunittest\b/.test(text) && /TestCase\b/.test(text) && !/^(async )?def test|\bpytest\b/m.test(text)
  }
  // Pytest runs both kinds, but may not be installed where nothing asks for it.
  const needsNoPytest = !namesPytest && !venv?.has("bin/pytest") && files.slice(0, 8).every(isUnittest)
  return `${prefix} -m ${needsNoPytest ? unittestArguments(folder, files) : "pytest -q"}`
}

/** The project's folders that an editable install puts on Python's path, relative to the root. */
export const editablePaths = (
  { root, dependencies }: { readonly root: string; readonly dependencies: ReadonlyArray<string> },
  directory: string,
  env: Variables,
): Array<string> => {
  const environments = [...dependencies.map((path) => join(root, path)), env.VIRTUAL_ENV, env.CONDA_PREFIX]
  const sites = environments.flatMap((path) => (path ? sitePackagesOf(path) : []))
  const named = sites.flatMap((site) =>
    site.entries().flatMap(({ name }) => {
      if (name.endsWith(".pth")) return site.text(name).split(/\r?\n/)
      // The import hook of setuptools maps each package to its folder.
      const mapping = /^__editable__.*\.py$/.test(name) ? /^MAPPING\b.*/m.exec(site.text(name))?.[0] : undefined
      return [...(mapping ?? "").matchAll(/: '([^']+)'/g)].map(([, path = ""]) => dirname(path))
    }),
  )
  // An install in an environment that is not known here most likely points at one of these.
  const project = folderAt(join(root, directory))
  const usual = isPythonProject(project) ? [project.has("src") ? join(project.path, "src") : project.path] : []
  const inProject = [...named, ...usual].filter((path) => isAbsolute(path) && isInside(root, path))
  return [...new Set(inProject.map((path) => relative(root, path)))]
}
