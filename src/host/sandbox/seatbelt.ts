import { isInside } from "../paths.ts"
import { ancestors } from "../Workspace.ts"
import type { Policy, Rule } from "./Rule.ts"

// This profile has not run on a Mac. Each rule is held to two that have: see docs/sandbox.md.

const filter = (kind: string) => (value: string) => `(${kind} ${JSON.stringify(value)})`
const [subpath, literal, service] = [filter("subpath"), filter("literal"), filter("global-name")]

/** Users and groups, temp folders, logging, power state, and checking certificates. None starts a program. */
const services = [
  "system.opendirectoryd.libinfo",
  "system.opendirectoryd.membership",
  "bsd.dirhelper",
  "logd",
  "system.logger",
  "system.notification_center",
  "PowerManagement.control",
  "SecurityServer",
  "trustd.agent",
]
const networkServices = ["networkd", "ocspd", "SystemConfiguration.DNSConfiguration", "SystemConfiguration.configd"]
const lookUp = (names: ReadonlyArray<string>) =>
  `(allow mach-lookup ${names.map((name) => service(`com.apple.${name}`)).join(" ")})`

const base = [
  "(version 1)",
  "(deny default)",
  "(allow process-exec process-fork)",
  "(allow signal process-info* (target same-sandbox))",
  "(allow sysctl-read user-preference-read ipc-posix-sem ipc-posix-shm pseudo-tty)",
  '(allow sysctl-write (sysctl-name "kern.grade_cputype") (sysctl-name "kern.tcsm_enable"))',
  '(allow iokit-open (iokit-registry-entry-class "RootDomainUserClient"))',
  "(allow system-socket (require-all (socket-domain AF_SYSTEM) (socket-protocol 2)))",
  "(allow system-socket (socket-domain AF_UNIX))",
  lookUp(services),
  "(allow file-read*)",
  `(allow file-write* file-ioctl ${["/dev/null", "/dev/ptmx", "/dev/dtracehelper"].map(literal).join(" ")} ${subpath("/dev/fd")})`,
  '(allow file-write* file-ioctl (require-all (regex #"^/dev/ttys[0-9]+") (extension "com.apple.sandbox.pty")))',
  `(allow file-write* ${subpath("/private/tmp")} ${subpath("/private/var/folders")})`,
]

/**
 * The last clause that matches wins, but only among those for the same operation. So all use the same two. A hidden
 * file cannot even be examined, which tools such as Vite take to mean that it is not there.
 */
const clause = ({ access, path }: Rule): string =>
  `(${access === "hide" ? "deny" : "allow"} file-read* ${subpath(path)}) (${access === "write" ? "allow" : "deny"} file-write* ${subpath(path)})`

/** A rule goes by path, so the folders on the way to a guarded path must not be moved. */
const pinnedFolders = (rules: ReadonlyArray<Rule>): Array<string> => {
  const writable = rules.filter(({ access }) => access === "write")
  const above = rules.filter(({ access }) => access !== "write").flatMap(({ path }) => ancestors(path).slice(1))
  return [...new Set(above)].filter((folder) => writable.some(({ path }) => isInside(path, folder)))
}

const networkClauses = ({ network, closedPorts, rules, temp }: Policy): Array<string> => {
  if (network === "none") return []
  if (network === "open") return ["(allow network*)", lookUp(networkServices)]
  const socketFolders = [temp, ...rules.filter(({ access }) => access === "write").map(({ path }) => path)]
  return [
    // Java binds to an IPv4 address inside an IPv6 one, which "localhost" does not match.
    '(allow network-bind network-inbound (local ip "*:*"))',
    '(allow network-outbound (remote ip "localhost:*"))',
    ...closedPorts.map((port) => `(deny network-outbound (remote ip "localhost:${port}"))`),
    ...socketFolders.flatMap((folder) => [
      `(allow network-bind (local unix-socket ${subpath(folder)}))`,
      `(allow network-outbound (remote unix-socket ${subpath(folder)}))`,
    ]),
  ]
}

/** Arguments for macOS's `sandbox-exec`. It can mount nothing, so the policy must have been made without mounts. */
export const seatbeltArguments = (policy: Policy): Array<string> => {
  const profile = [
    ...base,
    ...policy.rules.map(clause),
    // Resolving a path examines each folder on the way, and a copy lies inside a hidden one.
    "(allow file-read-metadata (vnode-type DIRECTORY))",
    ...pinnedFolders(policy.rules).map((folder) => `(deny file-write-unlink ${literal(folder)})`),
    ...networkClauses(policy),
  ]
  return ["-p", profile.join("\n"), "/usr/bin/env", `TMPDIR=${policy.temp}`]
}
