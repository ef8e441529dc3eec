import * as Effect from "effect/Effect"
import { clipMiddle, paragraphs, tagged } from "../../domain/text.ts"
import { git } from "../../host/git.ts"
import { isEnvFile } from "../../host/sensitive.ts"
import { Workspace } from "../../host/Workspace.ts"
import { makeWriter, noWriter, type Writer } from "../../model/writer.ts"
import { isTestFile } from "../../task/judge/evidence.ts"
import { type Commit, changedPaths } from "./commits.ts"

const system = `You turn a commit into the issue that asked for it. You get its message and its changes to the tests.
Say what is wrong or missing, and what should happen. Give each new name, signature and message that the tests rely on.
Do not say how to change the code, even if the message does, and do not quote or mention the tests.
Reply with the issue's text alone, in at most 200 words.`

const MAX_TEST_FILES = 20

/** The model never sees the fix, so it has none to give away. */
const restate = Effect.fnUntraced(function* ({ hash, message }: Commit, write: Writer) {
  const tests = (yield* changedPaths(hash)).filter((path) => isTestFile(path) && !isEnvFile(path))
  if (tests.length === 0) return message
  const patch = ["--literal-pathspecs", "diff-tree", "--patch", "--no-ext-diff", `${hash}^`, hash, "--"]
  const diff = yield* git([...patch, ...tests.slice(0, MAX_TEST_FILES)], {
    cwd: (yield* Workspace).root,
    maxBytes: 1e6,
  })
  const request = paragraphs(
    tagged("message", clipMiddle(message, 4000)),
    tagged("test_changes", clipMiddle(diff, 12_000)),
  )
  return (yield* write(request)) ?? message
})

/** Words each task: by the model while there is one that works, else as the commit's message. */
export const makeWording = Effect.fnUntraced(function* (useModel: boolean) {
  const write = useModel ? yield* makeWriter("summary", system, "each task is its commit's message") : noWriter
  return (commit: Commit) => (write === noWriter ? Effect.succeed(commit.message) : restate(commit, write))
})
