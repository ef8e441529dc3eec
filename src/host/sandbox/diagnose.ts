import { existsSync } from "node:fs"
import { isInside } from "../paths.ts"

/** Error codes count only as whole words in capitals: `ModuleNotFoundError` holds the letters of `ENOTFOUND`. */
const saying = (codes: string, phrases: RegExp) => {
  const code = new RegExp(`\\b(?:${codes})\\b`)
  return (line: string) => code.test(line) || phrases.test(line)
}

/** How the resolvers of C, Node, Python, Go, Java and Rust word a failed look-up, as do a quiet pip and our own proxy. */
const failedLookUp = saying(
  "ENOTFOUND|EAI_AGAIN|UnknownHostException",
  /(?:could not|couldn't|failed to) (?:resolve host|resolve '|lookup address)|Temporary failure in name resolution|Name or service not known|: no such host|Unknown host [\w-]+\.\w|dial tcp: lookup|\(from versions: none\)|Refused by loop's sandbox|tunnel.* 403/i,
)
const unreachable = saying("ENETUNREACH", /Network is unreachable|failed to connect to (?!127\.|0\.)[\d.]+ port/i)
const refusedConnection = saying(
  "ECONNREFUSED|connect EPERM",
  /\bconnection\b.*\brefused|(?:could not|couldn't|failed to) connect/i,
)
const deniedWrite =
  process.platform === "darwin"
    ? saying("EPERM", /Operation not permitted/i)
    : saying("EROFS", /Read-only file system/i)

const hostInLine =
  /(?:ENOTFOUND|EAI_AGAIN|host:?|host=|lookup|Exception:|resolve|https?:\/\/) ?'?([a-z][\w-]*(?:\.[\w-]+)+)/gi
const portInLine = /(?:(?:localhost|127\.0\.0\.1|::1\]?|0\.0\.0\.0)(?::|', )|\bport[ =:]+)(\d{2,5})\b/gi
/** An IPv4 address that is not this machine's own, with its port where the line gives one. */
const addressInLine = /(?<![\w.])(?!127\.|0\.)(\d{1,3}(?:\.\d{1,3}){3}(?:(?::|"?,? port )\d{2,5})?)(?!\.?\w)/g

/** A test's own words, or its source in a stack trace. It may name any error without having met it. */
const assertion = /\bassert|\bexpect(?:ed\b|\()/i

/** Long lines are cut, as minified code in a stack trace says nothing of the sandbox. */
const linesWith = (matches: (line: string) => boolean, output: string) =>
  output
    .split("\n")
    .map((line) => line.slice(0, 2000))
    .filter((line) => matches(line) && !assertion.test(line))
const found = (pattern: RegExp, lines: ReadonlyArray<string>): Array<string> => [
  ...new Set(lines.flatMap((line) => [...line.matchAll(pattern)].flatMap(([, match]) => match ?? []))),
]

/** The ports of this machine that a command says it could not connect to. */
export const refusedPorts = (output: string): Array<number> =>
  found(
    portInLine,
    linesWith(refusedConnection, output).filter((line) => line.search(addressInLine) < 0),
  ).map(Number)

export interface Failure {
  readonly output: string
  /** The hosts that the sandbox is known to have refused. */
  readonly refusedHosts: ReadonlyArray<string>
  /** Whether `loop` answered every look-up, so that no other host was refused. */
  readonly sawLookUps: boolean
  /** A failed test ends the task if the sandbox is blamed, so that takes evidence in its output. */
  readonly isTest: boolean
  /** The ports that it failed to connect to, and that are in use outside the sandbox. */
  readonly closedPorts: ReadonlyArray<number>
  readonly isNetworkOpen: boolean
  /** What no checkpoint holds, and so is read-only. */
  readonly unkept: ReadonlyArray<string>
}

const hostProblem = ({ output, refusedHosts, sawLookUps, isTest }: Failure) => {
  if (sawLookUps && refusedHosts.length === 0) return undefined
  const lines = linesWith(failedLookUp, output)
  const named = found(hostInLine, lines)
  const hosts = refusedHosts.length > 0 ? refusedHosts : named.filter((host) => !host.endsWith(".invalid"))
  // A look-up that a tool survives, as for telemetry, is not why a test failed.
  const isCause = lines.length > 0 || refusedHosts.some((host) => !isTest || output.includes(host))
  if (!isCause || (hosts.length === 0 && named.length > 0)) return undefined
  return hosts.length > 0
    ? `The sandbox refused the host ${hosts.slice(0, 5).join(", ")}. To allow it, add it to sandbox.hosts.`
    : "The sandbox refused a host. To allow it, add it to sandbox.hosts."
}

/** An address is never looked up, so it is known only from the failure to connect. */
const addressProblem = ({ output }: Failure) => {
  const lines = linesWith(unreachable, output)
  if (lines.length === 0) return undefined
  const address = found(addressInLine, lines)[0]?.replace(/"?,? port /, ":") ?? "an address"
  return `The sandbox cannot reach ${address}. To allow it, add it to sandbox.hosts.`
}

const portProblem = ({ closedPorts }: Failure) =>
  closedPorts.length > 0
    ? `The sandbox cannot reach port ${closedPorts.join(", ")} of this machine. To open it, add it to sandbox.ports.`
    : undefined

const socketProblem = ({ output }: Failure) => {
  const socket = found(
    /((?:\/var)?\/(?:run|tmp)\/[\w./-]*(?:\.sock|\.s\.PGSQL\.\d+))/g,
    linesWith((line) => /connect|dial/i.test(line), output),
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
export const diagnose = (failure: Failure): string | undefined => {
  const network = failure.isNetworkOpen ? [] : [portProblem, addressProblem, hostProblem]
  const problems = [...network, socketProblem, writeProblem].flatMap((find) => find(failure) ?? [])
  return problems.length > 0 ? problems.join(" ") : undefined
}
