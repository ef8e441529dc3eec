import { expect, it } from "vitest"
import { detectTests, projectPath } from "../../../src/host/tests/detect.ts"
import { makeProject } from "../../support/project.ts"

const script = (test, more = {}) => JSON.stringify({ scripts: { test }, ...more })
const scripts = (all) => ({ "package.json": JSON.stringify({ scripts: all }) })
const rootOf = (files) => makeProject(files, { git: false }).root
const unittest = "import unittest\nclass T(unittest.TestCase):\n    def test_a(self): pass\n"

it.each([
  [{ "package.json": `\ufeff${script("mocha")}\r\n` }, "npm test"],
  [{ "package.json": script('echo "Error: no test specified" && exit 1') }, undefined],
  [{ "package.json": script("echo start && jest") }, "npm test"],
  [{ "package.json": '{"dependencies": {"test": "1"}}' }, undefined],
  [{ "package.json": "{" }, undefined],
  [{ "package.json": script("jest"), "yarn.lock": "" }, "yarn test"],
  [{ "package.json": script("jest", { packageManager: "pnpm@9.0.0" }), "yarn.lock": "" }, "pnpm test"],
  [{ "package.json": script("jest"), "bun.lock": "" }, "bun run test"],
  [{ "package.json": script("jest --watchAll --silent") }, "npx --no -- jest --silent"],
  [{ "package.json": script("jest -w 2 --watchAll=false") }, "npm test"],
  [{ "package.json": script("node --test --watch") }, "node --test"],
  [{ "package.json": script("nodemon -x mocha") }, undefined],
  [{ "package.json": '{"scripts": {"test": "tsc && vitest"}}' }, "npm test -- --run"],
  [{ "package.json": '{"scripts": {"test": "vitest run --coverage"}}' }, "npm test"],
  [{ "package.json": '{"scripts": {"test": "vitest --watch"}}' }, "npx --no -- vitest --run"],
  [{ "package.json": '{"scripts": {"test": "vitest watch", "test:ci": "vitest run"}}' }, "npm run test:ci"],
  [{ "package.json": script("react-scripts test") }, "npm test -- --watchAll=false"],
  [scripts({ test: "npm run unit", unit: "vitest" }), "CI=true npm test"],
  [scripts({ test: "npm run unit -- --run", unit: "vitest" }), "npm test"],
  [scripts({ test: "run-s lint test:*", lint: "eslint .", "test:a": "yarn b", b: "vitest" }), "CI=true npm test"],
  [scripts({ test: "vitest && eslint ." }), "CI=true npm test"],
  [scripts({ test: "npm run unit", unit: "jest --watch" }), "npx --no -- jest"],
  [scripts({ test: "jest --watch", "test:unit": "vitest" }), "npm run test:unit -- --run"],
  [scripts({ test: "npm run again", again: "npm test" }), "npm test"],
  [{ "package.json": script("turbo test", { devDependencies: { vitest: "3" } }) }, "CI=true npm test"],
  [{ "test_a.py": "", "testenv/pyvenv.cfg": "" }, "testenv/bin/python -m pytest -q"],
  [{ "setup.py": "", "testenv/pyvenv.cfg": "", "testenv/lib/test_a.py": "" }, undefined],
  [{ "go.mod": "" }, "go test -count=1 ./..."],
  [{ "go.work": "use (\r\n\t./a\r\n\t./b\r\n)\r\n" }, "go test -count=1 ./a/... ./b/..."],
  [{ "Cargo.toml": "[workspace]\n" }, "cargo test --offline --no-fail-fast --workspace"],
  [{ "pom.xml": "", mvnw: "" }, "./mvnw -o -q test"],
  [{ "build.gradle.kts": "", gradlew: "" }, "./gradlew --offline test"],
  [{ "tests/unit/test_a.py": "", "src/a.py": "" }, "PYTHONPATH=src python3 -m pytest -q"],
  [{ "pyproject.toml": "", "a.py": "", "test.py": "print(1)" }, undefined],
  [{ "setup.py": "", "pkg/tests/test_a.py": "", ".venv/pyvenv.cfg": "" }, ".venv/bin/python -m pytest -q"],
  [{ "test_a.py": "", "uv.lock": "" }, "uv run python -m pytest -q"],
  [{ "test_a.py": "", "poetry.lock": "" }, "poetry run python -m pytest -q"],
  [{ "tests/test_a.py": unittest }, "python3 -m unittest discover -s tests"],
  [{ "tests/test_a.py": unittest, "tests/__init__.py": "" }, "python3 -m unittest discover"],
  [{ "tests/test_a.py": unittest, "pytest.ini": "" }, "python3 -m pytest -q"],
  [{ "manage.py": "", "shop/tests.py": unittest }, "python3 manage.py test"],
  [{ Makefile: "test: all\n", test: "" }, "make test"],
  [{ Makefile: "test := 1\n" }, undefined],
  [{ "CMakeLists.txt": "" }, undefined],
  [
    { "CMakeLists.txt": "", "build/CTestTestfile.cmake": "" },
    "cmake --build build && ctest --test-dir build --output-on-failure",
  ],
])("finds the test command of %j", (files, command) => expect(detectTests(rootOf(files), "")?.command).toBe(command))

it("finds the package of a monorepo from the working folder or the changed files", () => {
  const root = rootOf({
    "package.json": script("pnpm -r test"),
    "pnpm-lock.yaml": "",
    "a/package.json": script("jest"),
    "a/fixtures/x/package.json": script("jest"),
    "b/package.json": script("jest"),
    "my api/go.mod": "",
  })
  expect(detectTests(root, `${root}/a/src`)).toEqual({ command: "pnpm test", directory: "a" })
  expect(detectTests(root, root, ["a/x.js", "a/fixtures/x/y.js"]).directory).toBe("a")
  expect(detectTests(root, `${root}/a`, ["a/x.js", "b/x.js"])).toEqual({ command: "pnpm test", directory: "" })
  expect(detectTests(root, root, ["a/x.js", "my api/x.go"]).command).toMatch(/cd \.\/a && pnpm.*cd '\.\/my api' && go/)
})

it("picks the ecosystem of the changed file, and never takes a folder of tests for the project", () => {
  const root = rootOf({ "package.json": script("jest"), "setup.py": "", "tests/test_a.py": "" })
  expect(detectTests(root, root, ["a.py"]).command).toContain("pytest")
  expect(detectTests(rootOf({ "tests/test_a.py": "" }), "tests").directory).toBe("")
})

it("gives the project's own programs, nearest first", () => {
  const root = rootOf({ ".venv/pyvenv.cfg": "", "node_modules/.bin/a": "", "web/node_modules/.bin/a": "" })
  const expected = [".venv/bin", "web/node_modules/.bin", "node_modules/.bin"].map((path) => `${root}/${path}`)
  expect(projectPath(root, `${root}/web`)).toEqual(expected)
})
