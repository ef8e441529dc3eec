import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import type * as Queue from "effect/Queue"
import type * as Scope from "effect/Scope"
import { Conversation } from "../../agent/context/Conversation.ts"
import { Events, notice } from "../../domain/Event.ts"
import { Person, type PersonService } from "../../host/Person.ts"
import { LoadedConfig, projectLayer } from "../../layers.ts"
import { Optimizer } from "../../learning/optimizer/Optimizer.ts"
import { Meter } from "../../model/Meter.ts"
import { Models } from "../../model/Models.ts"
import type { Invocation } from "../cli/Command.ts"
import type { taskFlags } from "../cli/flags.ts"
import { readContextFile } from "../cli/input.ts"
import { report } from "../cli/output.ts"
import { showWhereItWas } from "./commands/conversation.ts"
import type { Input, Show } from "./FrontEnd.ts"
import { followPerson } from "./followPerson.ts"
import { followScript } from "./followScript.ts"
import { showingFailure } from "./handleLine.ts"
import { type ProjectServices, sessionLayer } from "./layers.ts"
import { makeSession, Session } from "./Session.ts"

export type FrontEnd = { readonly show: Show; readonly hasStatusLine?: true } & (
  | { readonly inputs: Queue.Dequeue<Input>; readonly person: PersonService }
  | { readonly nextLine: Effect.Effect<string | undefined> }
)

/** A script goes on without a model, as its next line may well be `/model`. */
const opening = Effect.gen(function* () {
  const { state, refresh } = yield* Session
  const { warning } = yield* LoadedConfig
  if (warning) yield* notice(warning)
  yield* showWhereItWas
  const models = yield* Models
  state.exitCode = yield* showingFailure(
    Effect.map(models.modelFor("agent"), ({ id }) => {
      state.model = id
    }),
  )
  yield* refresh
})

/** It asks nobody, and says what it has to say between the lines. */
const learnMeanwhile = Effect.gen(function* () {
  const { show, refresh } = yield* Session
  yield* (yield* Optimizer).background.pipe(
    Effect.provideService(Events, (event) => Effect.zipRight(show({ type: "background", event }), refresh)),
    Effect.mapInputContext((context: Context.Context<never>) => Context.omit(Person)(context)),
    Effect.forkScoped,
  )
})

/** Gives the exit code, and the conversation's id if there is something to carry on. */
const follow = Effect.fnUntraced(function* (frontEnd: FrontEnd) {
  const { state } = yield* Session
  yield* learnMeanwhile
  if ("nextLine" in frontEnd) {
    yield* Effect.zipRight(opening, followScript(frontEnd.nextLine))
    return { exitCode: state.exitCode, saved: undefined }
  }
  yield* followPerson(frontEnd.inputs, opening)
  const { id, messages } = yield* Conversation
  return { exitCode: state.model ? 0 : state.exitCode, saved: messages().length > 0 ? id : undefined }
})

/** One sitting, from the first line to `quit`. The UI and the REPL differ only in the front end that they open. */
export const converse = (
  { flags, directory, overrides }: Invocation<typeof taskFlags>,
  open: Effect.Effect<FrontEnd, never, ProjectServices | Scope.Scope>,
) =>
  Effect.gen(function* () {
    const attachments = yield* Effect.forEach(flags.context ?? [], readContextFile)
    const frontEnd = yield* open
    const { show, hasStatusLine = false } = frontEnd
    yield* show({ type: "busy", activity: "Starting" })
    const criteria = { success: flags.success ?? [], failure: flags.failure ?? [] }
    const isolate = flags.isolate ?? false
    const mayBeChat = "person" in frontEnd && flags.test === undefined
    const session = makeSession({ show, hasStatusLine, criteria, attachments, isolate, mayBeChat })
    const services = Layer.scoped(Session, session).pipe(
      Layer.provideMerge(sessionLayer(flags, "nextLine" in frontEnd)),
      Layer.provideMerge("person" in frontEnd ? Layer.succeed(Person, frontEnd.person) : Layer.empty),
    )
    return yield* follow(frontEnd).pipe(Effect.scoped, Effect.provide(services), Effect.provideService(Events, show))
  }).pipe(
    Effect.scoped,
    Meter.within({}),
    Effect.provide(projectLayer(directory, overrides)),
    Effect.tap(({ saved }) => (saved ? report(`\nTo carry on: loop --resume ${saved}`, "dim") : Effect.void)),
    Effect.map(({ exitCode }) => exitCode),
  )
