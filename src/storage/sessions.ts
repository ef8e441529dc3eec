import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import * as Scope from "effect/Scope"
import { notice } from "../domain/Event.ts"
import { SetupError } from "../domain/errors.ts"
import { newId, timestamp } from "../domain/id.ts"
import { Message, startsTask } from "../domain/Message.ts"
import { provideDefaults } from "../domain/services.ts"
import { oneLine } from "../domain/text.ts"
import { Secrets } from "../host/Secrets.ts"
import { index, journal } from "./records.ts"
import { Storage } from "./Storage.ts"

/** One line of a saved conversation. */
const Entry = Schema.Struct({
  /** Takes the place of every message before it. */
  history: Schema.optional(Schema.Array(Message)),
  message: Schema.optional(Message),
  /** How the project stood when the conversation began. */
  brief: Schema.optional(Schema.String),
  /** What the agent is still to be told. An empty one says that it has been. */
  note: Schema.optional(Schema.String),
  /** A task begins here. This is its id among the checkpoints. */
  task: Schema.optional(Schema.String),
  /** A hash of the system prompt and tools from here on. */
  prefix: Schema.optional(Schema.Number),
  /** Files that the model has now seen: each one's path from the root, and a hash of its content. */
  seen: Schema.optional(Schema.Array(Schema.Tuple(Schema.String, Schema.String))),
})
export type Entry = typeof Entry.Type

/** A conversation that is open for writing. */
export interface Session {
  readonly id: string
  /** Enough of what was saved to rebuild the conversation. */
  readonly entries: ReadonlyArray<Entry>
  /** Missing where nothing is saved. */
  readonly record?: (entry: Entry) => Effect.Effect<void, SetupError>
}

export interface SessionSummary {
  readonly id: string
  /** When it was last used. */
  readonly time: string
  /** The start of its first task. */
  readonly title: string
  readonly name: string | undefined
}

export const sessionIndex = index(
  "sessions.jsonl",
  Schema.Struct({
    id: Schema.String,
    time: Schema.String,
    title: Schema.optional(Schema.String),
    name: Schema.optional(Schema.String),
  }),
)

/** Each `history` entry opens a new part, so that resuming reads the last part alone, however long the whole is. */
const part = (id: string, number: number) => journal(`sessions/${id}/${number}.jsonl`, Entry)

const claim = (id: string) => Effect.flatMap(Storage, (storage) => storage.tryLock(`sessions/${id}`))

export const noteSession = (id: string, facts: { readonly title?: string; readonly name?: string | undefined }) =>
  Effect.flatMap(timestamp, (time) => sessionIndex.append({ id, time, ...facts }))

/** The saved conversations, the last used first. A name belongs to the last one that was given it. */
export const listSessions = Effect.map(sessionIndex.read, (lines): Array<SessionSummary> => {
  const sessions = new Map<string, SessionSummary>()
  const named = new Map(lines.map(({ id, name }) => [name, id]))
  for (const { id, time, title, name } of lines) {
    const known = sessions.get(id)
    sessions.delete(id)
    sessions.set(id, {
      id,
      time,
      title: known?.title || title || "",
      name: name !== undefined && named.get(name) === id ? name : known?.name,
    })
  }
  return [...sessions.values()].reverse()
})

/** The conversation with this id or name. With neither, the last used. */
export const findSession = Effect.fn("findSession")(function* (wanted?: string) {
  const [latest] = (yield* sessionIndex.scan).latest
  if (!latest) return yield* new SetupError({ message: "This project has no saved conversation yet. Start a new one." })
  // Its last line is enough to go on with, so `--continue` does not read the rest.
  if (wanted === undefined) return { ...latest, title: latest.title ?? "", name: latest.name } satisfies SessionSummary
  const sessions = yield* listSessions
  const found = sessions.find(({ id, name }) => wanted === id || wanted === name)
  if (found) return found
  const recent = sessions.slice(0, 5).map(({ id, name, title }) => `\n  ${name ?? id}  ${title}`)
  return yield* new SetupError({
    message: `This project has no saved conversation "${wanted}". The latest are:${recent.join("")}`,
  })
})

const readLastPart = Effect.fnUntraced(function* (id: string) {
  const files = yield* (yield* Storage).list(`sessions/${id}`)
  for (let number = files.filter((name) => name.endsWith(".jsonl")).length - 1; number >= 0; number--) {
    const entries = yield* part(id, number).read
    // A part whose opening line was torn never took effect.
    if (number === 0 || entries.some(({ history }) => history)) return { number, entries }
  }
  return yield* new SetupError({ message: `The files of the conversation ${id} are gone. Start a new one.` })
})

/** Every entry, those from before a compaction too. */
export const readWholeSession = Effect.fnUntraced(function* (id: string) {
  const files = yield* (yield* Storage).list(`sessions/${id}`)
  return (yield* Effect.forEach(files, (_, number) => part(id, number).read)).flat()
})

const makeWriter = Effect.fnUntraced(function* (id: string, number: number, claimed: boolean) {
  const defaults = Context.pick(Storage, Secrets)(yield* Effect.context<Storage | Secrets>())
  const scope = yield* Effect.scope
  const record = Effect.fnUntraced(function* (entry: Entry) {
    // A conversation in which nothing is said leaves nothing on disk.
    claimed ||= yield* claim(id)
    const target = entry.history ? number + 1 : number
    yield* part(id, target).append(entry)
    number = target
    if (entry.message?.role === "user" && startsTask(entry.message))
      yield* noteSession(id, { title: oneLine((entry.message.typed ?? entry.message.text).slice(0, 400), 80) })
  })
  return (entry: Entry) => record(entry).pipe(Scope.extend(scope), provideDefaults(defaults))
})

export const newSession = Effect.gen(function* () {
  const id = yield* newId
  return { id, entries: [], record: yield* makeWriter(id, 0, false) } satisfies Session
})

/** A conversation has one writer, so one that is open elsewhere is carried on as a copy. */
export const resumeSession = Effect.fn("resumeSession")(function* ({ id, title }: SessionSummary) {
  const isFree = yield* claim(id)
  const { number, entries } = yield* readLastPart(id)
  if (isFree) return { id, entries, record: yield* makeWriter(id, number, true) } satisfies Session

  const copy = yield* newId
  yield* claim(copy)
  yield* Effect.forEach(entries, part(copy, 0).append, { discard: true })
  yield* noteSession(copy, { title })
  yield* notice(`The conversation ${id} is open in another process, so this is a copy of it: ${copy}.`)
  return { id: copy, entries, record: yield* makeWriter(copy, 0, true) } satisfies Session
})
