import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import type * as Queue from "effect/Queue"
import type * as Scope from "effect/Scope"
import { Conversation } from "../../agent/context/Conversation.ts"
import { Events } from "../../domain/Event.ts"
import { User, type UserService } from "../../host/User.ts"
import { projectLayer, warnOfConfig } from "../../layers.ts"
import { Optimizer } from "../../learning/optimizer/Optimizer.ts"
import { Meter } from "../../model/Meter.ts"
import { Models } from "../../model/Models.ts"
import { type TaskFlags, testFlagOf } from "../cli/flags.ts"
import { readContextFile } from "../cli/input.ts"
import { report } from "../cli/output.ts"
import { showWhereItWas } from "./commands/conversation.ts"
import { commandOf } from "./commands/index.ts"
import { type Input, type Show, TerminalUi } from "./FrontEnd.ts"
import { followUser } from "./followUser.ts"
import { handleRequest, showingFailure } from "./handleLine.ts"
import { Interaction, makeInteraction } from "./Interaction.ts"
import { interactionLayer, type ProjectServices } from "./layers.ts"
import { ModelChoice } from "./ModelChoice.ts"
import { parseLine } from "./parseLine.ts"

export type FrontEnd = { readonly show: Show; readonly ui?: TerminalUi["Type"] } & (
  | { readonly inputs: Queue.Dequeue<Input>; readonly user: UserService }
  | { readonly nextLine: Effect.Effect<string | undefined> }
)

/** A script goes on without a model, as its next line may well be `/model`. */
const opening = Effect.gen(function* () {
  const { state, refresh } = yield* Interaction
  yield* warnOfConfig
  yield* showWhereItWas
  const models = yield* Models
  state.exitCode = yield* showingFailure(
    Effect.map(Effect.zipRight((yield* ModelChoice).setUpIfNone, models.modelFor("agent")), ({ id }) => {
      state.model = id
    }),
  )
  yield* refresh
})

/** It asks nobody, and says what it has to say between the lines. */
const learnMeanwhile = Effect.gen(function* () {
  const { show, refresh } = yield* Interaction
  yield* (yield* Optimizer).background.pipe(
    Effect.provideService(Events, (event) => Effect.zipRight(show({ type: "background", event }), refresh)),
    Effect.mapInputContext((context: Context.Context<never>) => Context.omit(User)(context)),
    Effect.forkScoped,
  )
})

/** Piped lines, each after the one before. None of them steers a task or answers a question. */
const followScript = Effect.fnUntraced(function* (nextLine: Effect.Effect<string | undefined>) {
  const { verdicts, offers } = yield* Interaction
  while (true) {
    const request = parseLine((yield* nextLine) ?? "quit")
    if (request.kind === "quit") return yield* Effect.zipRight(verdicts, Effect.timeoutOption(offers.settled, 20_000))
    if (request.kind === "number" || commandOf(request)?.afterVerdicts) yield* Effect.zipRight(verdicts, offers.settled)
    yield* handleRequest(request)
  }
})

/** Gives the exit code, and the conversation's id if there is something to carry on. */
const follow = Effect.fnUntraced(function* (frontEnd: FrontEnd, picksConversation: boolean) {
  const { state, offers } = yield* Interaction
  yield* learnMeanwhile
  if ("nextLine" in frontEnd) {
    yield* Effect.zipRight(opening, followScript(frontEnd.nextLine))
    return { exitCode: state.exitCode, saved: undefined }
  }
  yield* Effect.provideService(
    followUser(frontEnd.inputs, opening, picksConversation ? ["/resume"] : []),
    User,
    offers.listeningTo(frontEnd.user),
  )
  const { id, messages } = yield* Conversation
  return { exitCode: state.model ? 0 : state.exitCode, saved: messages().length > 0 ? id : undefined }
})

/** One sitting, from the first line to `quit`. The UI and the REPL differ only in the front end that they open. */
export const converse = (flags: TaskFlags, open: Effect.Effect<FrontEnd, never, ProjectServices | Scope.Scope>) =>
  Effect.gen(function* () {
    const attachments = yield* Effect.forEach(flags.context, readContextFile)
    const frontEnd = yield* open
    const { show, ui } = frontEnd
    const hasStatusLine = ui !== undefined
    const picks = ui !== undefined && flags.resume === ""
    yield* show({ type: "busy", activity: "Starting" })
    const { success, failure, isolate } = flags
    const test = testFlagOf(flags)
    const criteria = { success, failure, testCommand: test || undefined }
    const mayBeChat = "user" in frontEnd && test === undefined
    const interaction = makeInteraction({ show, hasStatusLine, criteria, attachments, isolate, mayBeChat })
    const services = Layer.scoped(Interaction, interaction).pipe(
      Layer.provideMerge(interactionLayer(picks ? { ...flags, resume: undefined } : flags, "nextLine" in frontEnd)),
      Layer.provideMerge("user" in frontEnd ? Layer.succeed(User, frontEnd.user) : Layer.empty),
      Layer.provideMerge(ui ? Layer.succeed(TerminalUi, ui) : Layer.empty),
    )
    return yield* follow(frontEnd, picks).pipe(
      Effect.scoped,
      Effect.provide(services),
      Effect.provideService(Events, show),
    )
  }).pipe(
    Effect.scoped,
    Meter.within({}),
    Effect.provide(projectLayer(flags.directory, flags.overrides)),
    Effect.tap(({ saved }) => (saved ? report(`\nTo carry on: loop --resume ${saved}`, "dim") : Effect.void)),
    Effect.map(({ exitCode }) => exitCode),
  )
