import * as Effect from "effect/Effect"
import * as Fiber from "effect/Fiber"
import * as FiberSet from "effect/FiberSet"
import { Conversation } from "../../agent/context/Conversation.ts"
import { knowledgeInUse, textsOf } from "../../agent/context/knowledge.ts"
import { Events } from "../../domain/Event.ts"
import { SetupError } from "../../domain/errors.ts"
import { Settings } from "../../domain/Settings.ts"
import type { UserService } from "../../host/User.ts"
import { addLesson, type RuleOptions } from "../../learning/optimizer/learned.ts"
import { draftCheck } from "../../learning/rules/draftCheck.ts"
import { findContradicted, mayHoldRule, type Remark, wordRule } from "../../learning/rules/wordRule.ts"
import { canJudge } from "../../model/catalog.ts"
import { Models } from "../../model/Models.ts"
import type { TaskOutcome } from "../../task/runTask.ts"
import type { Show } from "./FrontEnd.ts"

interface Offer extends RuleOptions {
  readonly text: string
  /** The rule is in use already, and only its check or its replacing another is on offer. */
  readonly isKept?: boolean
}

type EarlierTask = Fiber.RuntimeFiber<TaskOutcome, unknown>

const describe = ({ text, check, replaces, isKept }: Offer, keys: string): string =>
  [
    isKept ? `For your rule: ${text}` : `Keep as a rule? ${text}`,
    ...(check ? [`  check, which fails on the last change and passes without it: ${check}`] : []),
    ...(replaces ? [`  It would replace: ${replaces}`] : []),
    `  ${keys} ${isKept ? "accepts this" : "keeps it"}.`,
  ].join("\n")

/** A check that was tried on a task's change. The rule is worth offering without one. */
const checkFrom = (rule: string, task: EarlierTask | undefined) =>
  Effect.gen(function* () {
    const { changes } = task ? yield* Fiber.join(task) : {}
    return changes && (yield* draftCheck(rule, changes))
  }).pipe(Effect.catchAllCause(() => Effect.succeed(undefined)))

const offerFor = Effect.fnUntraced(function* (remark: Remark, corrected: EarlierTask | undefined) {
  const rule = yield* wordRule(remark, textsOf((yield* knowledgeInUse).rules))
  const offer: Offer | undefined = rule && {
    ...rule,
    source: remark.source,
    check: yield* checkFrom(rule.text, corrected),
  }
  return offer
})

const offerAfterAdding = Effect.fnUntraced(function* (text: string, corrected: EarlierTask | undefined) {
  const { rules } = yield* knowledgeInUse
  const replaces = yield* findContradicted(
    text,
    textsOf(rules).filter((other) => other !== text),
  )
  const check = rules.some((rule) => rule.text === text && rule.check) ? undefined : yield* checkFrom(text, corrected)
  const offer: Offer | undefined = replaces || check ? { text, replaces, check, isKept: true } : undefined
  return offer
})

type Services = Effect.Effect.Context<ReturnType<typeof offerFor>>

/** Words rules from what the user says, in the background, and holds the latest for them to keep. */
export const makeOffers = Effect.fnUntraced(function* (show: Show, keys: string) {
  const services = yield* Effect.context<Services>()
  const conversation = yield* Conversation
  const fibers = yield* FiberSet.make()
  const inOrder = (yield* Effect.makeSemaphore(1)).withPermits(1)
  let open: Offer | undefined
  let earlier: EarlierTask | undefined
  /** The last task that the user typed, without its attachments. */
  let request: string | undefined
  let wasUndone = false
  /** A refusal's reason may also reach the agent as a message. */
  let lastHeard: string | undefined

  const inBackground = (making: Effect.Effect<Offer | undefined, unknown, Services>) =>
    Effect.gen(function* () {
      if (!(yield* Settings).learning.offers || !canJudge((yield* (yield* Models).modelFor("agent")).id)) return
      const offer = yield* making
      if (!offer) return
      open = offer
      yield* show({ type: "background", event: { type: "notice", message: describe(offer, keys) } })
    }).pipe(
      Effect.provideService(Events, () => Effect.void),
      Effect.provide(services),
      // The task at hand reports what is wrong with the model or the state.
      Effect.ignoreLogged,
      inOrder,
      Effect.interruptible,
      (work) => Effect.asVoid(FiberSet.run(fibers, work)),
    )

  const hear = (text: string, source: Remark["source"], corrected?: EarlierTask) =>
    Effect.suspend(() => {
      const remark = { text, source, request }
      const isNew = text !== lastHeard
      lastHeard = text
      return isNew && mayHoldRule(remark) ? inBackground(offerFor(remark, corrected)) : Effect.void
    })

  return {
    /** The user has typed a task, which may correct the one before. */
    beforeTask: (text: string) =>
      Effect.gen(function* () {
        if (wasUndone) yield* hear(text, "undo", earlier)
        else if (conversation.messages().length > 0) yield* hear(text, "correction", earlier)
        wasUndone = false
        request = text
      }),
    taskStarted: (task: EarlierTask) =>
      Effect.sync(() => {
        earlier = task
      }),
    steered: (text: string) => hear(text, "correction"),
    /** The same user, whose reasons for a refusal are heard. A tool's result could be made to look like one. */
    listeningTo: (user: UserService): UserService => ({
      ...user,
      approve: (request) =>
        Effect.tap(user.approve(request), (answer) =>
          typeof answer === "object" ? hear(answer.refusal, "refusal") : Effect.void,
        ),
    }),
    undone: () => {
      wasUndone = true
    },
    /** The user has made a rule outright. It may contradict another, or lend itself to a check. */
    added: (text: string) => Effect.suspend(() => inBackground(offerAfterAdding(text, earlier))),
    /** Keeps the offer that was shown last. */
    keep: Effect.gen(function* () {
      const offer = open
      if (!offer) return yield* new SetupError({ message: "No rule is on offer. To make one: /learn TEXT" })
      const change = yield* addLesson(offer.text, offer)
      if (open === offer) open = undefined
      return change
    }),
    /** Waits for the offers that are still being worded. */
    settled: Effect.suspend(() => Fiber.awaitAll([...fibers])).pipe(Effect.asVoid),
  }
})
