import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Option from "effect/Option"
import { Agent } from "../../agent/Agent.ts"
import { Conversation, makeConversation } from "../../agent/context/Conversation.ts"
import { Instructions } from "../../agent/context/Instructions.ts"
import { systemPromptWith } from "../../agent/context/knowledge.ts"
import { Tools } from "../../agent/tools/Tools.ts"
import { type EventSink, Events } from "../../domain/Event.ts"
import { SetupError } from "../../domain/errors.ts"
import { type UserMessage, withoutNative } from "../../domain/Message.ts"
import { paragraphs } from "../../domain/text.ts"
import { Shell } from "../../host/shell/Shell.ts"
import { type Change, Snapshots } from "../../host/snapshots/Snapshots.ts"
import { User } from "../../host/User.ts"
import type { ModelFailure } from "../../model/Models.ts"
import { memoryStorage } from "../../storage/memory.ts"
import { AgentBuilder, isSwapped } from "../AgentBuilder.ts"
import { findWork } from "../isolate/work.ts"
import type { PlayedRound, RunningTask } from "../RunningTask.ts"
import { inCopy } from "../tests/runInCopy.ts"
import { trackFiles } from "../trackFiles.ts"

export type PlayRound<R> = (running: RunningTask) => Effect.Effect<PlayedRound, ModelFailure, R>

/** One try at a task's first round, by an agent of its own in a copy. Its files outlast the copy as a snapshot. */
export interface Attempt {
  /** From 1. */
  readonly number: number
  readonly running: RunningTask
  readonly exit: Exit.Exit<PlayedRound, ModelFailure>
  readonly end: string
  readonly changes: ReadonlyArray<Change>
  /** Files that it changed and that no snapshot may hold. */
  readonly unsaved: ReadonlyArray<string>
  /** Has the task go on from what this attempt said, heard and found out. It changes no file. */
  readonly adopt: Effect.Effect<void, SetupError>
}

/** Calls show as they happen, each with its attempt. The answer, the tests and the verdict wait for the pick. */
const labelled =
  (sink: EventSink, said: Set<string>, attempt: number): EventSink =>
  (event) => {
    if (["text", "reasoning", "test", "judging"].includes(event.type)) return Effect.void
    if (event.type === "notice" && said.size === said.add(event.message).size) return Effect.void
    if (!("id" in event)) return sink(event)
    const id = `attempt-${attempt}/${event.id}`
    return sink(event.type === "tool_call" ? { ...event, id, attempt } : { ...event, id })
  }

/** Gives a function that branches the conversation. Every branch hears what the user types meanwhile. */
const makeBrancher = Effect.gen(function* () {
  const main = yield* Conversation
  yield* main.deliverNote
  const earlier = [...main.messages()]
  const entries = [...main.copy(), { seen: [...main.seen] }]
  const typed: Array<UserMessage> = []

  return Effect.map(makeConversation(Effect.succeed({ id: main.id, entries })), (own) => {
    let heard = 0
    const takeSteering = () => {
      typed.push(...main.takeSteering())
      const news = typed.slice(heard)
      heard = typed.length
      return news
    }
    const join = Effect.gen(function* () {
      // Signed reasoning holds only after the copy's own system prompt.
      const messages = own.messages().map(withoutNative)
      const wasCompacted = earlier.some(({ text }, index) => messages[index]?.text !== text)
      yield* wasCompacted ? main.rewrite(messages) : Effect.forEach(messages.slice(earlier.length), main.append)
      yield* main.noteSeen([...own.seen])
      for (const { text } of takeSteering()) main.steer(text)
    })
    return { conversation: Conversation.of({ ...own, takeSteering }), join }
  })
})

/** A user can answer one question at a time. */
const askedInTurn = Effect.gen(function* () {
  const user = Option.getOrUndefined(yield* Effect.serviceOption(User))
  const inTurn = (yield* Effect.makeSemaphore(1)).withPermits(1)
  return <A, E, R>(effect: Effect.Effect<A, E, R>): Effect.Effect<A, E, R> =>
    user
      ? Effect.provideService(effect, User, {
          approve: (request) => inTurn(user.approve(request)),
          ask: (question, choices) => inTurn(user.ask(question, choices)),
        })
      : effect
})

/** A swapped service may act on the user's own folder, so it can neither be shared by the copies nor be passed over. */
const refuseSwaps = Effect.gen(function* () {
  const services = yield* Effect.all({ Agent, Tools, Shell, Snapshots })
  const swapped = Object.entries(services).flatMap(([name, service]) => (isSwapped(service) ? name : []))
  if (swapped.length > 0)
    return yield* new SetupError({
      message: `Attempts cannot use a swapped ${swapped.join(" or ")}, as each copy needs its own. Set attempts to 1, or add your tools with customAgentLayer({ tools }).`,
    })
})

/** Gives a function that makes an attempt. `onEnd` hears of it however it ends, even by an interrupt. */
export const makeAttempter = Effect.fnUntraced(function* <R>(task: RunningTask, play: PlayRound<R>) {
  yield* refuseSwaps
  const start = yield* task.files.start
  const { build } = yield* AgentBuilder
  const { brief } = yield* Conversation
  const branch = yield* makeBrancher
  const withUser = yield* askedInTurn
  const sink = yield* Events
  const said = new Set<string>()
  // Swapped instructions, such as an experiment's, are only text, and can serve every copy.
  const instructions = yield* Instructions
  const kept = isSwapped(instructions) ? Context.make(Instructions, instructions) : Context.empty()
  let { atStart } = task

  const inOwnCopy = Effect.fnUntraced(function* (number: number, onEnd: (attempt: Attempt) => Effect.Effect<void>) {
    const readyAt = Date.now() + 1
    const { conversation, join } = yield* branch
    const running: RunningTask = {
      ...task,
      attempt: number,
      atStart,
      rounds: [],
      system: paragraphs(systemPromptWith(yield* Instructions, task.knowledge), brief),
      // Its checkpoints are not the user's to rewind to.
      files: yield* Effect.provide(trackFiles(task.task.text, start), memoryStorage),
    }
    const exit = yield* play(running).pipe(
      Effect.provideService(Conversation, conversation),
      Effect.provideService(Events, labelled(sink, said, number)),
      Effect.interruptible,
      Effect.exit,
    )
    atStart ??= running.atStart

    yield* (yield* Shell).stopAll
    const work = yield* findWork({ start, readyAt })
    // The round's snapshot is from before the tests, and so has none of the files that they leave.
    const end = Exit.isSuccess(exit) ? exit.value.round.snapshot : work.end
    const changes = yield* (yield* Snapshots).changes(start, end)
    const adopt = Effect.map(join, () => {
      const { inText, steeredAt, objections } = running
      Object.assign(task, { task: running.task, atStart, inText, steeredAt, objections, assisted: true })
    })
    yield* onEnd({ number, running, exit, end, changes, unsaved: work.unsaved, adopt })
  }, Effect.uninterruptible)

  // What is wrong with the project's skills or instructions has been said once already.
  const agent = Effect.map(
    Effect.provideService(build, Events, () => Effect.void),
    (built) => Context.merge(built, kept),
  )
  return (...given: Parameters<typeof inOwnCopy>) =>
    inCopy(start, withUser(Effect.scoped(Effect.flatMap(agent, (own) => Effect.provide(inOwnCopy(...given), own)))))
})
