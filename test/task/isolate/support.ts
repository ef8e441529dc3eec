import { createHash } from "node:crypto"
import { lstatSync, readdirSync, readFileSync, readlinkSync } from "node:fs"
import { join } from "node:path"
import * as Effect from "effect/Effect"
import { agentLayer } from "../../../src/layers.ts"
import { call } from "../../../src/sdk/testing/scripted.ts"
import { runIsolated } from "../../../src/task/isolate/runIsolated.ts"
import { testLayer } from "../../support/layers.ts"

/** Every file and link below a folder, with its mode and a digest of its bytes. */
export const contentsOf = (root, folder = "") =>
  Object.assign(
    {},
    ...readdirSync(join(root, folder))
      .filter((name) => name !== ".git")
      .map((name) => {
        const path = join(folder, name)
        const stats = lstatSync(join(root, path))
        if (stats.isDirectory()) return contentsOf(root, path)
        if (stats.isSymbolicLink()) return { [path]: `-> ${readlinkSync(join(root, path))}` }
        const digest = createHash("md5")
          .update(readFileSync(join(root, path)))
          .digest("hex")
        return { [path]: `${(stats.mode & 0o777).toString(8)} ${digest}` }
      }),
  )

export const shell = (command) => call("shell", { command })

/** A script whose steps may be functions: things that the user does while the model thinks. */
export const steps = (...list) => {
  const left = [...list]
  return async () => {
    while (typeof left[0] === "function") await left.shift()()
    return left.shift() ?? "Done."
  }
}

/** Runs an effect on a project, with everything real but the model. */
export const within = (project, effect, options = {}) =>
  Effect.runPromise(Effect.provide(effect, testLayer(project, options).layer))

/** An unjudged, isolated task of one round. */
export const isolated = async (project, script, { testCommand = undefined, settings = {}, ...options } = {}) => {
  const { layer, events, requests } = testLayer(project, {
    scripts: { agent: steps(...script) },
    settings: { judge: false, max_iterations: 1, ...settings },
    ...options,
  })
  const task = { text: "Do it.", success: [], failure: [], testCommand }
  const { result } = await Effect.runPromise(Effect.provide(runIsolated(agentLayer, task), layer))
  const outputs = events.filter(({ type }) => type === "tool_result").map(({ output }) => output)
  return { ...result, events, requests, outputs }
}

export const worktreesOf = (project) =>
  [...project.git("worktree", "list", "--porcelain").matchAll(/^worktree (.*)$/gm)].map(([, path]) => path).slice(1)

export const branchesOf = (project) =>
  project.git("for-each-ref", "--format=%(refname:short)", "refs/heads").split("\n").filter(Boolean)

export const numbered = (edits = {}) =>
  Array.from({ length: 12 }, (_, index) => `${edits[index + 1] ?? `line ${index + 1}`}\n`).join("")

/** Enough for a repository to count as large. */
export const manyFiles = Object.fromEntries(
  Array.from({ length: 1100 }, (_, n) => [`d${n % 10}/${n}.txt`, `file ${n}\n`]),
)

/** Files of every awkward kind, and a command that changes each kind. */
export const awkwardFiles = {
  "with space.txt": "space\n",
  "café/naïve ü.txt": "accent\n",
  "-dash": "dash\n",
  ":colon*": "colon\n",
  "line\nbreak": "break\n",
  "crlf.txt": "one\r\ntwo\r\n",
  "image.bin": Buffer.from([0, 255, 13, 10, 0, 128]),
  "run.sh": "echo hi\n",
  "gone.txt": "gone\n",
  "was-file": "file\n",
  "was-folder/inner/a.txt": "a\n",
  "to-link/b.txt": "b\n",
  "target/b.txt": "not b\n",
}

export const changeAwkwardFiles = `for f in "with space.txt" café/* ./-dash :colon* line*; do echo more >> "$f"; done
printf 'three\\r\\n' >> crlf.txt; printf '\\0\\377' >> image.bin; chmod +x run.sh; rm gone.txt
rm was-file; mkdir was-file; echo in > was-file/in.txt; rm -r was-folder; echo file > was-folder
rm -r to-link; ln -s target to-link; ln -s nowhere dangling; : > empty`

/** Adds `lib` as a submodule that holds `lib.txt`. */
export const addSubmodule = (project, library) => {
  project.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", library.root, "lib")
  project.commit("add lib")
}
