import * as Option from "effect/Option"
import * as Predicate from "effect/Predicate"
import * as Schema from "effect/Schema"
import type { Folder } from "./folder.ts"

const Manifest = Schema.parseJson(
  Schema.Struct({
    name: Schema.optional(Schema.Unknown),
    repository: Schema.optional(Schema.Unknown),
    packageManager: Schema.optional(Schema.String),
    scripts: Schema.optional(Schema.Record({ key: Schema.String, value: Schema.Unknown })),
  }),
)

const manifestOf = (folder: Folder) => {
  const text = folder.text("package.json")
  return text ? Option.getOrUndefined(Schema.decodeUnknownOption(Manifest)(text)) : undefined
}

/** The name of the folder's package, and its repository as `owner/name`. */
export const packageOf = (folder: Folder) => {
  const manifest = manifestOf(folder)
  if (!manifest) return undefined
  const url = Predicate.hasProperty(manifest.repository, "url") ? manifest.repository.url : manifest.repository
  return {
    name: typeof manifest.name === "string" ? manifest.name : undefined,
    repository:
      typeof url === "string"
        ? url
            .toLowerCase()
            .replace(/(\.git)?\/?$/, "")
            .split(/[:/]/)
            .slice(-2)
            .join("/")
        : undefined,
  }
}

const scriptsIn = (folder: Folder): ReadonlyMap<string, string> =>
  new Map(
    Object.entries(manifestOf(folder)?.scripts ?? {}).flatMap(([name, script]) =>
      typeof script === "string" ? [[name, script.trim()] as const] : [],
    ),
  )

/** Looks up a script of the folder's `package.json` by name. A missing one is empty. */
export const scriptsOf = (folder: Folder) => {
  const scripts = scriptsIn(folder)
  return (name: string): string => scripts.get(name) ?? ""
}

/** The commands that a script comes to, once the scripts that it calls are written out. `seen` have been already. */
const commandsOf = (script: string, scripts: ReadonlyMap<string, string>, seen: Set<string>): Array<string> =>
  script.split(/&&|\|\||[;|]/).flatMap((step) => {
    const words = step.trim().split(/\s+/)
    const caller = words.findIndex((word) => /^(npm|pnpm|yarn|bun|run-[sp]|npm-run-all|concurrently)$/.test(word))
    const args = caller < 0 ? [] : words.slice(caller + 1).map((word) => word.replace(/^["']?(npm:)?|["']$/g, ""))
    const isCalled = (name: string) =>
      args.some((word) => word === name || (/:\*+$/.test(word) && name.startsWith(word.replace(/\*+$/, ""))))
    const called = [...scripts].filter(([name]) => isCalled(name) && !seen.has(name))
    if (called.length === 0) return step.trim()
    for (const [name] of called) seen.add(name)
    const passedOn = args.slice(args.findLastIndex((word) => scripts.has(word)) + 1).filter((word) => word !== "--")
    return called.flatMap(([, body]) => commandsOf([body, ...passedOn].join(" "), scripts, seen))
  })

const managers = [
  { name: "pnpm", files: ["pnpm-lock.yaml", "pnpm-workspace.yaml"], exec: "pnpm exec" },
  { name: "yarn", files: ["yarn.lock"], exec: "yarn run" },
  { name: "bun", files: ["bun.lock", "bun.lockb"], exec: "bun run" },
  { name: "npm", files: ["package-lock.json"], exec: "npx --no --" },
] as const

const managerOf = (folders: ReadonlyArray<Folder>) => {
  for (const folder of folders) {
    const named = manifestOf(folder)?.packageManager?.split("@")[0]
    const manager = managers.find(({ name }) => name === named) ?? managers.find(({ files }) => folder.has(...files))
    if (manager) return manager
  }
  return managers[3]
}

const watchFlag =
  /\s--watch(All|-all)?(=true)?(?=\s|$)|(?<=\b(vitest|mocha|ava)\b[^&|;]*)\s-w(?=\s|$)|(?<=\bvitest)\s(watch|dev)\b/g
const watches = (script: string) => script.search(watchFlag) >= 0 || /\b(nodemon|chokidar)\s|:watch\b/.test(script)

/** `npm init` writes a script that only fails, and people replace it with one that only prints. */
const isPlaceholder = (script: string) => /^(echo\b[^&|;]*)?(&&|;)?\s*(exit \d+|true)?$/.test(script)

/** Runners that watch by default, each with the flag that makes it run once. Vitest 3.1 watches even with no terminal. */
const watchingRunners: ReadonlyArray<readonly [RegExp, string]> = [
  [/(^|[\s/])vitest(?![^&|;]*\s(run|--run|--no-watch|--watch=false)(\s|$))(\s[^&|;]*)?$/, "--run"],
  [/\b(react-scripts|craco|react-app-rewired) test[^&|;]*$/, "--watchAll=false"],
  [/\bng test[^&|;]*$/, "--watch=false"],
  [/\bkarma start[^&|;]*$/, "--single-run"],
]

/** The flag that a script's last command still needs to run only once. */
const onceFlag = (script: string) =>
  watchingRunners.find(([runner, flag]) => runner.test(script) && !script.includes(flag))?.[1]

/** Whether a command runs the scripts of a monorepo's packages. */
const runsPackages = (command: string) =>
  /^(npx )?(turbo|lerna|nx) |^(npm|pnpm|yarn|bun) (.* )?(-r|--recursive|--filter|-ws?|(--)?workspaces?)\b/.test(command)

export const nodeCommand = (folder: Folder, folders: ReadonlyArray<Folder>): string | undefined => {
  const scripts = scriptsIn(folder)
  const test = scripts.get("test") ?? ""
  if (isPlaceholder(test)) return undefined
  const { name, exec } = managerOf(folders)
  const commandsIn = (script: string) => commandsOf(scripts.get(script) ?? "", scripts, new Set([script]))
  const isUsable = (script: string) =>
    scripts.has(script) && ![scripts.get(script) ?? "", ...commandsIn(script)].some(watches)

  const script = ["test", "test:ci", "test:run", "test:once", "test:unit"].find(isUsable)
  if (script) {
    // `bun test` is Bun's own runner, and not the script.
    const command = script === "test" && name !== "bun" ? `${name} test` : `${name} run ${script}`
    const watchers = commandsIn(script).filter(onceFlag)
    const mayWatchBelow = commandsIn(script).some(runsPackages) && folder.text("package.json").includes('"vitest"')
    if (watchers.length === 0 && !mayWatchBelow) return command
    // A flag reaches only the script's own last command. Vitest and react-scripts also run once under `CI`.
    const flag = watchers.length === 1 && onceFlag(scripts.get(script) ?? "")
    return flag ? `${command}${name === "npm" ? " --" : ""} ${flag}` : `CI=true ${command}`
  }
  const once = commandsIn("test").join(" && ").replace(watchFlag, "")
  if (/^node [^&|;]*$/.test(once)) return once
  return /^(jest|vitest|mocha|ava)\b[^&|;]*$/.test(once)
    ? [exec, once, onceFlag(once)].filter(Boolean).join(" ")
    : undefined
}
