import { readdirSync, readFileSync, readlinkSync } from "node:fs"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import { exec } from "../../exec.ts"

/** A process may end at any time, and its entries in /proc with it. */
const orEmpty = <A>(read: () => Array<A>): Array<A> => Either.getOrElse(Either.try(read), () => [])

const LISTENING = "0A"

/** The TCP ports that are listened on in a process's network, on Linux. */
export const listenersNear = (pid: number | "self") =>
  (["tcp", "tcp6"] as const).flatMap((table) =>
    orEmpty(() => readFileSync(`/proc/${pid}/net/${table}`, "latin1").split("\n"))
      .map((line) => line.trim().split(/\s+/))
      .filter((fields) => fields[3] === LISTENING)
      .map(([, local = "", , , , , , , , inode]) => ({
        // An IPv6 socket takes IPv4 too, unless it is bound to ::1.
        host: local.startsWith("00000000000000000000000001000000:") ? "::1" : "127.0.0.1",
        port: Number.parseInt(local.split(":")[1] ?? "", 16),
        socket: `socket:[${inode}]`,
      })),
  )

/** What a process and all that it started have open, as /proc names it. */
export const openFilesUnder = (ancestor: number): Set<string> => {
  const parents = new Map(
    readdirSync("/proc")
      .filter((name) => /^\d+$/.test(name))
      .map((pid) => [
        Number(pid),
        Number(
          orEmpty(() => readFileSync(`/proc/${pid}/stat`, "latin1").split(") "))
            .at(-1)
            ?.split(" ")[1],
        ),
      ]),
  )
  const isUnder = (pid: number | undefined): boolean =>
    Boolean(pid) && (pid === ancestor || isUnder(parents.get(pid ?? 0)))
  const filesOf = (pid: number) =>
    orEmpty(() => readdirSync(`/proc/${pid}/fd`)).flatMap((fd) =>
      orEmpty(() => [readlinkSync(`/proc/${pid}/fd/${fd}`)]),
    )
  return new Set([...parents.keys()].filter(isUnder).flatMap(filesOf))
}

/** The ports that this machine listens on. Nothing is connected to in finding them. */
export const portsInUse: Effect.Effect<ReadonlyArray<number>> =
  process.platform === "darwin"
    ? exec("/usr/sbin/netstat", ["-an", "-p", "tcp"], { cwd: "/" }).pipe(
        Effect.map(({ stdout }) =>
          [...stdout.toString().matchAll(/\.(\d+) +\*\.\* +LISTEN/g)].map(([, port]) => Number(port)),
        ),
        Effect.orElseSucceed(() => []),
      )
    : Effect.sync(() => listenersNear("self").map(({ port }) => port))
