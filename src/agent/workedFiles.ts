import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import { argumentsOf, type ToolCall } from "../domain/Message.ts"
import { relative, resolve } from "../domain/path.ts"
import { Workspace } from "../host/Workspace.ts"
import type { ConversationService } from "./context/Conversation.ts"
import { Instructions } from "./context/Instructions.ts"
import { Files } from "./tools/files/Files.ts"

// What a conversation keeps about the files that it works on. An agent need not have a workspace at all.

const inWorkspace = Effect.map(
  Effect.all({
    workspace: Effect.serviceOption(Workspace),
    files: Effect.serviceOption(Files),
    instructions: Effect.serviceOption(Instructions),
  }),
  (services) => Option.getOrUndefined(Option.all(services)),
)

/** Tells the file tools what the model has seen, maybe in another process or copy, so that they can spot a later change. */
export const recallSeenFiles = Effect.fnUntraced(function* (conversation: ConversationService) {
  const here = yield* inWorkspace
  if (!here) return
  here.files.known.clear()
  for (const [path, hash] of conversation.seen) here.files.known.set(resolve(here.workspace.root, path), hash)
})

/** After a reply's calls: saves what the model has now seen, and gives it the AGENTS.md of any folder that is new to it. */
export const noteWorkedFiles = Effect.fnUntraced(function* (
  conversation: ConversationService,
  calls: ReadonlyArray<ToolCall>,
) {
  const here = yield* inWorkspace
  if (!here) return
  const { workspace, files, instructions } = here
  const paths = calls.map((call) => argumentsOf(call).path).filter((path) => typeof path === "string")
  if (paths.length === 0) return
  yield* conversation.noteSeen([...files.known].map(([path, hash]) => [relative(workspace.root, path), hash]))
  for (const text of (yield* Effect.forEach(paths, instructions.localTo)).flat()) {
    if (!conversation.messages().some((message) => message.text === text))
      yield* conversation.append({ role: "user", text, synthetic: true })
  }
})
