import type { AgentContext, PermissionOption, ToolCallUpdate } from "@agentclientprotocol/sdk"
import * as Effect from "effect/Effect"
import { Caller } from "../../agent/AgentRun.ts"
import { randomName } from "../../domain/id.ts"
import { bullets, paragraphs } from "../../domain/text.ts"
import type { UserService } from "../../host/User.ts"
import { describeRequest, visible } from "../cli/terminalUser.ts"
import type { Renderer } from "./renderer.ts"
import { outputContent } from "./toolCalls.ts"

export interface Editor {
  readonly client: AgentContext
  /** Whether it can show a form, for the agent's questions. */
  readonly hasForms: boolean
}

/** The user, as reached through an editor. Any answer but a plain yes, a failed request included, is a no. */
export const editorUser = ({ client, hasForms }: Editor, sessionId: () => string, renderer: Renderer): UserService => ({
  approve: Effect.fnUntraced(function* (request) {
    const caller = yield* Caller
    const call = caller && renderer.runningCall(caller.callId)
    const toolCall: ToolCallUpdate = {
      toolCallId: call?.toolCallId ?? randomName(),
      kind: call?.kind ?? "execute",
      title: `${request.action} ${visible(request.subject)}`,
      rawInput: call?.rawInput,
      content: [outputContent(describeRequest(request)), ...(call?.content ?? [])],
    }
    const options: Array<PermissionOption> = [
      { optionId: "once", kind: "allow_once", name: "Allow" },
      {
        optionId: "always",
        kind: "allow_always",
        name: `Always allow ${request.prefix ? `${visible(request.prefix)} …` : "this"}`,
      },
      { optionId: "deny", kind: "reject_once", name: "Deny" },
    ]
    const chosen = yield* Effect.tryPromise(() =>
      client.request("session/request_permission", { sessionId: sessionId(), toolCall, options }),
    ).pipe(
      Effect.map(({ outcome }) => (outcome.outcome === "selected" ? outcome.optionId : "deny")),
      Effect.orElseSucceed(() => "deny"),
    )
    return chosen === "once" || chosen === "always" ? chosen : "deny"
  }),

  ask: (question, choices = []) => {
    const text = paragraphs(question, bullets(choices))
    if (!hasForms) return Effect.as(renderer.show({ type: "output", format: "markdown", text }), "")
    const properties = { answer: { type: "string", title: "Your answer" } } as const
    return Effect.tryPromise(() =>
      client.request("elicitation/create", {
        mode: "form",
        sessionId: sessionId(),
        message: text,
        requestedSchema: { type: "object", properties, required: ["answer"] },
      }),
    ).pipe(
      Effect.map(({ action, content }: { action: string; content?: unknown }) =>
        action === "accept" ? String((content as { answer?: unknown } | null)?.answer ?? "") : "",
      ),
      Effect.orElseSucceed(() => ""),
    )
  },
})
