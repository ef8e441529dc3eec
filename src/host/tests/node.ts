import * as Option from "effect/Option"
import * as Schema from "effect/Schema"
import type { Folder } from "./folder.ts"

const Manifest = Schema.parseJson(
  Schema.Struct({
    packageManager: Schema.optional(Schema.String),
    scripts: Schema.optional(Schema.Record({ key: Schema.String, value: Schema.Unknown })),
  }),
)

const manifestOf = (folder: Folder) => {
  const text = folder.text("package.json")
  return text ? Option.getOrUndefined(Schema.decodeUnknownOption(Manifest)(text)) : undefined
}

/** Looks up a script of the folder's `package.json` by name. A missing one is empty. */
export const scriptsOf = (folder: Folder) => {
  const scripts = manifestOf(folder)?.scripts
  return (name: string): string => (typeof scripts?.[name] === "string" ? scripts[name].trim() : "")
}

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

/** What makes a runner that watches by default run once. Vitest 3.1, for one, watches even with no terminal. */
const onceFlag = (script: string) => {
  if (/(^|[\s/])vitest(?![^&|;]*\s(run|--run|--no-watch|--watch=false)(\s|$))(\s[^&|;]*)?$/.test(script)) return "--run"
  if (/\b(react-scripts|craco|react-app-rewired) test[^&|;]*$/.test(script)) return "--watchAll=false"
  if (/\bng test[^&|;]*$/.test(script)) return "--watch=false"
  return /\bkarma start[^&|;]*$/.test(script) ? "--single-run" : undefined
}

export const nodeCommand = (folder: Folder, folders: ReadonlyArray<Folder>): string | undefined => {
  const script = scriptsOf(folder)
  const test = script("test")
  if (isPlaceholder(test)) return undefined
  const { name, exec } = managerOf(folders)
  if (!watches(test)) {
    // `bun test` is Bun's own runner, and not the script.
    const command = name === "bun" ? "bun run test" : `${name} test`
    const flag = onceFlag(test)
    return flag && !test.includes(flag) ? `${command}${name === "npm" ? " --" : ""} ${flag}` : command
  }
  const other = ["test:ci", "test:run", "test:once", "test:unit"].find((each) => script(each) && !watches(script(each)))
  if (other) return `${name} run ${other}`
  const once = test.replace(watchFlag, "")
  if (/^node [^&|;]*$/.test(once)) return once
  return /^(jest|vitest|mocha|ava)\b[^&|;]*$/.test(once)
    ? [exec, once, onceFlag(once)].filter(Boolean).join(" ")
    : undefined
}
