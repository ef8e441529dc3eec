import type { ContentBlock, McpServer, SessionModeState, StopReason } from "@agentclientprotocol/sdk"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Fiber from "effect/Fiber"
import * as FiberSet from "effect/FiberSet"
import * as Layer from "effect/Layer"
import { contextUse } from "../../agent/commands.ts"
import { Conversation } from "../../agent/context/Conversation.ts"
import type { Source } from "../../config/sources.ts"
import { Events, notice } from "../../domain/Event.ts"
import { SetupError } from "../../domain/errors.ts"
import type { TaskResult } from "../../domain/Task.ts"
import { paragraphs } from "../../domain/text.ts"
import { Secrets } from "../../host/Secrets.ts"
import { User } from "../../host/User.ts"
import { LoadedConfig, projectLayer } from "../../layers.ts"
import { Meter } from "../../model/Meter.ts"
import { recoverAtStart } from "../../task/isolate/recoverAtStart.ts"
import { listCommands } from "../interactive/commands/index.ts"
import type { Show } from "../interactive/FrontEnd.ts"
import { handleRequest } from "../interactive/handleLine.ts"
import { Interaction, makeInteraction } from "../interactive/Interaction.ts"
import { interactionLayer } from "../interactive/layers.ts"
import { parseLine } from "../interactive/parseLine.ts"
import { type Editor, editorUser } from "./editorUser.ts"
import { readPrompt } from "./prompt.ts"
import { makeRenderer, type Send } from "./renderer.ts"

/** From the command line. They hold for every thread. */
export interface ServerOptions {
  readonly overrides: ReadonlyArray<Source>
  readonly yes: boolean
  /** `--test`. */
  readonly test: string | undefined
}

export interface ThreadRequest {
  readonly cwd: string
  readonly mcpServers?: ReadonlyArray<McpServer>
  /** The conversation to carry on. */
  readonly sessionId?: string
}

/** An editor's thread is one conversation, so changing conversations is the editor's job. */
const editorsOwn = ["clear", "session", "resume", "rewind", "quit", "copy"]

const availableModes = [
  { id: "work", name: "Work", description: "Change files, run the tests and judge the result." },
  { id: "plan", name: "Plan", description: "Only read, and answer with a plan." },
]

const asRecord = (pairs: ReadonlyArray<{ name: string; value: string }>) =>
  Object.fromEntries(pairs.map(({ name, value }) => [name, value]))

const serversAsSource = (servers: ReadonlyArray<McpServer>): Source => {
  const entry = (server: McpServer) =>
    "url" in server
      ? { type: server.type, url: server.url, headers: asRecord(server.headers) }
      : { command: server.command, args: server.args, env: asRecord(server.env) }
  return {
    origin: "the editor",
    values: { mcp_servers: Object.fromEntries(servers.map((each) => [each.name, entry(each)])) },
  }
}

/** Takes one prompt to its end, verdict included. */
const takePrompt = Effect.fnUntraced(function* (blocks: ReadonlyArray<ContentBlock>) {
  const { attach, attachImages, verdicts } = yield* Interaction
  const { line, files, images, leftOut } = readPrompt(blocks)
  const request = parseLine(line)
  if (request.kind === "quit" || (request.kind === "command" && editorsOwn.includes(request.name.toLowerCase())))
    return yield* notice("Use the editor to start, switch or close conversations.")
  for (const name of leftOut) yield* notice(`${name} is not attached: it is not text, PNG, JPEG, GIF or WebP.`)
  if (files.length > 0) attach((yield* Secrets).mask(paragraphs(...files)))
  attachImages(images)
  yield* handleRequest(request)
  yield* verdicts
})

/**
 * One thread of an editor's, which the protocol calls a session: an interaction in the folder that the editor names.
 * It lasts as long as the scope.
 */
