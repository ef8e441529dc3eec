import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { Conversation } from "../../../agent/context/Conversation.ts"
import { Events, notice } from "../../../domain/Event.ts"
import { SetupError } from "../../../domain/errors.ts"
import { toRemember } from "../../../domain/Knowledge.ts"
import { paragraphs, tagged } from "../../../domain/text.ts"
import { User } from "../../../host/User.ts"
import { LoadedConfig, outsideLayer, projectLayer, userAgentLayer } from "../../../layers.ts"
import { runTask } from "../../../task/runTask.ts"
import { defineCommand, type Invocation } from "../Command.ts"
import { taskFlags } from "../flags.ts"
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
const readTask = Effect.fnUntraced(function* ({ words, flags }: Invocation<typeof taskFlags>) {
  const typed = words.join(" ").trim()
  const files = yield* Effect.forEach(flags.context ?? [], readContextFile)
  const piped = (yield* readPipedInput(typed !== "")).trim()
  const given = typed ? paragraphs(typed, tagged("stdin", piped)) : piped
  const asks = given === "" && isUserThere()
  const text = asks ? (yield* askOnTerminal("Task: ")).trim() : given
  if (text === "") return yield* new SetupError({ message: 'No task was given. Try: loop run "fix the failing test"' })
  return {
    text: paragraphs(text, ...files),
    success: flags.success ?? (asks ? yield* askForList("Success criterion (Enter to go on): ") : []),
    failure: flags.failure ?? (asks ? yield* askForList("Failure criterion (Enter to start): ") : []),
    testCommand: flags.test || undefined,
  }
})

export const command = defineCommand({
  summary: "Do one task. The answer goes to stdout; progress, verdict and cost go to stderr.",
  words: "[TASK…]",
  flags: taskFlags,
  run: (invocation) => {
    const { flags, directory, overrides } = invocation
    // Only typed words make a rule: piped text may be anyone's.
    const rule = toRemember(invocation.words.join(" "))
    if (rule)
      return Effect.flatMap(
        Effect.promise(() => import("./learned.ts")),
        ({ command }) => command.run({ ...invocation, words: ["add", rule] }),
      )
    const services = Conversation.saved(flags).pipe(
      Layer.provideMerge(outsideLayer({ yes: flags.yes ?? false })),
      Layer.provideMerge(projectLayer(directory, overrides)),
      Layer.provideMerge(isUserThere() ? Layer.succeed(User, lineUser(askOnTerminal)) : Layer.empty),
    )
    const running = Effect.gen(function* () {
      const { warning } = yield* LoadedConfig
      if (warning) yield* notice(warning)
      const task = yield* readTask(invocation)
      const { result } = flags.isolate
        ? yield* (yield* isolation).runIsolated(userAgentLayer, task)
        : yield* Effect.provide(runTask(task), userAgentLayer)
      // Whoever reads the JSON may show only stderr to a user.
      if (flags.json && result.status === "error") yield* report(`loop: ${result.reason}`, "red")
      return result.exitCode
    }).pipe(Effect.provide(services))
    return flags.json ? Effect.provideService(running, Events, jsonRenderer) : running
  },
})
