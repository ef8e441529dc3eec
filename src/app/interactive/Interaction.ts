import * as Context from "effect/Context"
import * as Deferred from "effect/Deferred"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Fiber from "effect/Fiber"
import * as FiberSet from "effect/FiberSet"
import * as Option from "effect/Option"
import { contextUseWith } from "../../agent/commands.ts"
import { knowledgeInUse, onlyLessons } from "../../agent/context/knowledge.ts"
import { Extensions } from "../../agent/extensions/Extensions.ts"
import { type Event, Events, notice } from "../../domain/Event.ts"
import type { Image } from "../../domain/Message.ts"
import { exitCodes, type Task } from "../../domain/Task.ts"
import { paragraphs } from "../../domain/text.ts"
import { userAgentLayer } from "../../layers.ts"
import { Meter } from "../../model/Meter.ts"
import { Models } from "../../model/Models.ts"
import { runIsolated } from "../../task/isolate/runIsolated.ts"
import type { RunOptions } from "../../task/RunningTask.ts"
import { runTask } from "../../task/runTask.ts"
import { readMentions } from "./attachments.ts"
import { makeCurrentAgent } from "./currentAgent.ts"
import type { Show } from "./FrontEnd.ts"
import { makeOffers } from "./offers.ts"

const MAX_SUGGESTIONS = 5
const MAX_ATTACHMENTS = 8

interface InteractionOptions {
  readonly show: Show
  readonly hasStatusLine: boolean
  /** They hold for every task. */
  readonly criteria: Pick<Task, "success" | "failure" | "testCommand">
  /** They go along with the first task. */
  readonly attachments: ReadonlyArray<string>
  readonly isolate: boolean
  readonly mayBeChat: boolean
}

