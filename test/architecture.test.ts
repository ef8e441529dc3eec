import { readdirSync, readFileSync } from "node:fs"
import { dirname, join } from "node:path"
import { expect, it } from "vitest"

const root = join(import.meta.dirname, "..")
const read = (path) => readFileSync(join(root, path), "utf8")

const folders = [...read("docs/architecture.md").matchAll(/^\| `([\w.]+)` +\|/gm)].map(([, folder]) => folder)
const files = readdirSync(join(root, "src"), { recursive: true }).filter((name) => name.endsWith(".ts"))
const importsOf = new Map(
  files.map((file) => [
    file,
    [...read(join("src", file)).matchAll(/(?:from |import\()"(\.[^"]+\.ts)"/g)].map(([, path]) =>
      join(dirname(file), path),
    ),
  ]),
)

it("has every folder in the architecture page's table", () => {
  expect(folders.toSorted()).toEqual(readdirSync(join(root, "src")).sort())
})

it("imports only from the rows above", () => {
  const rowOf = (path) => folders.indexOf(path.split("/")[0])
  const imports = [...importsOf].flatMap(([file, paths]) => paths.map((path) => [file, path]))
  expect(imports.length).toBeGreaterThan(100)
  expect(imports.filter(([from, to]) => rowOf(to) > rowOf(from))).toEqual([])
})

it("has no circle of imports", () => {
  const done = new Set()
  const circlesFrom = (file, trail) => {
    if (trail.includes(file)) return [[...trail.slice(trail.indexOf(file)), file].join(" → ")]
    if (done.has(file)) return []
    done.add(file)
    return importsOf.get(file).flatMap((next) => circlesFrom(next, [...trail, file]))
  }
  expect(files.flatMap((file) => circlesFrom(file, []))).toEqual([])
})

it("never takes a module of Effect apart as an object, which would keep all of it in the bundle", () => {
  expect(files.filter((file) => /\} = (Schema|Effect|Stream|Layer)$/m.test(read(join("src", file))))).toEqual([])
})

it("lets at most eight files outside host import node:fs", () => {
  const direct = files.filter((file) => !file.startsWith("host/") && /from "node:fs/.test(read(join("src", file))))
  expect(direct.length, direct.join(" ")).toBeLessThanOrEqual(8)
})
