import { FileSystem } from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import {
  entriesInUse,
  fingerprint,
  type Knowledge,
  knowledgeInUse,
  newestFacts,
  stillHolds,
  textsOf,
} from "../../agent/context/knowledge.ts"
import type { Action } from "../../domain/Episode.ts"
import { notice } from "../../domain/Event.ts"
import { timestamp } from "../../domain/id.ts"
import type { Fact } from "../../domain/Knowledge.ts"
import { dirname, join, relative, resolve } from "../../domain/path.ts"
import { Secrets } from "../../host/Secrets.ts"
import { Workspace } from "../../host/Workspace.ts"
import { dropShared, readFacts, updateFacts } from "../../storage/lessons.ts"
import { type Discovery, discover, hasFailed, recommendedWay } from "./discover.ts"
import { type Chain, isTarget, pathsTestedFor, runsOf } from "./runs.ts"

/** The files that decide what a tool does, by the words that call it. */
const manifests: ReadonlyArray<readonly [RegExp, ReadonlyArray<string>]> = [
  [/\b(npm|npx|pnpm|yarn|bun|node|node_modules|jest|vitest|mocha|tsc)\b/, ["package.json"]],
  [/\b(python[\d.]*|pytest|uv|poetry|tox|nox)\b/, ["pyproject.toml", "setup.cfg", "pytest.ini", "tox.ini"]],
  [/\bmake\b/, ["Makefile", "makefile", "GNUmakefile"]],
  [/\bjust\b/, ["justfile"]],
  [/\bgo\b/, ["go.mod"]],
  [/\bcargo\b/, ["Cargo.toml"]],
  [/\bmvnw?\b/, ["pom.xml"]],
  [/\bgradlew?\b/, ["build.gradle", "build.gradle.kts"]],
  [/\b(bundle|rake|rspec)\b/, ["Gemfile", "Rakefile"]],
]

/** The files that a chain rests on: the programs and scripts that it names, and its tools' manifests. */
const filesBehind = Effect.fnUntraced(function* (chain: Chain) {
  const { root, directory } = yield* Workspace
  const paths = new Set<string>()
  let folder = directory
  for (const words of chain) {
    if (words[0] === "cd") folder = resolve(folder, words[1] ?? ".")
    const named = words.filter((word, index) => !isTarget(word, index, words))
    const implied = manifests.flatMap(([tool, files]) => (tool.test(words.join(" ")) ? files : []))
    for (const name of [...named, ...implied]) paths.add(relative(root, resolve(folder, name)))
  }
  return (yield* Effect.forEach(paths, fingerprint)).filter((file) => file !== undefined)
})

const asFact = Effect.fnUntraced(function* ({ chain, text, evidence }: Discovery) {
  const { root, directory } = yield* Workspace
  const place = directory === root ? "" : `In ${join(relative(root, directory), "/").replace(/[^\w./-]/g, "?")}: `
  const fact: Fact = { text: place + text, evidence, files: yield* filesBehind(chain), time: yield* timestamp }
  return fact
})

/** Whether a path has been there since `time`: it is there now, and its folder has gained no entry meanwhile. */
const isThereSince = Effect.fnUntraced(
  function* (path: string, time: number) {
    const fs = yield* FileSystem
    const { mtime } = yield* fs.stat(dirname(path))
    return Option.exists(mtime, (changed) => changed.getTime() <= time) && (yield* fs.exists(path))
  },
  Effect.orElseSucceed(() => false),
)

/** Keeps what a task had to find out, and drops the facts that failed in it or whose files have changed. */
export const learnFacts = Effect.fn("learnFacts")(function* (
  known: Knowledge,
  actions: ReadonlyArray<Action>,
  { prompt, began }: { readonly prompt: string; readonly began: number },
) {
  const { directory, origin } = yield* Workspace
  const { mask } = yield* Secrets
  const present = yield* Effect.filter(pathsTestedFor(actions), (path) => isThereSince(resolve(directory, path), began))
  const runs = runsOf(actions, directory, present)
  const failed = known.facts.filter((fact) => hasFailed(fact, runs))
  const standing = known.facts.filter((fact) => !failed.includes(fact))
  const ways = standing.map(recommendedWay)
  // A copy's path means nothing to the next task, and a secret has no place in a prompt.
  const isFit = ({ text }: Discovery) => mask(text) === text && !(origin && text.includes(directory))
  const found = yield* Effect.forEach(
    discover(runs, prompt, standing).filter((each) => isFit(each) && !ways.includes(recommendedWay(each))),
    asFact,
  )
  const outdated = yield* Effect.filter(yield* readFacts, stillHolds, { negate: true })
  const gone = textsOf([...failed, ...outdated])
  if (gone.length + found.length === 0) return

  yield* updateFacts((facts) =>
    newestFacts([...facts.filter(({ text }) => ![...gone, ...textsOf(found)].includes(text)), ...found]),
  )
  const failedOfTeam = failed.filter(({ source }) => source === "team")
  if (failedOfTeam.length > 0) yield* dropShared(textsOf(failedOfTeam))
  for (const { text } of failed) yield* notice(`Dropped a fact, as its command failed: ${text}`)
  const numbered = textsOf(entriesInUse(yield* knowledgeInUse))
  for (const text of textsOf(found).filter((each) => numbered.includes(each)))
    yield* notice(`Learned: ${text} (\`loop learned forget ${numbered.indexOf(text) + 1}\` drops it)`)
})
