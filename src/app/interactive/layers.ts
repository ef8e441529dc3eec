import * as Layer from "effect/Layer"
import { Conversation, type ResumeOptions } from "../../agent/context/Conversation.ts"
import { customAgentLayer, optimizerLayer, outsideLayer, type projectLayer } from "../../layers.ts"
import { ModelChoice } from "./ModelChoice.ts"

export type ProjectServices = Layer.Layer.Success<ReturnType<typeof projectLayer>>

/** What an interaction has on top of its project. */
export const interactionLayer = (flags: ResumeOptions & { readonly yes?: boolean }, isScript: boolean) =>
  Layer.mergeAll(customAgentLayer({ waitsForServers: isScript }), Conversation.saved(flags), optimizerLayer).pipe(
    Layer.provideMerge(ModelChoice.layer({ mayDownload: flags.yes })),
    Layer.provideMerge(outsideLayer({ yes: flags.yes ?? false })),
  )
