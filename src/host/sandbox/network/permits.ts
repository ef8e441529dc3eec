import * as Effect from "effect/Effect"
import * as FiberSet from "effect/FiberSet"
import type { Variables } from "../../../domain/Environment.ts"
import type { ApprovalRequest } from "../../../domain/public.ts"
import type { SettingsValue } from "../../../domain/Settings.ts"

/** What a command may reach beyond the settings' hosts and ports. */
export interface NetworkAccess {
  /** Hosts, and ports as `localhost:PORT`, that the user has always allowed. */
  readonly saved: ReadonlyArray<string>
  /** Missing where there is nobody to ask. A refusal may come with the user's words. */
  readonly ask?: (request: ApprovalRequest) => Effect.Effect<{ readonly allowed: boolean; readonly words?: string }>
}

/** What went on between one command and the network. */
export interface Traffic {
  readonly refused: Set<string>
  /** What the user said in refusing. */
  readonly words: Array<string>
  questions: number
  isUsed: boolean
}

export const newTraffic = (): Traffic => ({ refused: new Set(), words: [], questions: 0, isUsed: false })

const WEB_PORTS = [80, 443]

const covers = (pattern: string, host: string) =>
  pattern === host || (pattern.startsWith("*") && host.endsWith(pattern.slice(1)))

/** Decides which hosts and ports the commands of one workspace may reach. */
export const makePermits = (settings: SettingsValue["sandbox"], env: Variables) => {
  let saved: ReadonlyArray<string> = []
  let running: { traffic: Traffic; ask?: (host: string) => Promise<boolean> } | undefined
  const refusedToTests = new Set<string>()
  const patterns = () => [...settings.hosts, ...saved].map((each) => each.toLowerCase().split(":"))

  /** A host's ports are the web's, and those that the user's own variables give for it, as for a registry. */
  const usualPorts = (host: string): Array<number> => {
    const addresses = Object.values(env).flatMap((value = "") => value.match(/\bhttps?:\/\/[^\s,|]+/g) ?? [])
    const own = addresses.filter((address) => URL.canParse(address)).map((address) => new URL(address))
    return [
      ...WEB_PORTS,
      ...own.filter(({ hostname, port }) => hostname === host && port).map(({ port }) => Number(port)),
    ]
  }

  return {
    hosts: () => patterns().flatMap(([name = ""]) => (name === "localhost" ? [] : name)),
    ports: () => [
      ...settings.ports,
      ...patterns().flatMap(([name, port]) => (name === "localhost" && port ? Number(port) : [])),
    ],

    /** The ports of a host that may be reached now, after asking if need be. None means that it is refused. */
    portsOf: async (host: string): Promise<ReadonlyArray<number>> => {
      const command = running
      const listed = patterns().filter(([name = ""]) => covers(name, host))
      const ports = listed.flatMap(([, port]) => (port ? Number(port) : usualPorts(host)))
      // Names that no public host has are looked up by tests that expect to fail.
      const isReal = host.includes(".") && !host.endsWith(".invalid")
      if (ports.length === 0 && isReal && (await command?.ask?.(host))) ports.push(...usualPorts(host))
      if (command && ports.length > 0) command.traffic.isUsed = true
      else if (isReal) command?.traffic.refused.add(host)
      return [...new Set(ports)]
    },

    /** Registers the running command until the scope ends. The user's answer about a host holds for that command. */
    during: Effect.fnUntraced(function* (access: NetworkAccess | undefined, traffic: Traffic, isTest: boolean) {
      saved = access?.saved ?? saved
      const answers = new Map<string, Promise<boolean>>()
      const question = access?.ask
      const run = question && (yield* FiberSet.makeRuntimePromise())
      const askOnce = async (host: string) => {
        if (!question || !run || (isTest && refusedToTests.has(host))) return false
        const reason = `${isTest ? "The tests want" : "A command wants"} to reach this host.`
        traffic.questions++
        // The question is interrupted if the command ends first.
        const answer = await run(question({ action: "connect", subject: host, reason })).catch(() => undefined)
        traffic.questions--
        if (answer?.words) traffic.words.push(answer.words)
        if (isTest && answer?.allowed === false) refusedToTests.add(host)
        return answer?.allowed ?? false
      }
      const ask = (host: string) => {
        const answer = answers.get(host) ?? askOnce(host)
        answers.set(host, answer)
        return answer
      }
      running = { traffic, ask }
      yield* Effect.addFinalizer(() =>
        Effect.sync(() => {
          running = undefined
        }),
      )
    }),

    notePortUse: () => {
      if (running) running.traffic.isUsed = true
    },
  }
}

export type Permits = ReturnType<typeof makePermits>
