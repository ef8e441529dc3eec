import { join } from "node:path"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Option from "effect/Option"
import { Environment, type Variables } from "../domain/Environment.ts"
import { notice } from "../domain/Event.ts"
import type { SetupError } from "../domain/errors.ts"
import { homeFolder, namesIn } from "./paths.ts"
import { committedAmong, findSecretFiles, neighbouringSecretFiles, secretFilesIn } from "./secrets/find.ts"
import { keyStoresAtHome, privateDotfiles, toolConfigs } from "./secrets/home.ts"
import { asDoubtful, keyOf, MASK, makeKnownSecrets } from "./secrets/known.ts"
import { commonKeysIn, vendorKeysIn } from "./secrets/shapes.ts"
import { looksRandom, type Secret, secretsInText, secretsInVariables } from "./secrets/values.ts"
import { smallText } from "./sensitive.ts"
import { Workspace, type WorkspaceValue } from "./Workspace.ts"

export { withoutProviderKeys } from "./secrets/providerKeys.ts"
export { MASK }

export interface SecretsService {
  /** Masks the values that are known to be secret, and the commonest shapes of keys. */
  readonly mask: (text: string) => string
  /** Masks text on its way to a model. It first looks for new secrets, in the project's files and in the text. */
  readonly screen: (text: string) => Effect.Effect<string>
  /** Masks the known secrets in a task. A new key in it is the user's to give, and is masked only from then on. */
  readonly screenTask: (text: string) => Effect.Effect<string>
  /** Notes text that a model wrote. A token that it made up for a test is no secret when it is read back. */
  readonly noteWritten: (text: string) => void
  readonly learn: (variables: Variables) => void
  /** Finds the secret files and `.env` samples in a workspace, and has their secrets masked from now on. */
  readonly scan: (workspace: WorkspaceValue) => Effect.Effect<ReadonlyArray<string>, SetupError>
}

/** How many of the project's secret files are read again for each result, in case the user has just saved one. */
const MAX_WATCHED = 20
const MAX_FILES_IN_STORE = 20

/** In text of unknown kind, a name such as `token` says little. The value has to look random too. */
const guessSecrets = (text: string): Array<Secret> =>
  secretsInText(text)
    .filter(({ value }) => looksRandom(value) && !/[\s()[\]{}]/.test(value))
    .map(asDoubtful)

const homeFiles = (env: Variables): Array<string> => {
  const home = homeFolder(env)
  const stores = keyStoresAtHome.map((path) => join(home, path))
  const inStores = stores.flatMap((store) =>
    namesIn(store)
      .slice(0, MAX_FILES_IN_STORE)
      .map((name) => join(store, name)),
  )
  return [...toolConfigs.map((path) => join(home, path)), ...stores, ...inStores, ...privateDotfiles(home, env)]
}

const makeSecrets = (env: Variables, project: WorkspaceValue | undefined): SecretsService => {
  const known = makeKnownSecrets()
  const texts = new Map<string, string>()
  /** Doubtful values that have been looked for in the committed code. */
  const checked = new Set<string>()
  /** The project's secret files, once they have been looked for in this task. */
  let projectFiles: ReadonlyArray<string> | undefined
  let hasReadOutside = false

  const learnFiles = (paths: ReadonlyArray<string>) => {
    for (const path of paths) {
      const text = smallText(path)
      if (text !== (texts.get(path) ?? "")) known.addFile(path, text)
      texts.set(path, text)
    }
  }

  /** Reads the secret files at the root and in the working folder. A full scan would delay the first request. */
  const learnNearest = () =>
    learnFiles([...new Set(project && [project.root, project.directory])].flatMap(secretFilesIn))

  /** Reads the secret files outside the project. They are hidden, but a log or an approved command may repeat what they hold. */
  const learnOutside = (workspace: WorkspaceValue) => {
    hasReadOutside = true
    learnFiles(neighbouringSecretFiles(workspace, env))
    for (const text of [...new Set(homeFiles(env))].map(smallText).filter(Boolean)) {
      const found = secretsInText(text).filter(({ kind, value }) => kind === "certain" && !/[\s$(){}]/.test(value))
      known.add([...found.map(asDoubtful), ...commonKeysIn(text).map(keyOf)])
    }
  }

  const scan = Effect.fnUntraced(
    function* (workspace: WorkspaceValue) {
      const files = yield* findSecretFiles(workspace)
      learnFiles(files)
      if (!hasReadOutside) learnOutside(workspace)
      if (workspace.root === project?.root) projectFiles = files
      return files
    },
    Effect.provideService(Environment, env),
  )

  const mask = (text: string) => {
    const masked = known.mask(text)
    return commonKeysIn(masked).reduce((rest, key) => rest.replaceAll(key, MASK), masked)
  }

  const learnShapes = (text: string) =>
    Effect.map(vendorKeysIn(text), (keys) => known.add([...keys, ...commonKeysIn(text)].map(keyOf)))

  /** Committed code is ordinary text. Git is asked only about values that turn up, and once about each. */
  const allowCommitted = Effect.fnUntraced(
    function* (text: string) {
      const values = known.doubtfulIn(text).filter((value) => !checked.has(value) && !value.includes("\n"))
      if (!project || values.length === 0) return
      known.allow(yield* committedAmong(values, project.root))
      for (const value of values) checked.add(value)
    },
    Effect.provideService(Environment, env),
  )

  const screen = Effect.fnUntraced(function* (text: string) {
    if (project && !projectFiles) yield* Effect.ignore(scan(project))
    else learnFiles(projectFiles?.slice(0, MAX_WATCHED) ?? [])
    yield* learnShapes(text)
    known.add(guessSecrets(text))
    yield* allowCommitted(text)
    return mask(text)
  })

  const screenTask = Effect.fnUntraced(function* (text: string) {
    projectFiles = undefined
    learnNearest()
    yield* allowCommitted(text)
    const masked = known.mask(text)
    if (masked !== text) yield* notice("A secret from your variables or files is masked in the task.")
    yield* learnShapes(masked)
    return masked
  })

  const learn = (variables: Variables) => known.add(secretsInVariables(variables))
  learn(env)
  learnNearest()
  return {
    mask,
    screen,
    screenTask,
    noteWritten: (text) => known.allow(guessSecrets(text).flatMap(({ value }) => (known.has(value) ? [] : value))),
    learn,
    scan,
  }
}

/** Knows which values are secret. No `.env` file is ever loaded: it is read only to have its secrets masked. */
export class Secrets extends Context.Tag("loop/Secrets")<Secrets, SecretsService>() {
  static readonly layer = Layer.effect(
    Secrets,
    Effect.zipWith(Environment, Effect.serviceOption(Workspace), (env, project) =>
      makeSecrets(env, Option.getOrUndefined(project)),
    ),
  )
}
