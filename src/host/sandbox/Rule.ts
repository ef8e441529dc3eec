import { existsSync, realpathSync } from "node:fs"

/** What a command may do with a path. The rule for the deeper path wins; the rest of the disk is read-only. */
export interface Rule {
  readonly access: "write" | "read" | "hide"
  readonly path: string
  /** Shows another file or folder at `path`. */
  readonly from?: string
}

export interface Policy {
  readonly rules: ReadonlyArray<Rule>
  /** Links to make again, as the folder that holds them is covered. */
  readonly links: ReadonlyArray<{ readonly path: string; readonly target: string }>
  /** `own` is a private network with the hosts and ports that the user allowed. `none` has not even those. */
  readonly network: "open" | "own" | "none"
  /** Where a private network cannot be had, as on macOS: the ports of this machine to keep commands from. */
  readonly closedPorts: ReadonlyArray<number>
  readonly cwd: string
  /** The private temp folder. */
  readonly temp: string
}

/** A rule for each of the paths that exists, with links resolved. Only those can be mounted. */
export const existing = (access: Rule["access"], paths: ReadonlyArray<string>): Array<Rule> => {
  const real = paths.filter((path) => existsSync(path)).map((path) => realpathSync(path))
  return [...new Set(real)].map((path) => ({ access, path }))
}
