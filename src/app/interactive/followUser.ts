import * as Effect from "effect/Effect"
import * as Fiber from "effect/Fiber"
import * as Queue from "effect/Queue"
import { Conversation } from "../../agent/context/Conversation.ts"
import { Events } from "../../domain/Event.ts"
import type { Image, Message } from "../../domain/Message.ts"
import { lastAnswer } from "./commands/everyday.ts"
import { commandOf } from "./commands/index.ts"
import type { Input } from "./FrontEnd.ts"
import { handleRequest } from "./handleLine.ts"
import { Interaction } from "./Interaction.ts"
import { parseLine, type Request } from "./parseLine.ts"
import type { InteractionServices } from "./SlashCommand.ts"

interface Waiting {
  readonly text: string
  readonly images?: ReadonlyArray<Image>
  /** It was meant to steer, and has been shown already. */
  readonly isShown?: boolean
}

/** A user, who may type at any time. One thing runs in front; lines that come meanwhile steer it, or wait. */
export const followUser = Effect.fnUntraced(function* (
  inputs: Queue.Dequeue<Input>,
  opening: Effect.Effect<unknown, never, InteractionServices>,
  firstLines: ReadonlyArray<string>,
) {
  const { show, state, verdicts, hasPending, offers, attachImages } = yield* Interaction
  const conversation = yield* Conversation
  const mailbox = yield* Queue.unbounded<Input | { readonly type: "done" }>()
  yield* Effect.forkScoped(Effect.forever(Effect.flatMap(Queue.take(inputs), (input) => mailbox.offer(input))))
  let front: Fiber.RuntimeFiber<unknown> | undefined
  let waiting: Array<Waiting> = firstLines.map((text) => ({ text }))
  /** What was typed for work that has been interrupted goes back to the user. */
  let unsent: Array<string> = []
  let wasInterrupted = false
  let isLeaving = false
  /** The conversation as the work in front found it. */
  let before: { readonly id: string; readonly last?: Message } = { id: "" }
  let plan: Message | undefined

  const showWaiting = Effect.suspend(() => show({ type: "waiting", lines: waiting.map(({ text }) => text) }))

  const inFront = Effect.fnUntraced(function* (
    activity: string,
    work: Effect.Effect<unknown, never, InteractionServices>,
  ) {
    yield* show({ type: "busy", activity })
    before = { id: conversation.id, last: conversation.messages().at(-1) }
    front = yield* Effect.forkScoped(work)
    front.addObserver(() => mailbox.unsafeOffer({ type: "done" }))
  })

  const start = Effect.fnUntraced(function* ({ text, images = [], isShown }: Waiting) {
    const request = isShown ? ({ kind: "task", text } as const) : parseLine(text)
    if (!isShown) yield* show({ type: "said", text })
    attachImages(images)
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

  const onLine = Effect.fnUntraced(function* (line: Waiting, request: Request) {
    const { text, images = [] } = line
    const command = commandOf(request)
    if (!front && !command?.inBackground) return yield* start(line)
    if (command?.anytime) {
      yield* show({ type: "said", text })
      const aside = Effect.provideService(handleRequest(request), Events, (event) =>
        show({ type: "background", event }),
      )
      return yield* Effect.forkScoped(aside)
    }
    // What follows a waiting line, such as /clear, is meant for after it. Steering has no room for images.
    const isNext = waiting.every((each) => commandOf(parseLine(each.text))?.onlyShows)
    const canSteer = state.working && !wasInterrupted && isNext && images.length === 0
    if (canSteer && (request.kind === "task" || request.kind === "number")) {
      conversation.steer(text)
      yield* offers.steered(text)
      return yield* show({ type: "said", text })
    }
    waiting.push(line)
    yield* showWaiting
  })

  /** Offers the answer of a task in plan mode. The offer stands until the conversation moves on. */
  const offerPlan = Effect.gen(function* () {
    const last = conversation.messages().at(-1)
    if (!state.planning || !last || last !== lastAnswer(conversation.messages())) return false
    if (last !== before.last && conversation.id === before.id) {
      plan = last
      yield* show({ type: "output", text: "/go leaves plan mode and carries out this plan." })
    }
    return last === plan
  })

  const onDone = Effect.gen(function* () {
    front = undefined
    wasInterrupted = false
    // The opening has said why there is no model.
    isLeaving ||= state.model === undefined && state.exitCode !== 0
    const tooLate = conversation.takeSteering().map(({ text }) => text)
    if (tooLate.length > 0) waiting = [{ text: tooLate.join("\n\n"), isShown: true }, ...waiting]
    yield* show({ type: "idle", unsent, hasPlan: yield* offerPlan })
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
    } else if (request && request.kind !== "nothing" && !isLeaving) yield* onLine(input, request)
  }

  if (!hasPending()) return
  yield* show({ type: "busy", activity: "Waiting for the judge before quitting" })
  const impatience = Effect.repeat(Queue.take(mailbox), { until: ({ type }) => type === "interrupt" })
  yield* Effect.race(verdicts, impatience)
}, Effect.scoped)
