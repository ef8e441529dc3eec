import * as Layer from "effect/Layer"
import { Conversation, type ResumeOptions } from "../../agent/context/Conversation.ts"
import { WaitsForServers } from "../../agent/extensions/mcp/servers.ts"
import { optimizerLayer, outsideLayer, type projectLayer, userAgentLayer } from "../../layers.ts"
import { ModelChoice } from "./ModelChoice.ts"

export type ProjectServices = Layer.Layer.Success<ReturnType<typeof projectLayer>>

/** What an interaction has on top of its project. */
export const interactionLayer = (flags: ResumeOptions & { readonly yes?: boolean }, isScript: boolean) =>
  Layer.mergeAll(userAgentLayer, Conversation.saved(flags), optimizerLayer).pipe(
    Layer.provide(Layer.succeed(WaitsForServers, isScript)),
    Layer.provideMerge(ModelChoice.layer),
    Layer.provideMerge(outsideLayer({ yes: flags.yes ?? false })),
  )
