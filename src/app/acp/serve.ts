import { isAbsolute } from "node:path"
import { Readable, Writable } from "node:stream"
import type { AgentContext, InitializeResponse } from "@agentclientprotocol/sdk"
import * as Effect from "effect/Effect"
import * as ExecutionStrategy from "effect/ExecutionStrategy"
import * as Exit from "effect/Exit"
import * as FiberSet from "effect/FiberSet"
import * as Scope from "effect/Scope"
import manifest from "../../../package.json" with { type: "json" }
import { SetupError } from "../../domain/errors.ts"
import { stateLayer } from "../../layers.ts"
import type { ModelFailure } from "../../model/Models.ts"
import { listSessions } from "../../storage/sessions.ts"
import { concludeFailure } from "../../task/conclude.ts"
import { openSession, type ServerOptions, type SessionRequest } from "./session.ts"

type Session = Effect.Effect.Success<ReturnType<typeof openSession>> & { readonly close: Effect.Effect<void> }

const INTERNAL_ERROR = -32603

const introduction: Omit<InitializeResponse, "protocolVersion"> = {
  agentInfo: { name: "loop", title: "loop", version: manifest.version },
  authMethods: [],
  agentCapabilities: {
    loadSession: true,
    promptCapabilities: { image: true, embeddedContext: true },
    mcpCapabilities: { http: true, sse: true },
    sessionCapabilities: { list: {}, resume: {}, close: {} },
  },
}

const savedIn = (cwd: string) =>
  listSessions.pipe(
    Effect.map((saved) =>
      saved.map(({ id, name, title, time }) => ({ sessionId: id, cwd, title: name ?? title, updatedAt: time })),
    ),
    Effect.provide(stateLayer(cwd)),
  )

/** Speaks the Agent Client Protocol on stdio until the editor goes. Whatever still runs then is interrupted. */
export const serve = Effect.fn("acp.serve")(function* (directory: string, options: ServerOptions) {
  const sdk = yield* Effect.promise(() => import("./acp.vendor.ts"))
  const serverScope = yield* Effect.scope
  const runPromise = yield* FiberSet.makeRuntimePromise()
  const sessions = new Map<string, Session>()
  let hasForms = false

  const answer = async <A>(effect: Effect.Effect<A, ModelFailure>): Promise<A> => {
    const exit = await runPromise(Effect.exit(effect))
    if (Exit.isSuccess(exit)) return exit.value
    throw new sdk.RequestError(INTERNAL_ERROR, concludeFailure(exit.cause).reason ?? "")
  }

  const withSession = <A>(id: string, use: (session: Session) => Effect.Effect<A, ModelFailure>) => {
    const session = sessions.get(id)
    return answer(session ? use(session) : new SetupError({ message: `No session ${id} is open. Load it first.` }))
  }

  const open = Effect.fnUntraced(function* (client: AgentContext, request: SessionRequest) {
    if (!isAbsolute(request.cwd)) return yield* new SetupError({ message: `cwd must be absolute, not ${request.cwd}.` })
    yield* sessions.get(request.sessionId ?? "")?.close ?? Effect.void
    const scope = yield* Scope.fork(serverScope, ExecutionStrategy.sequential)
    const release = Scope.close(scope, Exit.void)
    const opened = yield* Effect.onError(
      Scope.extend(openSession({ client, hasForms }, request, options), scope),
      () => release,
    )
    const session = {
      ...opened,
      close: Effect.zipRight(
        Effect.sync(() => sessions.delete(opened.id)),
        release,
      ),
    }
    sessions.set(session.id, session)
    return session
  })

  /** The commands follow the response, as an editor knows the session only once it has that. */
  const announce = (session: Session) => {
    setImmediate(() => runPromise(session.sendCommands).catch(() => {}))
    return { sessionId: session.id, modes: session.modes() }
  }

  const connection = sdk
    .agent({ name: "loop" })
    .onRequest("initialize", ({ params }) => {
      hasForms = Boolean(params.clientCapabilities?.elicitation?.form)
      return { protocolVersion: sdk.PROTOCOL_VERSION, ...introduction }
    })
    .onRequest("session/new", ({ client, params }) => answer(open(client, params)).then(announce))
    .onRequest("session/resume", ({ client, params }) => answer(open(client, params)).then(announce))
    .onRequest("session/load", ({ client, params }) =>
      answer(Effect.tap(open(client, params), ({ replay }) => replay)).then(announce),
    )
    .onRequest("session/list", async ({ params }) => ({ sessions: await answer(savedIn(params.cwd ?? directory)) }))
    .onRequest("session/close", ({ params }) => withSession(params.sessionId, ({ close }) => close))
    .onRequest("session/set_mode", ({ params }) =>
      withSession(params.sessionId, ({ setMode }) => setMode(params.modeId)),
    )
    .onRequest("session/prompt", async ({ params }) => ({
      stopReason: await withSession(params.sessionId, ({ prompt }) => prompt(params.prompt)),
    }))
    .onNotification("session/cancel", ({ params }) => answer(sessions.get(params.sessionId)?.cancel ?? Effect.void))
    .connect(sdk.ndJsonStream(Writable.toWeb(process.stdout), Readable.toWeb(process.stdin)))

  yield* Effect.promise(() => connection.closed)
}, Effect.scoped)
