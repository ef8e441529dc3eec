import * as Effect from "effect/Effect"
import { commandOf } from "./commands/index.ts"
import { handleRequest } from "./handleLine.ts"
import { Interaction } from "./Interaction.ts"
import { parseLine } from "./parseLine.ts"

/** Piped lines, each after the one before. None of them steers a task or answers a question. */
export const followScript = Effect.fnUntraced(function* (nextLine: Effect.Effect<string | undefined>) {
  const { verdicts, offers } = yield* Interaction
  while (true) {
    const request = parseLine((yield* nextLine) ?? "quit")
    if (request.kind === "quit") return yield* Effect.zipRight(verdicts, Effect.timeoutOption(offers.settled, 20_000))
    if (request.kind === "number" || commandOf(request)?.afterVerdicts) yield* Effect.zipRight(verdicts, offers.settled)
    yield* handleRequest(request)
  }
})