export const openThread = Effect.fn("openThread")(function* (
  editor: Editor,
  { cwd, mcpServers = [], sessionId }: ThreadRequest,
  { overrides, yes, test }: ServerOptions,
) {
  yield* recoverAtStart(cwd)
  const project = yield* Layer.build(projectLayer(cwd, [...overrides, serversAsSource(mcpServers)]))
  let id = sessionId ?? ""
  const send: Send = (update) =>
    Effect.ignore(Effect.tryPromise(() => editor.client.notify("session/update", { sessionId: id, update })))
  const renderer = yield* Effect.provide(makeRenderer(send), project)

  /** An editor drops updates for a thread that it does not know yet, so start-up notices wait for the first prompt. */
  let held: Array<Effect.Effect<void>> | undefined = []
  let ending: Pick<TaskResult, "status" | "reason"> | undefined
  const show: Show = (update) =>
    Effect.suspend(() => {
      const event = update.type === "background" ? update.event : update
      if (event.type === "result") ending = event
      if (event.type === "failure") ending = { status: "error", reason: event.message }
      return held ? Effect.sync(() => void held?.push(renderer.show(update))) : renderer.show(update)
    })

  const criteria = { success: [], failure: [], testCommand: test || undefined }
  const interaction = makeInteraction({
    show,
    hasStatusLine: false,
    criteria,
    attachments: [],
    isolate: false,
    mayBeChat: test === undefined,
  })
  const services = yield* Layer.scoped(Interaction, interaction).pipe(
    Layer.provideMerge(interactionLayer({ resume: sessionId, yes }, false)),
    Layer.provideMerge(
      Layer.succeed(
        User,
        editorUser(editor, () => id, renderer),
      ),
    ),
    Layer.provideMerge(Layer.succeedContext(Context.add(project, Meter, yield* Meter))),
    Layer.provideMerge(Layer.succeed(Events, show)),
    Layer.build,
  )
  const { state, stopTasks, withCurrentAgent } = Context.get(services, Interaction)
  const conversation = Context.get(services, Conversation)
  id ||= conversation.id
  const { warning } = Context.get(services, LoadedConfig)
  if (warning) yield* show({ type: "notice", message: warning })

  const modes = (): SessionModeState => ({ currentModeId: state.planning ? "plan" : "work", availableModes })

  const sendCommands = Effect.flatMap(listCommands, (commands) =>
    send({
      sessionUpdate: "available_commands_update",
      availableCommands: commands
        .filter(({ name }) => !editorsOwn.includes(name))
        .map(({ name, summary, words }) => ({ name, description: summary, input: words ? { hint: words } : null })),
    }),
  ).pipe(Effect.provide(services))

  const sendUsage = Effect.gen(function* () {
    const { used, window } = yield* withCurrentAgent(contextUse)
    const { cost } = (yield* Meter).totals()
    yield* send({
      sessionUpdate: "usage_update",
      used,
      size: window,
      cost: cost === null ? null : { amount: cost, currency: "USD" },
    })
  })

  const turns = yield* FiberSet.make()
  const oneAtATime = (yield* Effect.makeSemaphore(1)).withPermits(1)

  const turn = Effect.fnUntraced(
    function* (blocks: ReadonlyArray<ContentBlock>) {
      const [wasPlanning, waiting] = [state.planning, held ?? []]
      held = undefined
      yield* Effect.all(waiting)
      yield* takePrompt(blocks).pipe(
        Effect.onInterrupt(() => stopTasks),
        Effect.ensuring(renderer.endTurn),
      )
      if (state.planning !== wasPlanning)
        yield* send({ sessionUpdate: "current_mode_update", currentModeId: modes().currentModeId })
      if (state.model) yield* Effect.ignore(sendUsage)
      return ending
    },
    Effect.ensuring(
      Effect.sync(() => {
        ending = undefined
      }),
    ),
    oneAtATime,
  )

  const prompt = Effect.fnUntraced(function* (blocks: ReadonlyArray<ContentBlock>) {
    const exit = yield* Fiber.await(yield* FiberSet.run(turns, Effect.provide(turn(blocks), services)))
    if (Exit.isInterrupted(exit)) return "cancelled" satisfies StopReason
    const ended = yield* exit
    if (ended?.status === "error") return yield* new SetupError({ message: ended.reason ?? "" })
    return ended?.status === "limit" ? "max_turn_requests" : "end_turn"
  })

  const setMode = (modeId: string) =>
    availableModes.some((mode) => mode.id === modeId)
      ? Effect.sync(() => {
          state.planning = modeId === "plan"
        })
      : new SetupError({ message: `Unknown mode "${modeId}". Choose work or plan.` })

  return {
    id,
    modes,
    setMode,
    sendCommands,
    prompt,
    cancel: FiberSet.clear(turns),
    replay: Effect.zipRight(renderer.replay(conversation.messages()), renderer.endTurn),
  }
}, Meter.within({}))
