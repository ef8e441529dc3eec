import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import { Conversation } from "../../../agent/context/Conversation.ts"
import { SetupError } from "../../../domain/errors.ts"
import { oneLine, paragraphs } from "../../../domain/text.ts"
import { User } from "../../../host/User.ts"
import { newSession, readWholeSession } from "../../../storage/sessions.ts"
import { diffOfTasks, findCheckpoint, type PastTask, pastTasks, rewindTo } from "../../../task/undo/rewind.ts"
import { lastTaskDiff, undoLastTask } from "../../../task/undo/undo.ts"
import { checkpointTable } from "../../cli/commands/rewind.ts"
import { Interaction } from "../Interaction.ts"
import { type SlashCommands, wordsOf } from "../SlashCommand.ts"

const USAGE = "/rewind [N] [files|conversation]"
const CHOICES_SHOWN = 9
const parts = {
  both: "The files and the conversation",
  files: "The files alone",
  conversation: "The conversation alone",
}
type Part = keyof typeof parts

const savedEntries = Effect.flatMap(Conversation, ({ id }) => readWholeSession(id))

/** This conversation's tasks, newest first. */
const conversationTasks = Effect.gen(function* () {
  const ids = new Set((yield* savedEntries).map(({ task }) => task))
  return (yield* pastTasks()).filter(({ id }) => ids.has(id))
})

/** Carries on in a copy of the conversation that ends before a task. The whole one stays saved. */
const rewindConversation = Effect.fnUntraced(function* (taskId: string) {
  const conversation = yield* Conversation
  const whole = conversation.id
  const all = yield* savedEntries
  const entries = all.slice(
    0,
    all.findIndex(({ task }) => task === taskId),
  )
  const copy = Effect.tap(newSession, ({ record }) => Effect.forEach(entries, record))
  yield* conversation.switchTo(Effect.map(copy, (session) => ({ ...session, entries })))
  return `/session load ${whole} brings the conversation back.`
})

/** Asks which task and what to take back. Any other answer than a choice calls it off. */
const askWhat = Effect.fnUntraced(function* ({ ask }: User["Type"], tasks: ReadonlyArray<PastTask>) {
  const pick = (question: string, choices: ReadonlyArray<string>) =>
    Effect.map(ask(question, choices), (answer) => choices.indexOf(answer))
  const titles = tasks.slice(0, CHOICES_SHOWN).map(({ steps }) => oneLine(steps[0].label, 70))
  // The same task may have been given twice.
  const ago = yield* pick(
    "Go back to before which task?",
    titles.map((title, at) => (titles.indexOf(title) < at ? `${title} (${at + 1} tasks ago)` : title)),
  )
  const part = ago < 0 ? undefined : Object.keys(parts)[yield* pick("Take back what?", Object.values(parts))]
  return part ? [String(ago + 1), part] : []
})

const rewind = Effect.fnUntraced(function* (typed: string) {
  const { moveOn, verdicts, refresh, state } = yield* Interaction
  const tasks = yield* conversationTasks
  if (tasks.length === 0) return "This conversation has no task to go back to. `loop rewind` lists the project's."
  const user = Option.getOrUndefined(yield* Effect.serviceOption(User))
  if (typed === "" && !user) return paragraphs(checkpointTable(tasks), `Usage: ${USAGE}`)
  const [name, word = "both", ...more] =
    typed === "" && user ? yield* askWhat(user, tasks) : wordsOf(typed.toLowerCase())
  if (name === undefined) return "Nothing was rewound."
  if (more.length > 0 || !Object.hasOwn(parts, word)) return yield* new SetupError({ message: `Usage: ${USAGE}` })
  const target = yield* findCheckpoint(tasks, name)
  // A step is a moment of the files alone.
  const part = target.step > 0 ? "files" : (word as Part)

  yield* verdicts
  const files = part === "conversation" ? undefined : yield* rewindTo(target)
  if (files?.status === "stopped") return yield* new SetupError({ message: files.message })
  const message = files?.message.replace("`loop undo`", "/undo")
  moveOn()
  const conversation = yield* Conversation
  if (part === "files") {
    if (files?.status === "rewound") yield* conversation.leaveNote(`The user ran /rewind: ${message}`)
    return message
  }
  state.attachments = []
  const wayBack = yield* rewindConversation(target.id)
  if (!files) yield* conversation.leaveNote("Files may have changed since you last read them.")
  yield* refresh
  const title = oneLine(tasks.find(({ id }) => id === target.id)?.steps[0].label ?? "", 200)
  return [message, `The conversation is as it was before "${title}". ${wayBack}`].filter(Boolean).join("\n")
})

/** The commands that show changes and take them back. */
export const rewindCommands = {
  diff: {
    summary: "Show the last task's changes, or the whole conversation's.",
    words: "[all]",
    onlyShows: true,
    run: Effect.fnUntraced(function* (typed) {
      if (!/^(all|--all|)$/i.test(typed)) return yield* new SetupError({ message: "Usage: /diff [all]" })
      const text = typed === "" ? yield* lastTaskDiff : yield* diffOfTasks(yield* conversationTasks)
      return text
        ? yield* (yield* Interaction).show({ type: "output", format: "diff", text })
        : "There are no changes to show."
    }),
  },
  undo: {
    summary: "Take back the last task's changes. Again, to bring them back.",
    words: "[--force] [--keep-git]",
    run: Effect.fnUntraced(function* (typed) {
      const words = wordsOf(typed)
      if (words.some((word) => word !== "--force" && word !== "--keep-git"))
        return yield* new SetupError({ message: "Usage: /undo [--force] [--keep-git]" })
      const { attach, moveOn, offers } = yield* Interaction
      const options = { force: words.includes("--force"), keepGit: words.includes("--keep-git") }
      const { status, message } = yield* undoLastTask(options)
      if (status === "stopped") return yield* new SetupError({ message: message.replaceAll("loop undo", "/undo") })
      if (status === "nothing") return message
      moveOn()
      offers.undone()
      // The model would go on believing in its changes.
      attach(`The user ran /undo: ${message}`)
      return message
    }),
  },
  rewind: {
    summary: "Go back N tasks: the files and the conversation, or either alone.",
    words: "[N] [files|conversation]",
    run: rewind,
  },
} satisfies SlashCommands
