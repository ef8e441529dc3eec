import { execFileSync } from "node:child_process"
import { existsSync, mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from "node:fs"
import { tmpdir } from "node:os"
import { dirname, join } from "node:path"
import { onTestFinished } from "vitest"
import { has } from "./needs.ts"

/** With no model named, `loop` would look for servers on this machine, and the AWS SDK for instance metadata. */
const noProbes = { LOOP_PROBE: "off", AWS_EC2_METADATA_DISABLED: "true" }

/** With no sandbox, the tests' own commands run bare. A test of what the sandbox does calls `needs("sandbox")`. */
const boundary = has("sandbox") ? {} : { LOOP_SANDBOX: "container" }

/** A temp folder that is removed when the test ends. */
export const tempFolder = (parent = tmpdir()) => {
  const folder = realpathSync(mkdtempSync(join(parent, "looptest-")))
  onTestFinished(() => rmSync(folder, { recursive: true, force: true, maxRetries: 5 }))
  return folder
}

/** A real project in a temp folder, with a home, a `LOOP_HOME` and an environment that hold nothing of this machine's. */
export const makeProject = (files = {}, { git: withGit = true, parent = undefined } = {}) => {
  const base = tempFolder(parent)
  const [root, home, loopHome, temp] = ["repo", "home", "loop", "tmp"].map((name) => join(base, name))
  for (const folder of [root, home, loopHome, temp]) mkdirSync(folder)
  const folders = { HOME: home, LOOP_HOME: loopHome, TMPDIR: temp }
  const env = { PATH: process.env.PATH, ...folders, LANG: "C.UTF-8", ...noProbes, ...boundary }

  const path = (name) => join(root, name)
  const write = (name, content) => {
    mkdirSync(dirname(path(name)), { recursive: true })
    writeFileSync(path(name), content)
  }
  const git = (...args) =>
    execFileSync("git", ["-c", "user.name=test", "-c", "user.email=test@example.invalid", ...args], {
      cwd: root,
      env,
      encoding: "utf8",
      stdio: "pipe",
    })
  const commit = (message = "commit") => {
    git("add", "-A")
    git("commit", "-q", "--allow-empty", "-m", message)
  }

  for (const [name, content] of Object.entries(files)) write(name, content)
  if (withGit) {
    git("init", "-q", "-b", "main")
    commit("start")
  }
  return {
    base,
    root,
    home,
    loopHome,
    temp,
    env,
    path,
    write,
    git,
    commit,
    read: (name) => readFileSync(path(name), "utf8"),
    bytes: (name) => readFileSync(path(name)),
    has: (name) => existsSync(path(name)),
    userConfig: (text) => writeFileSync(join(loopHome, "config.yaml"), text),
  }
}

/** `add` subtracts, and `node check.cjs` says so. */
export const buggyAdd = {
  "add.cjs": "module.exports = (a, b) => a - b\n",
  "check.cjs":
    'const sum = require("./add.cjs")(2, 3)\nif (sum !== 5) { console.log("expected 5, got " + sum); process.exit(1) }\n',
}
