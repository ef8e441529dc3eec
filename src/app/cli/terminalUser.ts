import * as Effect from "effect/Effect"
import { printable } from "../../domain/text.ts"
import type { ApprovalRequest, UserService } from "../../host/User.ts"

/** Shows what would otherwise be dropped: an approval has to show all that will run. */
export const visible = (text: string) =>
  text.replace(/[^\P{C}\n]/gu, (character) => `\\u{${character.codePointAt(0)?.toString(16)}}`)

export const describeRequest = ({ action, subject, reason }: ApprovalRequest): string =>
  `${printable(reason)}\n  ${action}: ${visible(subject).replaceAll("\n", `\n${" ".repeat(action.length + 4)}`)}`

export interface Question {
  readonly text: string
  /** How to answer, in one short line. */
  readonly prompt: string
  /** A number picks one. */
  readonly choices?: ReadonlyArray<string>
  /** The letters that are a whole answer, each with its meaning. */
  readonly keys?: Readonly<Record<string, string>>
}

export const withChoices = ({ text, choices = [] }: Question): string =>
  [text, ...choices.map((choice, index) => `  ${index + 1}. ${choice}`)].join("\n")

const approvalQuestion = (request: ApprovalRequest): Question => {
  const covered = request.prefix ? ` for \`${visible(request.prefix)} …\`` : ""
  return {
    text: describeRequest(request),
    prompt: `Allow? [y]es, [a]lways${covered}, [N]o:`,
    keys: { y: "yes", a: `always${covered}`, n: "no" },
  }
}

/** A user who answers in lines. A refusal in their own words, such as "no, use pnpm", carries those words. */
export const askingUser = (ask: (question: Question) => Effect.Effect<string>): UserService => ({
  approve: Effect.fnUntraced(function* (request) {
    const answer = (yield* ask(approvalQuestion(request))).trim()
    if (/^y(es)?$/i.test(answer)) return "once"
    if (/^a(lways)?$/i.test(answer)) return "always"
    return /^(no?)?$/i.test(answer) ? "deny" : { refusal: answer }
  }),
  ask: (question, choices = []) =>
    Effect.map(
      ask({
        text: printable(question),
        choices: choices.map(printable),
        prompt: choices.length > 0 ? "A number, or your own answer:" : "Your answer:",
      }),
      (answer) => choices[Number(answer) - 1] ?? answer,
    ),
})

export const lineUser = (askLine: (question: string) => Effect.Effect<string>): UserService =>
  askingUser((question) => askLine(`${withChoices(question)}\n${question.prompt} `))

export const isUserThere = (): boolean => process.stderr.isTTY && process.stdin.isTTY

/** Asks on the terminal. The line editor lives only as long as the question, so Ctrl-C works as usual otherwise. */
export const askOnTerminal = (
  question: string,
  output: NodeJS.WritableStream = process.stderr,
): Effect.Effect<string> =>
  Effect.acquireUseRelease(
    Effect.sync(() =>
      process
        .getBuiltinModule("node:readline")
        .createInterface({ input: process.stdin, output, terminal: isUserThere() }),
    ),
    (lines) =>
      Effect.async<string>((resume) => {
        lines.on("SIGINT", () => process.emit("SIGINT", "SIGINT")).on("close", () => resume(Effect.succeed("")))
        lines.question(question, (answer) => resume(Effect.succeed(answer)))
      }),
    (lines) => Effect.sync(() => lines.close()),
  )
