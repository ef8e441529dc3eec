import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { Conversation } from "../../../agent/context/Conversation.ts"
import { Events } from "../../../domain/Event.ts"
import { SetupError } from "../../../domain/errors.ts"
import { toRemember } from "../../../domain/Knowledge.ts"
import { paragraphs, tagged } from "../../../domain/text.ts"
import { User } from "../../../host/User.ts"
import { outsideLayer, projectLayer, userAgentLayer, warnOfConfig } from "../../../layers.ts"
import { runTask } from "../../../task/runTask.ts"
import { type Parsed, type runFlags, testFlagOf } from "../flags.ts"
import { readContextFile, readPipedInput } from "../input.ts"
import { report } from "../output.ts"
import { jsonRenderer } from "../render.ts"
import { askOnTerminal, isUserThere, lineUser } from "../terminalUser.ts"

const isolation = Effect.promise(() => import("../../../task/isolate/runIsolated.ts"))

const askForList = Effect.fnUntraced(function* (question: string) {
  const answers: Array<string> = []
  for (let answer = yield* askOnTerminal(question); answer.trim(); answer = yield* askOnTerminal(question))
    answers.push(answer)
  return answers
})

/** From the arguments and what is piped in, or else by asking. */
const readTask = Effect.fnUntraced(function* (flags: Parsed<typeof runFlags>) {
  const typed = flags.task.join(" ").trim()
  const files = yield* Effect.forEach(flags.context, readContextFile)
  const piped = (yield* readPipedInput(typed !== "")).trim()
  const given = typed ? paragraphs(typed, tagged("stdin", piped)) : piped
  const asks = given === "" && isUserThere()
  const text = asks ? (yield* askOnTerminal("Task: ")).trim() : given
  if (text === "") return yield* new SetupError({ message: 'No task was given. Try: loop run "fix the failing test"' })
  const orAsk = (criteria: Array<string>, question: string) =>
    asks && criteria.length === 0 ? askForList(question) : Effect.succeed(criteria)
  return {
    text: paragraphs(text, ...files),
    typed: typed || text,
    success: yield* orAsk(flags.success, "Success criterion (Enter to go on): "),
    failure: yield* orAsk(flags.failure, "Failure criterion (Enter to start): "),
    testCommand: testFlagOf(flags) || undefined,
  }
})

export const run = (flags: Parsed<typeof runFlags>) => {
  const { directory, overrides } = flags
  // Only typed words make a rule: piped text may be anyone's.
  const rule = toRemember(flags.task.join(" "))
  if (rule)
    return Effect.flatMap(
      Effect.promise(() => import("./learned.ts")),
      (learned) => learned.run({ ...flags, words: ["add", rule] }),
    )
  const services = Conversation.saved(flags).pipe(
    Layer.provideMerge(outsideLayer({ yes: flags.yes })),
    Layer.provideMerge(projectLayer(directory, overrides)),
    Layer.provideMerge(isUserThere() ? Layer.succeed(User, lineUser(askOnTerminal)) : Layer.empty),
  )
  const running = Effect.gen(function* () {
    yield* warnOfConfig
    const task = yield* readTask(flags)
    const { result } = flags.isolate
      ? yield* (yield* isolation).runIsolated(userAgentLayer, task)
      : yield* Effect.provide(runTask(task), userAgentLayer)
    // Whoever reads the JSON may show only stderr to a user.
    if (flags.json && result.status === "error") yield* report(`loop: ${result.reason}`, "red")
    return result.exitCode
  }).pipe(Effect.provide(services))
  return flags.json ? Effect.provideService(running, Events, jsonRenderer) : running
}
