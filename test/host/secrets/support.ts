import { createHash } from "node:crypto"
import { mkdirSync, writeFileSync } from "node:fs"
import { dirname, join } from "node:path"
import * as Effect from "effect/Effect"
import { Shell } from "../../../src/host/shell/Shell.ts"
import { testLayer, useTool } from "../../support/layers.ts"
import { makeProject } from "../../support/project.ts"

// Every secret here is made up as the test runs, so that no scanner takes these files for a leak.

const ALPHABET = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"

/** The same random-looking text for the same seed. */
export const madeUp = (seed, length = 24, alphabet = ALPHABET) =>
  Array.from(
    createHash("shake256", { outputLength: length }).update(String(seed)).digest(),
    (byte) => alphabet[byte % alphabet.length],
  ).join("")

export const armored = (kind, lines) => [`-----BEGIN ${kind}-----`, ...lines, `-----END ${kind}-----\n`].join("\n")

export const privateKey = (line) => armored(["PRIVATE", "KEY"].join(" "), [line, madeUp(line, 64)])

export const plant = (folder, files) => {
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true })
    writeFileSync(join(folder, name), text)
  }
}

/** Runs a generator with every service, in a project whose `untracked` and `home` files are there from the start. */
export const withSecrets = ({ committed = {}, untracked = {}, home = {}, prepare = (_) => {}, ...options }, body) =>
  Effect.suspend(() => {
    // Outside /tmp, which the sandbox covers anyway.
    const project = makeProject(committed, { parent: "/var/tmp" })
    plant(project.root, untracked)
    plant(project.home, home)
    prepare(project)
    return Effect.provide(
      Effect.gen(() => body(project)),
      testLayer(project, options).layer,
    )
  })

export const textOf = (name, input) => Effect.map(useTool(name, input), ({ text }) => text)

export const sh = (command) => textOf("shell", { command })

export const asTests = (command) =>
  Effect.flatMap(Shell, (shell) => shell.run(command, { mode: "tests", timeoutSeconds: 30 }))

export const git = "git -c user.name=test -c user.email=test@example.invalid"
