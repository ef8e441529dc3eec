import { execFileSync } from "node:child_process"
import { homedir } from "node:os"
import { expect, it } from "vitest"
import { call } from "../../src/sdk/testing/scripted.ts"
import { loop } from "../support/cli.ts"
import { needs } from "../support/needs.ts"
import { makeProject } from "../support/project.ts"
import { modelServer } from "../support/server.ts"

const pom = `<project><modelVersion>4.0.0</modelVersion><groupId>demo</groupId><artifactId>demo</artifactId><version>1</version>
<properties><maven.compiler.source>11</maven.compiler.source><maven.compiler.target>11</maven.compiler.target></properties>
<dependencies><dependency><groupId>junit</groupId><artifactId>junit</artifactId><version>4.13.2</version></dependency></dependencies></project>`

const projects = {
  "npm test": {
    "package.json": '{"scripts":{"test":"node --test"}}',
    "a.test.js": 'require("node:test")("works", () => {})',
  },
  pytest: { "test_a.py": "def test_temp(tmp_path):\n    (tmp_path / 'a').write_text('a')\n" },
  "go test": {
    "go.mod": "module demo\n\ngo 1.19\n",
    "a_test.go": 'package demo\n\nimport "testing"\n\nfunc TestTemp(t *testing.T) { t.TempDir() }\n',
  },
  "cargo test": {
    "Cargo.toml": '[package]\nname = "demo"\nversion = "0.1.0"\nedition = "2021"\n',
    "src/lib.rs": "#[test]\nfn works() {}\n",
  },
  "mvn -o test": {
    "pom.xml": pom,
    "src/test/java/ATest.java": "public class ATest { @org.junit.Test public void works() {} }",
  },
}

for (const [command, files] of Object.entries(projects)) {
  const [program] = command.split(" ")
  // Maven has to download its plugins first, so it runs only where TEST_MAVEN=1 allows that.
  const isAllowed = program !== "mvn" || process.env.TEST_MAVEN === "1"
  it.runIf(isAllowed)(`${command} passes in the sandbox with no settings`, { timeout: 300_000 }, async () => {
    needs("sandbox", program)
    const project = makeProject(files)
    if (program === "mvn") execFileSync("sh", ["-c", "mvn -q test && rm -r target"], { cwd: project.root })
    const server = await modelServer({ agent: [call("shell", { command, timeout: 280 }), "Done."] })
    // Toolchains live in the real home folder, which the sandbox shows read-only.
    const run = await loop(project, ["run", "go", "--no-judge", "-i", "1", "--test", command, ...server.flags], {
      env: { HOME: homedir() },
    })
    expect(server.requests.agent[1].messages.at(-1).content).toContain("[exit code 0]")
    expect(run.stderr).toContain("Tests passed.")
  })
}
