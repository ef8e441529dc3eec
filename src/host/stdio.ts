import { fstatSync } from "node:fs"

// What this process's own streams are connected to. `FileSystem` cannot look at a descriptor.

/** A `device` is a terminal or /dev/null. A `socket` is what a parent program gives, and a `pipe` may be a file too. */
export const kindOfStdin = (): "device" | "socket" | "pipe" => {
  const stats = fstatSync(0)
  return stats.isCharacterDevice() ? "device" : stats.isSocket() ? "socket" : "pipe"
}

/** Whether stdout and stderr go to one place, as under `2>&1`. */
export const isOutputMerged = (): boolean => {
  const [out, err] = [fstatSync(1), fstatSync(2)]
  return out.ino !== 0 && out.ino === err.ino && out.dev === err.dev
}
