import * as Chunk from "effect/Chunk"
import * as Effect from "effect/Effect"
import * as Fiber from "effect/Fiber"
import * as Mailbox from "effect/Mailbox"
import * as Stream from "effect/Stream"
import { SetupError } from "../../domain/errors.ts"
import { clipMiddle, paragraphs, tagged } from "../../domain/text.ts"
import { Secrets } from "../../host/Secrets.ts"
import { describeJob } from "../../host/shell/jobs.ts"
import { Shell } from "../../host/shell/Shell.ts"
import { Interaction } from "./Interaction.ts"

const SECONDS = 3600
/** Past this, only the end of the output is shown, so that a runaway command cannot bury the conversation. */
const SHOWN_BYTES = 200_000
const LAST_LINES = 20
const TOLD_CHARACTERS = 8000

/** A progress bar draws over itself, and only its last state is worth a line. */
export const asDrawn = (line: string) => line.split("\r").findLast(Boolean) ?? ""

/** Shows a command's output, in whole lines as they come. */
const relay = Effect.fnUntraced(function* (show: (text: string) => Effect.Effect<void>) {
  const { mask } = yield* Secrets
  const chunks = yield* Mailbox.make<Uint8Array>()
  let room = SHOWN_BYTES
  const printing = yield* Mailbox.toStream(chunks).pipe(
    Stream.decodeText(),
    Stream.splitLines,
    Stream.runForEachChunk((lines) =>
      lines.length > 0 ? show(mask(Chunk.join(Chunk.map(lines, asDrawn), "\n"))) : Effect.void,
    ),
    Effect.forkScoped,
  )
  return {
    onOutput: (chunk: Buffer) => {
      if (room > 0) chunks.unsafeOffer(chunk.subarray(0, room))
      room -= chunk.length
    },
    flush: Effect.zipRight(chunks.end, Fiber.await(printing)),
    wasCut: () => room < 0,
  }
})

/** `!command`. It is the user's own, so it runs outside the sandbox. The model hears of it with the next task. */
export const runShellLine = Effect.fnUntraced(function* (command: string) {
  if (command === "") return yield* new SetupError({ message: "Put a command after the !, as in !git status." })
  if (/^cd( [^;&|\n]*)?$/.test(command))
    return yield* new SetupError({ message: `Each command starts in the working folder. Try !${command} && …` })
  const interaction = yield* Interaction
  const shell = yield* Shell
  const shown: Array<string> = []
  const show = (text: string) =>
    Effect.suspend(() => {
      shown.push(text)
      return interaction.show({ type: "output", text })
    })
  // Even an interrupted one: a server's error is often what the next task is about.
  yield* Effect.addFinalizer(() =>
    Effect.sync(() =>
      interaction.attach(
        tagged("command_run_by_user", `$ ${command}\n${clipMiddle(shown.join("\n"), TOLD_CHARACTERS)}`),
      ),
    ),
  )

  if (/[^&]&$/.test(command.trim())) {
    const job = yield* shell.jobs.start(command, "approved")
    return yield* show(
      paragraphs(yield* shell.jobs.output(job.id), describeJob(job), `Its output is in ${job.log}. See /jobs.`),
    )
  }

  const { onOutput, flush, wasCut } = yield* relay(show)
  const { exitCode, output } = yield* shell
    .run(command, { mode: "approved", timeoutSeconds: SECONDS, onOutput })
    .pipe(Effect.ensuring(Effect.zipRight(flush, shell.stopAll)))
  if (wasCut()) yield* show(["[… output left out …]", ...output.trimEnd().split("\n").slice(-LAST_LINES)].join("\n"))
  if (exitCode !== 0) yield* show(`[exit code ${exitCode}]`)
  if (shown.length === 0) yield* show("(no output)")
}, Effect.scoped)
