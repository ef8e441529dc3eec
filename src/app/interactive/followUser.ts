import * as Effect from "effect/Effect"
import * as Fiber from "effect/Fiber"
import * as Queue from "effect/Queue"
import { Conversation } from "../../agent/context/Conversation.ts"
import { Events } from "../../domain/Event.ts"
import { commandOf } from "./commands/index.ts"
import type { Input } from "./FrontEnd.ts"
import { handleRequest } from "./handleLine.ts"
import { Interaction } from "./Interaction.ts"
import { parseLine, type Request } from "./parseLine.ts"
import type { InteractionServices } from "./SlashCommand.ts"

interface Waiting {
  readonly text: string
  /** It was meant to steer, and has been shown already. */
  readonly isShown?: boolean
}

/** A user, who may type at any time. One thing runs in front; lines that come meanwhile steer it, or wait. */
export const followUser = Effect.fnUntraced(function* (
  inputs: Queue.Dequeue<Input>,
  opening: Effect.Effect<unknown, never, InteractionServices>,
) {
  const { show, state, verdicts, hasPending, offers } = yield* Interaction
  const conversation = yield* Conversation
  const mailbox = yield* Queue.unbounded<Input | { readonly type: "done" }>()
  yield* Effect.forkScoped(Effect.forever(Effect.flatMap(Queue.take(inputs), (input) => mailbox.offer(input))))
  let front: Fiber.RuntimeFiber<unknown> | undefined
  let waiting: Array<Waiting> = []
  /** What was typed for work that has been interrupted goes back to the user. */
  let unsent: Array<string> = []
  let wasInterrupted = false
  let isLeaving = false

  const showWaiting = Effect.suspend(() => show({ type: "waiting", lines: waiting.map(({ text }) => text) }))

  const inFront = Effect.fnUntraced(function* (
    activity: string,
    work: Effect.Effect<unknown, never, InteractionServices>,
  ) {
    yield* show({ type: "busy", activity })
    front = yield* Effect.forkScoped(work)
    front.addObserver(() => mailbox.unsafeOffer({ type: "done" }))
  })

  const start = Effect.fnUntraced(function* ({ text, isShown }: Waiting) {
    const request = isShown ? ({ kind: "task", text } as const) : parseLine(text)
    if (!isShown) yield* show({ type: "said", text })
    const isTask = request.kind === "task" || request.kind === "number"
    yield* inFront(isTask ? "Working" : "Running", handleRequest(request))
  })

  const interrupt = Effect.suspend(() => {
    wasInterrupted = front !== undefined
    unsent.push(...[...conversation.takeSteering(), ...waiting.splice(0)].map(({ text }) => text))
    return front
      ? Effect.zipRight(show({ type: "busy", activity: "Stopping" }), Fiber.interruptFork(front))
      : Effect.void
  })

  const onLine = Effect.fnUntraced(function* (text: string, request: Request) {
    const command = commandOf(request)
    if (!front && !command?.inBackground) return yield* start({ text })
    if (command?.anytime) {
      yield* show({ type: "said", text })
      const aside = Effect.provideService(handleRequest(request), Events, (event) =>
        show({ type: "background", event }),
      )
      return yield* Effect.forkScoped(aside)
    }
    // What follows a waiting line, such as /clear, is meant for after it.
    const canSteer = state.working && !wasInterrupted && waiting.length === 0
    if (canSteer && (request.kind === "task" || request.kind === "number")) {
      conversation.steer(text)
      yield* offers.steered(text)
      return yield* show({ type: "said", text })
    }
    waiting.push({ text })
    yield* showWaiting
  })

  const onDone = Effect.gen(function* () {
    front = undefined
    wasInterrupted = false
    // The opening has said why there is no model.
    isLeaving ||= state.model === undefined && state.exitCode !== 0
    const tooLate = conversation.takeSteering().map(({ text }) => text)
    if (tooLate.length > 0) waiting = [{ text: tooLate.join("\n\n"), isShown: true }, ...waiting]
    yield* show({ type: "idle", unsent })
    unsent = []
    const next = waiting.shift()
    yield* showWaiting
    if (next && !isLeaving) yield* start(next)
  })

  yield* inFront("Starting", opening)
  while (front || !isLeaving) {
    const input = yield* Queue.take(mailbox)
    const request = input.type === "line" ? parseLine(input.text) : undefined
    if (input.type === "done") yield* onDone
    else if (input.type === "interrupt") yield* interrupt
    else if (input.type === "quit" || request?.kind === "quit") {
      isLeaving = true
      yield* interrupt
    } else if (request && request.kind !== "nothing" && !isLeaving) yield* onLine(input.text, request)
  }

  if (!hasPending()) return
  yield* show({ type: "busy", activity: "Waiting for the judge before quitting" })
  const impatience = Effect.repeat(Queue.take(mailbox), { until: ({ type }) => type === "interrupt" })
  yield* Effect.race(verdicts, impatience)
}, Effect.scoped)
