import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import {
  askAside,
  clearConversation,
  compactConversation,
  contextUse,
  loadSession,
  saveSession,
} from "../../../agent/commands.ts"
import { Conversation } from "../../../agent/context/Conversation.ts"
import { notice } from "../../../domain/Event.ts"
import { SetupError } from "../../../domain/errors.ts"
import { type Message, startsTask } from "../../../domain/Message.ts"
import { clipMiddle, oneLine, plural, toMinute } from "../../../domain/text.ts"
import { listSessions } from "../../../storage/sessions.ts"
import { table } from "../../cli/output.ts"
import { TerminalUi } from "../FrontEnd.ts"
import { Interaction } from "../Interaction.ts"
import { pickConversation } from "../pickers.ts"
import { type SlashCommands, wordsOf } from "../SlashCommand.ts"

const SESSIONS_SHOWN = 20
const TASKS_SHOWN = 3
const MESSAGES_PER_TASK = 16
const LONGEST_REPLY = 4000

const shortened = (message: Message): Message =>
  message.role === "tool"
    ? message
    : { ...message, text: clipMiddle((message.role === "user" && message.typed) || message.text, LONGEST_REPLY) }

/** The end of a conversation, short enough to show again: its last tasks, each with its last steps. */
const recentTurns = (messages: ReadonlyArray<Message>): Array<Message> => {
  const found = messages.flatMap((message, index) => (startsTask(message) ? index : [])).slice(-TASKS_SHOWN)
  const starts = found.length > 0 ? found : [0]
  return starts.flatMap((start, nth) => {
    const [request, ...steps] = messages.slice(start, starts[nth + 1])
    const last = steps.slice(-MESSAGES_PER_TASK)
    // A result cannot be shown without its call.
    const first = last.findIndex(({ role }) => role !== "tool")
    return [request ?? [], first < 0 ? [] : last.slice(first)].flat().map(shortened)
  })
}

/** Where a saved conversation left off. */
export const showWhereItWas = Effect.gen(function* () {
  const { show } = yield* Interaction
  const { id, messages } = yield* Conversation
  if (messages().length === 0) return
  const ui = yield* Effect.serviceOption(TerminalUi)
  if (Option.isSome(ui)) {
    yield* ui.value.showTurns(recentTurns(messages()))
    return yield* show({ type: "output", text: `Carrying on ${id}, with ${plural(messages().length, "message")}.` })
  }
  const asked = messages().findLast((message) => message.role === "user" && !message.synthetic)
  const last = messages().at(-1)
  const subject = asked ? `, last on: ${oneLine(asked.text, 200)}` : "."
  yield* show({ type: "output", text: `Carrying on ${id} with ${plural(messages().length, "message")}${subject}` })
  if (last?.role === "assistant") yield* show({ type: "output", format: "markdown", text: clipMiddle(last.text, 2000) })
})

const listing = Effect.gen(function* () {
  const current = (yield* Conversation).id
  const rows = (yield* listSessions)
    .slice(0, SESSIONS_SHOWN)
    .map(({ id, name = "", time, title }) => [id === current ? `${id} *` : id, toMinute(time), name, title])
  return rows.length > 0 ? table([["ID", "TIME (UTC)", "NAME", "TASK"], ...rows]) : "No conversation is saved yet."
})

const withCurrentAgent = <A, E, R>(effect: Effect.Effect<A, E, R>) =>
  Effect.flatMap(Interaction, ({ withCurrentAgent }) => withCurrentAgent(effect))

const startAfresh = Effect.map(Interaction, ({ state, moveOn }) => {
  moveOn()
  state.attachments = []
})

/** With no name, the UI offers a list to pick from. */
const resume = Effect.fnUntraced(function* (typed: string) {
  const name = typed || (yield* pickConversation)
  if (name === undefined) return yield* listing
  if (name !== "") yield* Effect.all([loadSession(name), startAfresh, showWhereItWas])
})

export const conversationCommands = {
  resume: { summary: "Carry on a saved conversation.", words: "[ID|NAME]", run: resume },
  clear: {
    summary: "Start a new conversation. The old one stays saved.",
    run: () => Effect.as(Effect.zipRight(clearConversation, startAfresh), "Started a new conversation."),
  },
  plan: {
    summary: "Switch plan mode, in which the agent only reads. With a task, switch it on and plan that.",
    words: "[TASK]",
    run: Effect.fnUntraced(function* (task) {
      const { state, show, work, refresh } = yield* Interaction
      state.planning = task === "" ? !state.planning : task.toLowerCase() !== "off"
      const text = state.planning ? "Plan mode is on: the agent only reads. /plan ends it." : "Plan mode is off."
      yield* Effect.zipRight(show({ type: "output", text }), refresh)
      if (!/^(on|off|)$/i.test(task)) yield* work(task)
    }),
  },
  btw: {
    summary: "Ask on the side. It leaves no trace in the conversation.",
    words: "QUESTION",
    anytime: true,
    run: Effect.fnUntraced(function* (question) {
      if (question === "") return yield* new SetupError({ message: "Usage: /btw QUESTION" })
      const text = yield* withCurrentAgent(askAside(question))
      yield* (yield* Interaction).show({ type: "output", format: "markdown", text })
    }),
  },
  context: {
    summary: "Show what fills the model's window.",
    anytime: true,
    run: () =>
      Effect.map(withCurrentAgent(contextUse), ({ system, files, tools, messages, used, window }) =>
        table([
          ["Instructions", String(system)],
          ...files.map(({ path, tokens }) => [`  ${path}`, String(tokens)]),
          ["Tools", String(tools)],
          ["Messages", String(messages)],
          ["In all", `about ${used} of ${window} tokens (${Math.round((100 * used) / window)}%)`],
        ]),
      ),
  },
  compact: {
    summary: "Summarise the older turns now.",
    words: "[FOCUS]",
    run: (focus) =>
      withCurrentAgent(compactConversation(focus || undefined)).pipe(
        Effect.map((done) =>
          done ? `Compacted from about ${done.before} to ${done.after} tokens.` : "There is too little to compact.",
        ),
        Effect.onInterrupt(() => notice("Interrupted. The conversation is as it was.")),
      ),
  },
  session: {
    summary: "Name this conversation, list the saved ones, or carry one on.",
    words: "save [NAME] | list | load ID|NAME",
    run: Effect.fnUntraced(function* (typed) {
      const [first = "list", ...rest] = wordsOf(typed)
      const action = first.toLowerCase()
      const name = rest.join(" ")
      if (action === "list") return yield* listing
      if (action === "save") return `Saved. To carry it on later: loop --resume ${yield* saveSession(name)}`
      if (action !== "load")
        return yield* new SetupError({ message: "Usage: /session save [NAME], /session list or /session load ID|NAME" })
      return yield* resume(name)
    }),
  },
} satisfies SlashCommands
