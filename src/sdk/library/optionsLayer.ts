import type { FileSystem } from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { Conversation } from "../../agent/context/Conversation.ts"
import { Approver } from "../../agent/tools/Approver.ts"
import { makeSource } from "../../config/sources.ts"
import { Environment } from "../../domain/Environment.ts"
import { outsideLayer, projectLayer } from "../../layers.ts"
import { customModelLayer } from "../../model/custom.ts"
import type { AgentOptions } from "./types.ts"

const asSettings = ({
  model,
  judgeModel,
  escalationModel,
  attempts,
  baseUrl,
  maxIterations,
  settings,
}: AgentOptions) => {
  const named = {
    model: typeof model === "string" ? model : undefined,
    judge_model: judgeModel,
    escalation_model: escalationModel,
    attempts,
    base_url: baseUrl,
    max_iterations: maxIterations,
  }
  return { ...settings, ...Object.fromEntries(Object.entries(named).filter(([, value]) => value !== undefined)) }
}

/** A throw counts as a no. */
const approverLayer = (approve: NonNullable<AgentOptions["approve"]>) =>
  Layer.succeed(Approver, {
    approve: (request) =>
      Effect.orElseSucceed(
        Effect.tryPromise(async () => (await approve(request)) === true),
        () => false,
      ),
  })

export interface BaseOptions extends AgentOptions {
  /** In place of the disk, for the config, the state, the instructions, the extensions and the file tools. */
  readonly fileSystem?: Layer.Layer<FileSystem>
}

/** All that an agent stands on, as the options describe it. Later layers replace the defaults before them. */
export const optionsLayer = (options: BaseOptions) =>
  Layer.mergeAll(
    Conversation.saved(),
    outsideLayer({ yes: false }),
    typeof options.model === "object" ? customModelLayer(options.model) : Layer.empty,
    options.approve ? approverLayer(options.approve) : Layer.empty,
  ).pipe(
    Layer.provideMerge(
      Layer.unwrapEffect(
        Effect.map(makeSource("options", asSettings(options)), (source) =>
          projectLayer(options.directory ?? ".", [source], options.fileSystem),
        ),
      ),
    ),
    Layer.provideMerge(Layer.succeed(Environment, options.env ?? process.env)),
  )
