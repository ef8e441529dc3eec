import * as Effect from "effect/Effect"
import { findCommands } from "../../../agent/extensions/commands/find.ts"
import { bullets, paragraphs } from "../../../domain/text.ts"
import { table } from "../../cli/output.ts"
import type { Request } from "../parseLine.ts"
import type { SlashCommand, SlashCommands } from "../SlashCommand.ts"
import { conversationCommands } from "./conversation.ts"
import { everydayCommands } from "./everyday.ts"
import { jobCommands } from "./jobs.ts"
import { learningCommands } from "./learning.ts"
import { projectCommands } from "./project.ts"
import { review } from "./review.ts"
import { rewindCommands } from "./rewind.ts"

const LONGEST_USAGE = 24

const help = Effect.gen(function* () {
  const { problems } = yield* findCommands
  const rows = (yield* listCommands).flatMap(({ name, words, summary }) => {
    const usage = `/${name} ${words}`
    return usage.length > LONGEST_USAGE
      ? [
          [`/${name} …`, summary],
          ["", usage],
        ]
      : [[usage, summary]]
  })
  return paragraphs(
    table([
      ...rows,
      [],
      ["!COMMAND", "Run a command of your own. The model sees its output with your next task."],
      ["@PATH", "Attach a file, an image or a folder's listing."],
      ["1, 2, …", "Take up that suggestion of the judge's."],
    ]),
    table([
      ["Keys in the UI:", ""],
      ["Esc, Esc Esc", "Interrupt; rewind"],
      ["Ctrl-J, Ctrl-G", "Start a new line; write in $EDITOR"],
      ["Ctrl-R, Ctrl-V", "Search earlier prompts; paste an image"],
      ["Ctrl-O, Shift-Tab", "Show the last tool's whole output; switch plan mode"],
    ]),
    problems.length > 0 && `Problems:\n${bullets(problems)}`,
  )
})

/** The commands of the UI and the REPL. To add one, add an entry. */
const commands: SlashCommands = {
  help: { summary: "List the commands and keys.", anytime: true, run: () => help },
  ...conversationCommands,
  ...rewindCommands,
  review,
  ...projectCommands,
  ...jobCommands,
  ...learningCommands,
  ...everydayCommands,
  quit: {
    summary: "Leave, once the verdicts are in.",
    // `parseLine` takes it as the end of the input.
    run: () => Effect.void,
  },
}

export const builtIn = (name: string): SlashCommand | undefined =>
  Object.hasOwn(commands, name.toLowerCase()) ? commands[name.toLowerCase()] : undefined

export const commandOf = (request: Request) => (request.kind === "command" ? builtIn(request.name) : undefined)

/** What other agents call our commands. */
export const otherNames = new Map([
  ["new", "clear"],
  ["reset", "clear"],
  ["usage", "cost"],
  ...["config", "doctor", "hooks", "mcp"].map((name) => [name, "status"] as const),
])

/** The built-in commands, then Markdown commands and skills. They are looked for each time, so a new one just works. */
export const listCommands = Effect.map(findCommands, (found) => [
  ...Object.entries(commands)
    .filter(([name, { givesWay }]) => !(givesWay && found.commands.some((own) => own.name.toLowerCase() === name)))
    .map(([name, { words = "", summary }]) => ({ name, words, summary })),
  ...found.commands
    .filter(({ name }) => !builtIn(name) || builtIn(name)?.givesWay)
    .map(({ name, argumentHint, description }) => ({ name, words: argumentHint, summary: description })),
])
