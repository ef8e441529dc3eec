import { shellWord } from "../../host/tests/folder.ts"

/**
 * A line for `Shell` that runs a user's script. Outside values reach it only as variables and as `$0`, `$1`…,
 * so they are never read as code. The variables are set by the shell itself and show in no process list.
 */
export const scriptLine = (options: {
  readonly script: string
  readonly folder: string
  readonly variables: Readonly<Record<string, string | undefined>>
  readonly words?: ReadonlyArray<string>
  readonly inputFile?: string
}): string => {
  const { script, folder, variables, words = [], inputFile = "/dev/null" } = options
  const assignments = Object.entries(variables).flatMap(([name, value]) =>
    value !== undefined && /^[a-z_]\w*$/i.test(name) ? `${name}=${shellWord(value)}` : [],
  )
  const run = [...assignments, "bash -c --", ...[script, ...words].map(shellWord), `<${shellWord(inputFile)}`]
  return `cd ${shellWord(folder)} && ${run.join(" ")}`
}
