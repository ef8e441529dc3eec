import { execFileSync } from "node:child_process"
import { mkdirSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { expect, it } from "vitest"
import { loop } from "../../support/cli.ts"
import { needs } from "../../support/needs.ts"
import { makeProject } from "../../support/project.ts"

const SLOW = 180_000

/** A module proxy in a folder, with two versions of example.com/dep. */
const makeProxy = () => {
  const manifest = "module example.com/dep\n"
  const source = makeProject({ "go.mod": manifest, "dep.go": "package dep\n" })
  const folder = join(source.base, "example.com/dep/@v")
  mkdirSync(folder, { recursive: true })
  for (const version of ["v1.0.0", "v1.1.0"]) {
    writeFileSync(join(folder, `${version}.mod`), manifest)
    writeFileSync(join(folder, `${version}.info`), JSON.stringify({ Version: version }))
    source.git("archive", `--prefix=example.com/dep@${version}/`, "-o", join(folder, `${version}.zip`), "HEAD")
  }
  return `file://${source.base}`
}

it(
  "tries today's Go modules for an old commit, says when it needs its own, and fetches those if asked",
  async () => {
    needs("go")
    const project = makeProject({ "a.go": 'package a\nimport _ "example.com/dep"\n', value: "0", "test.sh": "true" })
    Object.assign(project.env, { GOPROXY: makeProxy(), GOSUMDB: "off", GOFLAGS: "-modcacherw" })
    const depend = (version, GOMODCACHE) => {
      project.write("go.mod", `module a\ngo 1.20\nrequire example.com/dep ${version}\n`)
      execFileSync("go", ["mod", "tidy"], { cwd: project.root, env: { ...project.env, GOMODCACHE }, stdio: "pipe" })
      project.commit(`Depend on ${version}`)
    }
    const step = (message, value, test) => {
      project.write("value", value)
      project.write("test.sh", `go list -deps . && ${test}`)
      project.commit(message)
    }
    depend("v1.0.0", join(project.base, "another-machine"))
    step("Needs the old one", "1", "grep 1 value && grep v1.0.0 go.mod")
    step("Takes either", "2", "grep 2 value")
    depend("v1.1.0", "")

    const args = ["mine", "--test", "sh test.sh", "--no-llm", "--json"]
    const plain = await loop(project, args)
    expect(plain.json(), plain.stderr).toMatchObject([
      { task: "Takes either", scoring: { borrowed: ["go.mod", "go.sum"] } },
    ])
    expect(plain.stderr).toMatch(/1 needed Go modules.*loop mine --fetch/s)
    const fetched = await loop(project, [...args, "--fetch"])
    expect(
      fetched.json().map(({ task }) => task),
      fetched.stderr,
    ).toEqual(["Takes either", "Needs the old one"])
  },
  SLOW,
)
