import { existsSync } from "node:fs"
import { isInside } from "../paths.ts"

/** How the resolvers of C, Node, Python, Go, Java and Rust word a failed look-up, and how our own proxy refuses. */
const failedLookUp =
  /ENOTFOUND|EAI_AGAIN|(?:could not|couldn't|failed to) (?:resolve host|resolve '|lookup address)|name resolution|Name or service not known|no such host|UnknownHost|Unknown host|dial tcp: lookup|Network is unreachable|ENETUNREACH|Refused by loop's sandbox|tunnel.* 403/i
const hostInLine =
  /(?:ENOTFOUND|EAI_AGAIN|host:?|host=|lookup|Exception:|resolve|https?:\/\/) ?'?([a-z][\w-]*(?:\.[\w-]+)+)/gi
const refusedConnection = /refused|(?:could not|couldn't|failed to) connect|connect EPERM/i
const portInLine = /(?:(?:localhost|127\.0\.0\.1|::1\]?|0\.0\.0\.0)(?::|', )|\bport[ =:]+)(\d{2,5})\b/gi
const deniedWrite = process.platform === "darwin" ? /Operation not permitted|EPERM/ : /Read-only file system|EROFS/i

/** Long lines are cut, as minified code in a stack trace says nothing of the sandbox. */
const linesWith = (pattern: RegExp, output: string) =>
  output
    .split("\n")
    .map((line) => line.slice(0, 2000))
    .filter((line) => pattern.test(line))
const found = (pattern: RegExp, lines: ReadonlyArray<string>): Array<string> => [
  ...new Set(lines.flatMap((line) => [...line.matchAll(pattern)].flatMap(([, match]) => match ?? []))),
]

/** The ports of this machine that a command says it could not connect to. */
export const refusedPorts = (output: string): Array<number> =>
  found(portInLine, linesWith(refusedConnection, output)).map(Number)

export interface Failure {
  readonly output: string
  /** The hosts that the sandbox is known to have refused. */
  readonly refusedHosts: ReadonlyArray<string>
  /** The ports that it failed to connect to, and that are in use outside the sandbox. */
  readonly closedPorts: ReadonlyArray<number>
  readonly isNetworkOpen: boolean
  /** What no checkpoint holds, and so is read-only. */
  readonly unkept: ReadonlyArray<string>
}

const hostProblem = ({ output, refusedHosts }: Failure) => {
  const lines = linesWith(failedLookUp, output)
  const named = found(hostInLine, lines)
  const hosts = refusedHosts.length > 0 ? refusedHosts : named.filter((host) => !host.endsWith(".invalid"))
  // A look-up that a tool survives, as for telemetry, is not why it failed.
  const isCause = lines.length > 0 || refusedHosts.some((host) => output.includes(host))
  if (!isCause || (hosts.length === 0 && named.length > 0)) return undefined
  return hosts.length > 0
    ? `The sandbox refused the host ${hosts.slice(0, 5).join(", ")}. To allow it, add it to sandbox.hosts.`
    : "The sandbox refused a host. To allow it, add it to sandbox.hosts."
}

const portProblem = ({ closedPorts }: Failure) =>
  closedPorts.length > 0
    ? `The sandbox cannot reach port ${closedPorts.join(", ")} of this machine. To open it, add it to sandbox.ports.`
    : undefined

const socketProblem = ({ output }: Failure) => {
  const socket = found(
    /((?:\/var)?\/(?:run|tmp)\/[\w./-]*(?:\.sock|\.s\.PGSQL\.\d+))/g,
    linesWith(/connect|dial/i, output),
  ).find(existsSync)
  return socket && `The sandbox hides the socket ${socket}. To share it, add it to sandbox.writable.`
}

const writeProblem = ({ output, unkept }: Failure) => {
  const lines = linesWith(deniedWrite, output)
  if (lines.length === 0) return undefined
  const large = unkept.find((path) => lines.some((line) => line.includes(path.slice(path.lastIndexOf("/") + 1))))
  if (large)
    return `No checkpoint holds ${large}, so the sandbox keeps it read-only. To allow writes, add it to sandbox.writable.`
  const guarded = found(/(\.git\/(?:config|hooks)|\.loop\b|\.husky)/g, lines)[0]
  if (guarded) return `The sandbox keeps ${guarded} read-only, as it can run code later. Change it outside the sandbox.`
  const path = found(/(?<![\w.:/])(\/[^\s'"`’:,)]+)/g, lines).findLast((each) => !isInside("/bin", each))
  return `The sandbox keeps ${path ?? "what lies outside the project"} read-only. To allow writes, add its folder to sandbox.writable.`
}

/** From a sandboxed command that failed to the cause and the fix, if the sandbox is why. */
export const diagnose = (failure: Failure): string | undefined =>
  (failure.isNetworkOpen ? undefined : (portProblem(failure) ?? hostProblem(failure))) ??
  socketProblem(failure) ??
  writeProblem(failure)
