import * as Effect from "effect/Effect"
import { SetupError } from "../../../domain/errors.ts"
import { describeJob } from "../../../host/shell/jobs.ts"
import { Shell } from "../../../host/shell/Shell.ts"
import type { SlashCommands } from "../SlashCommand.ts"

export const jobCommands: SlashCommands = {
  jobs: {
    summary: "List dev servers and watchers, show the output of one, or stop it",
    words: "[N | stop N]",
    anytime: true,
    run: Effect.fnUntraced(function* (typed) {
      const { jobs } = yield* Shell
      if (typed.trim() === "") return jobs.list().map(describeJob).join("\n") || "No jobs. Start one with !COMMAND &"
      const [, stop, number] = /^(stop\s+)?(\d+)$/.exec(typed.trim()) ?? []
      if (!number) return yield* new SetupError({ message: "Use /jobs, /jobs N or /jobs stop N." })
      if (stop) return describeJob(yield* jobs.stop(Number(number)))
      return (yield* jobs.output(Number(number))) || "(no output)"
    }),
  },
}
