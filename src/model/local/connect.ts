import * as Effect from "effect/Effect"
import * as Stream from "effect/Stream"
import { ProviderError, type SetupError } from "../../domain/errors.ts"
import { type Endpoint, type Provider, replyCap } from "../Provider.ts"
import { FEW_PARAMETERS } from "../servers.ts"
import { acquire, findInstalled } from "./acquire.ts"
import { type LoadedModel, loadModel, USUAL_WINDOW } from "./load.ts"
import { reply } from "./reply.ts"

/** Downloads what is missing, if the user agrees, and loads the model. It costs next to nothing the second time. */
export const prepare = ({ model, contextWindow, mayDownload }: Endpoint): Effect.Effect<LoadedModel, SetupError> =>
  Effect.flatMap(acquire(model, { mayDownload }), (installed) => loadModel(installed, contextWindow))

/** The model, if it is on the disk. Asking about a model never starts a download. */
const loadInstalled = ({ model, contextWindow }: Endpoint) =>
  Effect.flatMap(Effect.flatten(findInstalled(model)), (installed) => loadModel(installed, contextWindow))

export const isWeakAtTools = (endpoint: Endpoint): Effect.Effect<boolean> =>
  Effect.match(loadInstalled(endpoint), {
    onSuccess: ({ parameters }) => parameters < FEW_PARAMETERS,
    onFailure: () => false,
  })

/** The window that the model was loaded with. */
export const contextWindow = (endpoint: Endpoint): Effect.Effect<number> =>
  loadInstalled(endpoint).pipe(
    Effect.map(({ window }) => window),
    Effect.orElseSucceed(() => endpoint.contextWindow ?? USUAL_WINDOW),
  )

/** A GGUF model, run in this process. */
export const connect =
  (endpoint: Endpoint): Provider =>
  (request) =>
    prepare(endpoint).pipe(
      Effect.mapBoth({
        onSuccess: (model) => reply(model, request, replyCap(request, endpoint)),
        onFailure: ({ message }) => new ProviderError({ kind: "final", message }),
      }),
      Stream.unwrap,
    )
