import { symlinkSync } from "node:fs"
import { join, relative } from "node:path"
import { expect, it } from "vitest"
import { findReleases } from "../../../src/host/tests/releases.ts"
import { makeProject } from "../../support/project.ts"

const releasesIn = ({ root, base, home }, dependencies = []) =>
  findReleases({ root, dependencies }, "", { HOME: home, PATH: join(base, "usr/bin") })
    .map((path) => relative(base, path))
    .sort()

const manifest = (name, repository) => JSON.stringify({ name, repository })

it("finds a package under an alias, as a nightly build and installed globally, but not a link to the project", () => {
  const project = makeProject(
    {
      "package.json": manifest("@org/calc", "org/calc"),
      "node_modules/old/package.json": manifest("@org/calc"),
      "node_modules/other/package.json": manifest("other", "org/other"),
      "node_modules/other/node_modules/nightly/package.json": manifest("nightly", {
        url: "git+https://example.invalid/Org/calc.git",
      }),
      "node_modules/.pnpm/@org+calc@1/node_modules/@org/calc/package.json": manifest("@org/calc"),
      "../usr/lib/node_modules/@org/calc/package.json": manifest("@org/calc"),
    },
    { git: false },
  )
  symlinkSync(project.root, project.path("node_modules/self"))
  expect(releasesIn(project, ["node_modules"])).toEqual([
    "repo/node_modules/.pnpm/@org+calc@1/node_modules/@org/calc",
    "repo/node_modules/old",
    "repo/node_modules/other/node_modules/nightly",
    "usr/lib/node_modules/@org/calc",
  ])
})

it.each([
  [
    { "src/calc/__init__.py": "", "tests/__init__.py": "", "one.py": "" },
    ["repo/env/lib/python3.11/site-packages/calc", "usr/lib/python3/dist-packages/one.py"],
    ["repo/env/lib/python3.11/site-packages/tests", "usr/lib/python3/dist-packages/other.py"],
  ],
  [
    { "go.mod": "module example.com/Org/calc\r\n" },
    [
      "home/go/pkg/mod/cache/download/example.com/!org/calc/@v/v1.0.0.zip",
      "home/go/pkg/mod/example.com/!org/calc@v1.0.0",
    ],
    [
      "home/go/pkg/mod/cache/download/example.com/!org/calc/@v/v1.0.0.mod",
      "home/go/pkg/mod/example.com/!org/calculus@v1.0.0",
    ],
  ],
  [
    { "Cargo.toml": '[package]\nversion = "2.0.0"\nname = "calc"\n' },
    ["home/.cargo/registry/cache/index/calc-1.0.0.crate", "home/.cargo/registry/src/index/calc-1.0.0"],
    ["home/.cargo/registry/src/index/calc-derive-1.0.0"],
  ],
])("finds the releases of %j", (files, releases, others) => {
  const installed = Object.fromEntries([...releases, ...others].map((path) => [`../${path}`, ""]))
  expect(releasesIn(makeProject({ ...files, ...installed }, { git: false }), ["env"])).toEqual(releases)
})
