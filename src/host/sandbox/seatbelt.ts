import type { Policy, Rule } from "./Rule.ts"

const subpath = (path: string) => `(subpath ${JSON.stringify(path)})`

/** Seatbelt cannot show one folder at another path, so such a path gets the access that harms nothing. */
const clause = ({ access, path, from }: Rule): string => {
  if (access === "hide") return `(deny file-read-data file-write* ${subpath(path)})`
  if (from !== undefined)
    return access === "read" ? `(allow file-read* ${subpath(from)})` : `(deny file* ${subpath(path)})`
  return `(allow file-read* ${subpath(path)}) (${access === "write" ? "allow" : "deny"} file-write* ${subpath(path)})`
}

/** Arguments for macOS's `sandbox-exec`. In a profile, the last clause that matches wins. */
export const seatbeltArguments = ({ rules, network, temp }: Policy): Array<string> => {
  const profile = [
    "(version 1) (allow default) (deny file-write*) (deny appleevent-send)",
    `(allow file-write* ${subpath("/dev")} ${subpath(temp)})`,
    network === "open" ? "" : "(deny network*)",
    ...rules.map(clause),
  ]
  return ["-p", profile.join("\n"), "/usr/bin/env", `TMPDIR=${temp}`]
}
