import { Readable, Writable } from "node:stream"
import type { AgentContext, InitializeResponse } from "@agentclientprotocol/sdk"
import * as Effect from "effect/Effect"
import * as ExecutionStrategy from "effect/ExecutionStrategy"
import * as Exit from "effect/Exit"
import * as FiberSet from "effect/FiberSet"
import * as Scope from "effect/Scope"
import manifest from "../../../package.json" with { type: "json" }
import { SetupError } from "../../domain/errors.ts"
import { isAbsolute } from "../../domain/path.ts"
import { stateLayer } from "../../layers.ts"
import type { ModelFailure } from "../../model/Models.ts"
import { listSessions } from "../../storage/sessions.ts"
import { concludeFailure } from "../../task/conclude.ts"
import { openThread, type ServerOptions, type ThreadRequest } from "./thread.ts"

type Thread = Effect.Effect.Success<ReturnType<typeof openThread>> & { readonly close: Effect.Effect<void> }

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
  const threads = new Map<string, Thread>()
  let hasForms = false

  const answer = async <A>(effect: Effect.Effect<A, ModelFailure>): Promise<A> => {
    const exit = await runPromise(Effect.exit(effect))
    if (Exit.isSuccess(exit)) return exit.value
    throw new sdk.RequestError(INTERNAL_ERROR, concludeFailure(exit.cause).reason ?? "")
  }

  const withThread = <A>(id: string, use: (thread: Thread) => Effect.Effect<A, ModelFailure>) => {
    const thread = threads.get(id)
    return answer(thread ? use(thread) : new SetupError({ message: `No session ${id} is open. Load it first.` }))
  }

  const open = Effect.fnUntraced(function* (client: AgentContext, request: ThreadRequest) {
    if (!isAbsolute(request.cwd)) return yield* new SetupError({ message: `cwd must be absolute, not ${request.cwd}.` })
    yield* threads.get(request.sessionId ?? "")?.close ?? Effect.void
    const scope = yield* Scope.fork(serverScope, ExecutionStrategy.sequential)
    const release = Scope.close(scope, Exit.void)
    const opened = yield* Effect.onError(
      Scope.extend(openThread({ client, hasForms }, request, options), scope),
      () => release,
    )
    const thread = {
      ...opened,
      close: Effect.zipRight(
        Effect.sync(() => threads.delete(opened.id)),
        release,
      ),
    }
    threads.set(thread.id, thread)
    return thread
  })

  /** The commands follow the response, as an editor knows the thread only once it has that. */
  const announce = (thread: Thread) => {
    setImmediate(() => runPromise(thread.sendCommands).catch(() => {}))
    return { sessionId: thread.id, modes: thread.modes() }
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
    .onRequest("session/close", ({ params }) => withThread(params.sessionId, ({ close }) => close))
    .onRequest("session/set_mode", ({ params }) =>
      withThread(params.sessionId, ({ setMode }) => setMode(params.modeId)),
    )
    .onRequest("session/prompt", async ({ params }) => ({
      stopReason: await withThread(params.sessionId, ({ prompt }) => prompt(params.prompt)),
    }))
    .onNotification("session/cancel", ({ params }) => answer(threads.get(params.sessionId)?.cancel ?? Effect.void))
    .connect(sdk.ndJsonStream(Writable.toWeb(process.stdout), Readable.toWeb(process.stdin)))

  yield* Effect.promise(() => connection.closed)
}, Effect.scoped)
