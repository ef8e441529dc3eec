import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Hash from "effect/Hash"
import * as Layer from "effect/Layer"
import * as Scope from "effect/Scope"
import type { SetupError } from "../../domain/errors.ts"
import { newId } from "../../domain/id.ts"
import { type Message, type UserMessage, withoutNative } from "../../domain/Message.ts"
import { paragraphs } from "../../domain/text.ts"
import { type Entry, findSession, newSession, resumeSession, type Session } from "../../storage/sessions.ts"
import { type Gauge, makeGauge } from "./size.ts"

export interface ConversationService {
  /** It changes with `switchTo`. */
  readonly id: string
  readonly isSaved: boolean
  /** What the next request holds. After a compaction it starts with a digest of the older turns. */
  readonly messages: () => ReadonlyArray<Message>
  readonly append: (message: Message) => Effect.Effect<void, SetupError>
  /** Marks where a task begins, for `/rewind`. */
  readonly markTask: (id: string) => Effect.Effect<void, SetupError>
  /** Puts a shorter history in place. What was saved before stays on disk. */
  readonly rewrite: (messages: ReadonlyArray<Message>) => Effect.Effect<void, SetupError>
  /** Declares the system prompt and tools that the next requests start with. */
  readonly usePrefix: (prefix: string) => Effect.Effect<void, SetupError>
  /** A hash of what the model last saw of each file, by its path from the root. It outlasts a compaction. */
  readonly seen: ReadonlyMap<string, string>
  readonly noteSeen: (files: NonNullable<Entry["seen"]>) => Effect.Effect<void, SetupError>
  /** How the project stood at the first task. It is kept, so that later requests start alike and are cached. */
  readonly brief: string | undefined
  readonly setBrief: (brief: string) => Effect.Effect<void, SetupError>
  /** Leaves the agent a note, such as a verdict. It waits for the next turn, as a later task may be under way. */
  readonly leaveNote: (text: string) => Effect.Effect<void, SetupError>
  /** Makes a message of the note that is waiting, if there is one. */
  readonly deliverNote: Effect.Effect<void, SetupError>
  /** Queues what the user types during a task. The agent takes it up at its next turn. */
  readonly steer: (text: string) => void
  /** Empties that queue. Once a task has ended, this gives what came too late for it. */
  readonly takeSteering: () => ReadonlyArray<UserMessage>
  /** Carries on in another session, and lets go of this one. If the other fails to open, nothing changes. */
  readonly switchTo: <E, R>(open: Effect.Effect<Session, E, R>) => Effect.Effect<void, E, Exclude<R, Scope.Scope>>
  /** What another session needs to start from where this one is. */
  readonly copy: () => ReadonlyArray<Entry>
  readonly gauge: Gauge
}

/** A session that keeps nothing. */
export const unsavedSession = (entries: ReadonlyArray<Entry> = []): Effect.Effect<Session> =>
  Effect.map(newId, (id) => ({ id, entries }))

const make = Effect.gen(function* () {
  let session: Omit<Session, "entries"> = { id: "" }
  let held: Scope.CloseableScope | undefined
  let messages: Array<Message> = []
  let prefix: number | undefined
  let brief: string | undefined
  let note: string | undefined
  const seen = new Map<string, string>()
  const steering: Array<UserMessage> = []

  /** The one way that a conversation changes, live and when it is read back. */
  const apply = (entry: Entry) => {
    // Signed reasoning is valid only after the very prefix and history that it was made with.
    if (entry.history || entry.prefix !== undefined) messages = (entry.history ?? messages).map(withoutNative)
    if (entry.message) messages.push(entry.message)
    for (const [path, hash] of entry.seen ?? []) seen.set(path, hash)
    prefix = entry.prefix ?? prefix
    brief = entry.brief ?? brief
    note = entry.note ?? note
  }
  const commit = (entry: Entry) =>
    Effect.suspend(() => session.record?.(entry) ?? Effect.void).pipe(
      Effect.map(() => apply(entry)),
      Effect.uninterruptible,
    )

  const release = Effect.suspend(() => (held ? Scope.close(held, Exit.void) : Effect.void))
  yield* Effect.addFinalizer(() => release)
  const switchTo: ConversationService["switchTo"] = (open) =>
    Effect.gen(function* () {
      const scope = yield* Scope.make()
      const { entries, ...next } = yield* Effect.onError(Scope.extend(open, scope), () => Scope.close(scope, Exit.void))
      yield* release
      held = scope
      session = next
      messages = []
      prefix = brief = note = undefined
      seen.clear()
      entries.forEach(apply)
    }).pipe(Effect.uninterruptible)

  const conversation: ConversationService = {
    get id() {
      return session.id
    },
    get isSaved() {
      return session.record !== undefined
    },
    messages: () => messages,
    append: (message) => commit({ message }),
    markTask: (task) => commit({ task }),
    rewrite: (history) => Effect.suspend(() => commit({ history, prefix, brief, note, seen: [...seen] })),
    usePrefix: (text) =>
      Effect.suspend(() => (Hash.string(text) === prefix ? Effect.void : commit({ prefix: Hash.string(text) }))),
    seen,
    noteSeen: (files) => {
      const news = files.filter(([path, hash]) => seen.get(path) !== hash)
      return news.length > 0 ? commit({ seen: news }) : Effect.void
    },
    get brief() {
      return brief
    },
    setBrief: (text) => commit({ brief: text }),
    leaveNote: (text) => Effect.suspend(() => commit({ note: paragraphs(note, text) })),
    deliverNote: Effect.suspend(() =>
      note ? commit({ message: { role: "user", text: note, synthetic: true }, note: "" }) : Effect.void,
    ),
    steer: (text) => steering.push({ role: "user", text, steering: true }),
    takeSteering: () => steering.splice(0),
    switchTo,
    copy: () => [{ prefix, brief, note }, ...messages.map((message) => ({ message }))],
    gauge: makeGauge(),
  }
  return conversation
})

export const makeConversation = <E, R>(first: Effect.Effect<Session, E, R>) =>
  Effect.tap(make, (conversation) => conversation.switchTo(first))

/** The flags that carry on a saved conversation. */
export interface ResumeOptions {
  readonly continue?: boolean | undefined
  /** An id, or a name from `/session save`. */
  readonly resume?: string | undefined
}

/** What the agent's model has been told and has said. It lasts from one task to the next, and from model to model. */
export class Conversation extends Context.Tag("loop/Conversation")<Conversation, ConversationService>() {
  static readonly inMemory = Layer.scoped(Conversation, makeConversation(unsavedSession()))
  /** Saved message by message. It is a new one, unless the options name one to carry on. */
  static readonly saved = (options: ResumeOptions = {}) =>
    Layer.scoped(
      Conversation,
      makeConversation(
        options.continue || options.resume !== undefined
          ? Effect.flatMap(findSession(options.resume), resumeSession)
          : newSession,
      ),
    )
}