export const makeInteraction = Effect.fnUntraced(function* (options: InteractionOptions) {
  const { show, criteria, attachments, isolate, mayBeChat } = options
  const meter = yield* Meter
  const agent = yield* makeCurrentAgent
  const tasks = yield* FiberSet.make()
  const offers = yield* makeOffers(show, options.hasStatusLine ? "Ctrl-S or /learn" : "/learn")
  const state = {
    planning: false,
    testCommand: criteria.testCommand,
    /** Text that goes along with the next task, such as the output of `!cmd`. */
    attachments: [] as ReadonlyArray<string>,
    /** The judge's, while a bare number may pick one. */
    suggestions: [] as ReadonlyArray<string>,
    /** Whether an agent is at work, and so can be steered. */
    working: false,
    /** Not 0 while the last word is a failure of the set-up or the provider. */
    exitCode: 0,
    /** Unknown until one has been set up. */
    model: undefined as string | undefined,
  }
  const forFirstTask = [...attachments]
  const attachedImages: Array<Image> = []
  let pending = 0
  /** Stands for the task that the conversation last turned to. */
  let latest: object | undefined

  /** What the status line counts. Reading it takes the instruction files, so it is kept from one reply to the next. */
  let known = onlyLessons({ generation: 0, lessons: [] })
  const showStatusLine = Effect.gen(function* () {
    const use = state.model ? yield* Effect.option(agent.asLastFound(contextUseWith(known))) : Option.none()
    const context = Option.match(use, { onNone: () => 0, onSome: ({ used, window }) => used / window })
    const counts = { rules: known.rules.length, lessons: known.lessons.length, pending }
    const { model, planning } = state
    yield* show({ type: "statusLine", statusLine: { model, context, cost: meter.totals().cost, planning, ...counts } })
  })
  const readKnowledge = Effect.map(knowledgeInUse, (knowledge) => {
    known = knowledge
  })
  type Needs = Effect.Effect.Context<typeof showStatusLine | typeof readKnowledge>
  const services = yield* Effect.context<Needs>()
  const onStatusLine = (effect: Effect.Effect<void, unknown, Needs>) =>
    options.hasStatusLine ? Effect.ignore(Effect.provide(effect, services)) : Effect.void
  const redraw = onStatusLine(showStatusLine)
  const refresh = Effect.zipRight(onStatusLine(readKnowledge), redraw)

  const moveOn = () => {
    state.suggestions = []
    latest = undefined
  }

  /** Where one task's events go: to the front until it lets go, and to the background after that. */
  const follow = (text: string, letGo: Deferred.Deferred<void>) => {
    const self = {}
    latest = self
    let isBehind = false
    let suggestions: ReadonlyArray<string> = []
    return Effect.fnUntraced(function* (event: Event) {
      const isLatest = latest === self
      if (event.type === "verdict") suggestions = event.verdict?.suggestions.slice(0, MAX_SUGGESTIONS) ?? []
      if (event.type === "result" && isLatest) {
        state.exitCode = event.status === "error" ? event.exitCode : exitCodes.finished
        state.suggestions = event.score === null ? [] : suggestions
        if (state.suggestions.length > 0) yield* show({ type: "suggestions", suggestions })
      }
      yield* show(isBehind ? { type: "background", event, task: isLatest ? undefined : text } : event)
      if ("final" in event && event.final && !isBehind) {
        isBehind = true
        pending++
        yield* Deferred.succeed(letGo, undefined)
      }
      if (event.type === "result" && isBehind) pending--
      if (event.type === "usage") yield* redraw
      if (event.type === "result") yield* refresh
    })
  }

  /** Runs a task in the mode that the interaction is in. */
  const runInMode = Effect.fnUntraced(function* (task: Task, images: RunOptions["images"]) {
    if (isolate && !state.planning) return yield* runIsolated(userAgentLayer, task, { images, mayBeChat })
    for (const name of yield* (yield* Extensions).servers.stillStarting)
      yield* notice(`The MCP server ${name} is still starting, so this task goes without its tools.`)
    return yield* agent.afresh(runTask(task, state.planning ? { images, readOnly: true } : { images, mayBeChat }))
  })

  /** Runs a task until it lets go of the files and the conversation. Its verdict may come later. */
  const work = Effect.fn("Interaction.work")(
    function* (text: string, { mentions = true }: { readonly mentions?: boolean } = {}) {
      moveOn()
      state.working = true
      state.model = (yield* (yield* Models).modelFor("agent")).id
      const { files, images } = yield* readMentions(mentions ? text : "")
      const task = {
        text: paragraphs(text, ...files, ...forFirstTask.splice(0), ...state.attachments),
        typed: text,
        ...criteria,
        testCommand: state.testCommand,
      }
      state.attachments = []

      const letGo = yield* Deferred.make<void>()
      const running = runInMode(
        task,
        attachedImages.length > 0 ? [...(images ?? []), ...attachedImages.splice(0)] : images,
      ).pipe(Effect.provideService(Events, follow(text, letGo)), Effect.interruptible)
      // The task outlives this effect once it has let go. Until then, interrupting the one interrupts the other.
      yield* Effect.acquireUseRelease(
        Effect.tap(FiberSet.run(tasks, running), (fiber) => offers.taskStarted(fiber)),
        (fiber) => Effect.raceFirst(Deferred.await(letGo), Fiber.join(fiber)),
        (fiber, exit) => (Exit.isInterrupted(exit) ? Fiber.interrupt(fiber) : Effect.void),
      )
    },
    Effect.ensuring(
      Effect.sync(() => {
        state.working = false
      }),
    ),
  )

  return {
    state,
    show,
    work,
    offers,
    withCurrentAgent: agent.afresh,
    /** Tells the model of something along with the next task. */
    attach: (text: string) => {
      state.attachments = [...state.attachments, text].slice(-MAX_ATTACHMENTS)
    },
    attachImages: (images: ReadonlyArray<Image>) => attachedImages.push(...images),
    /** Interrupts every task, also those that have given the prompt back. */
    stopTasks: FiberSet.clear(tasks),
    /** Closes the open suggestions, and those of a verdict that is still to come. */
    moveOn,
    /** Brings the status line up to date. */
    refresh,
    /** Waits for the verdicts that are still to come. */
    verdicts: Effect.suspend(() => Fiber.awaitAll([...tasks])).pipe(Effect.asVoid),
    hasPending: () => pending > 0,
  }
})

/** One sitting at the UI or the REPL: its modes, and the tasks that it has under way. */
export class Interaction extends Context.Tag("loop/Interaction")<
  Interaction,
  Effect.Effect.Success<ReturnType<typeof makeInteraction>>
>() {}
