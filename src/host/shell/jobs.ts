import { appendFileSync, readFileSync, writeFileSync } from "node:fs"
import { type AddressInfo, createServer, type Socket } from "node:net"
import { join } from "node:path"
import * as Deferred from "effect/Deferred"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import * as Fiber from "effect/Fiber"
import * as FiberSet from "effect/FiberSet"
import * as Schedule from "effect/Schedule"
import { SetupError } from "../../domain/errors.ts"
import { clipMiddle } from "../../domain/text.ts"
import { onDisk } from "../disk.ts"
import { Scratch } from "../Scratch.ts"
import { Secrets } from "../Secrets.ts"
import { listenersNear, openFilesUnder } from "../sandbox/network/ports.ts"
import { splice } from "../sandbox/network/relay.ts"
import { WriteLog } from "../WriteLog.ts"
import type { LaunchedShell, Launcher } from "./launch.ts"

/** A dev server or a watcher. It outlasts the task that started it, and ends with the conversation. */
export interface Job {
  readonly id: number
  readonly command: string
  /** The file that has its output. */
  readonly log: string
  readonly state: "running" | "stopped" | { readonly exitCode: number }
  /** Where the user's browser reaches it. */
  readonly urls: ReadonlyArray<string>
}

export interface Jobs {
  /** Waits a moment for the job to listen or to fail. */
  readonly start: (command: string, mode: "agent" | "approved") => Effect.Effect<Job, SetupError>
  readonly list: () => ReadonlyArray<Job>
  /** The end of a job's output, with secrets masked. */
  readonly output: (id: number) => Effect.Effect<string, SetupError>
  readonly stop: (id: number) => Effect.Effect<Job, SetupError>
}

const START_SECONDS = 3
const POLL_MS = 200
const LOG_BYTES = 5_000_000
const SHOWN_LINES = 40
const SHOWN_CHARACTERS = 8000

export const describeJob = ({ id, state, urls, command }: Job): string =>
  `Job ${id} (${state === "running" ? [state, ...urls].join(", ") : state === "stopped" ? state : `exit code ${state.exitCode}`}): ${command}`

/** A full log starts again, so that a job can run for days. On a full disk the job goes on without one. */
const logTo = (path: string) => {
  let size = 0
  return (chunk: Buffer) => {
    size = size > LOG_BYTES ? 0 : size
    Either.try(() => (size === 0 ? writeFileSync : appendFileSync)(path, chunk))
    size += chunk.length
  }
}

/** Listens on this machine's loopback, at the same port if that is free, and gives the port. */
const serve = (port: number, onClient: (client: Socket) => void) =>
  Effect.acquireRelease(
    Effect.async<ReturnType<typeof createServer>>((resume) => {
      const server = createServer({ allowHalfOpen: true, noDelay: true }, (client) =>
        onClient(client.on("error", () => {})),
      )
      server.once("error", () => server.listen(0, "127.0.0.1")).on("listening", () => resume(Effect.succeed(server)))
      server.listen(port, "127.0.0.1")
    }),
    (server) => Effect.sync(() => server.close()),
  ).pipe(Effect.map((server) => (server.address() as AddressInfo).port))

export const makeJobs = Effect.fnUntraced(function* ({ launch, network, outdateBuildIfChanged }: Launcher) {
  const scratch = yield* Scratch
  const { screen } = yield* Secrets
  const writeLog = yield* WriteLog
  const scope = yield* Effect.scope
  const jobs: Array<{ job: { -readonly [Key in keyof Job]: Job[Key] }; fiber: Fiber.Fiber<unknown> }> = []

  /** Watches for the ports that a job listens on, and makes each reachable from the user's machine. */
  const publishPorts = Effect.fnUntraced(function* (shell: LaunchedShell, onUrl: (url: string) => Effect.Effect<void>) {
    const fork = yield* FiberSet.makeRuntime()
    const [seen, published] = [new Set<string>(), new Set<number>()]
    const look = Effect.gen(function* () {
      const fresh = listenersNear(shell.pid).filter(({ socket }) => !seen.has(socket))
      const own = fresh.length > 0 ? openFilesUnder(shell.pid) : new Set()
      for (const { host, port, socket } of fresh) {
        seen.add(socket)
        if (!own.has(socket) || published.has(port)) continue
        published.add(port)
        const forward = (client: Socket) =>
          fork(
            Effect.match(network.connect(host, port), {
              onSuccess: (server) => splice(client, server),
              onFailure: () => client.destroy(),
            }),
          )
        yield* onUrl(`http://localhost:${shell.hasOwnNetwork ? yield* serve(port, forward) : port}`)
      }
      yield* shell.guard
    })
    return yield* Effect.zipRight(Effect.schedule(look, Schedule.spaced(POLL_MS)), Effect.never)
  })

  const start: Jobs["start"] = Effect.fnUntraced(function* (command, mode) {
    const id = jobs.length + 1
    const log = join(scratch.folder("output"), `job-${id}.log`)
    yield* onDisk("Could not start the job", () => writeFileSync(log, "", { mode: 0o600 }))
    const job: (typeof jobs)[number]["job"] = { id, command, log, state: "running", urls: [] }
    const settled = yield* Deferred.make<void>()
    const settle = Effect.asVoid(Deferred.succeed(settled, undefined))
    yield* outdateBuildIfChanged
    const shell = yield* launch(mode)
    if (shell.hasOwnNetwork) yield* network.ready
    const onUrl = (url: string) =>
      Effect.suspend(() => {
        job.urls = [...job.urls, url]
        return settle
      })
    const finish = Effect.suspend(() => {
      if (job.state === "running") job.state = "stopped"
      return Effect.all([shell.stop, shell.guard, settle])
    })
    // It waits for what it put in the background, so a closing `&` changes nothing.
    const fiber = yield* shell.run(`${command}\n__code=$?; wait; exit $__code`, logTo(log)).pipe(
      Effect.raceFirst(Effect.scoped(publishPorts(shell, onUrl))),
      Effect.map((exitCode) => Object.assign(job, { state: { exitCode } })),
      Effect.interruptible,
      Effect.ensuring(finish),
      (running) => writeLog.running(running, { kind: "job", command }),
      Effect.forkIn(scope),
    )
    jobs.push({ job, fiber })
    yield* Effect.interruptible(Effect.timeoutOption(Deferred.await(settled), START_SECONDS * 1000))
    return job
  }, Effect.uninterruptible)

  const find = (id: number) =>
    Effect.suspend(() =>
      Effect.mapError(Effect.fromNullable(jobs[id - 1]), () => new SetupError({ message: `There is no job ${id}.` })),
    )

  const service: Jobs = {
    start,
    list: () => jobs.map(({ job }) => job),
    output: (id) =>
      find(id).pipe(
        Effect.flatMap(({ job }) => onDisk("Could not read the job's output", () => readFileSync(job.log, "utf8"))),
        Effect.flatMap((text) => screen(text.trimEnd().split("\n").slice(-SHOWN_LINES).join("\n"))),
        Effect.map((text) => clipMiddle(text, SHOWN_CHARACTERS)),
      ),
    stop: (id) => Effect.flatMap(find(id), ({ job, fiber }) => Effect.as(Fiber.interrupt(fiber), job)),
  }
  return service
})
