import { availableParallelism } from "node:os"
import * as Effect from "effect/Effect"
import { messageOf, SetupError } from "../../domain/errors.ts"
import { withoutProviderKeys } from "../../host/Secrets.ts"
import type { Installed } from "./acquire.ts"
import { ENGINE, importEngine } from "./engine.ts"
import type { Llama } from "./llama.ts"
import { type InTurn, takeTurns } from "./turns.ts"

/** Enough for real tasks. A model's full window would take more memory than its weights. */
export const USUAL_WINDOW = 32_768

export interface LoadedModel {
  readonly llama: Llama
  readonly window: number
  readonly parameters: number
  readonly inTurn: InTurn
}

/** One copy of the weights serves every role and replay, whichever layers they run on. It lasts as long as the process. */
const loaded = new Map<string, Promise<LoadedModel>>()

const realEnvironment = process.env

/** The engine tries its binary in a child process, with a copy of `process.env`. Keys stay readable, but are not copied. */
const withKeysUnlisted = async <A>(operation: () => Promise<A>): Promise<A> => {
  process.env = Object.setPrototypeOf(withoutProviderKeys(realEnvironment), realEnvironment)
  try {
    return await operation()
  } finally {
    process.env = realEnvironment
  }
}

const start = async ({ engine, weights }: Installed, window: number | undefined): Promise<LoadedModel> => {
  let complaint = ""
  const failed = (what: string, advice: string) => (error: unknown) => {
    const why = [messageOf(error), complaint].filter(Boolean).join(": ")
    throw new SetupError({ message: `Could not load ${what} (${why}). ${advice}` })
  }
  const brokenEngine = failed(ENGINE, `Delete ${engine} to install it afresh, or use a model server.`)
  const { getLlama, LlamaChat } = await importEngine(engine).catch(brokenEngine)
  // With `never`, the engine fetches and compiles nothing by itself.
  const llama = await withKeysUnlisted(() =>
    getLlama({
      build: "never",
      progressLogs: false,
      logLevel: "error",
      logger: (_, message) => {
        complaint ||= message.trim()
      },
    }),
  ).catch(brokenEngine)
  // Its own choice is at least four, and threads without a core of their own stall all the others.
  llama.maxThreads = Math.min(llama.cpuMathCores, availableParallelism())

  const model = await llama.loadModel({ modelPath: weights }).catch(failed(weights, "Is it a whole GGUF file?"))
  const open = async (contextSize: number | { max: number }) => {
    // The process cannot exit in the middle of a batch, and a CPU gains little from large ones.
    const context = await model.createContext({ contextSize, batchSize: llama.gpu ? undefined : 128 })
    const chat = new LlamaChat({ contextSequence: context.getSequence() })
    // Else every file would be read with its quotes and line ends escaped, which the model's own template never does.
    if ("_flatFunctionResultString" in chat.chatWrapper) chat.chatWrapper._flatFunctionResultString = true
    return chat
  }
  const first = await open(window ?? { max: Math.min(USUAL_WINDOW, model.trainContextSize) }).catch(
    failed(weights, "Lower providers.local.context_window, or use a smaller model."),
  )
  const { contextSize } = first.sequence
  return {
    llama,
    window: contextSize,
    parameters: model.fileInsights.totalParameters,
    inTurn: takeTurns(first, () => open(contextSize)),
  }
}

export const loadModel = (installed: Installed, window: number | undefined): Effect.Effect<LoadedModel, SetupError> => {
  const key = `${window} ${installed.weights}`
  return Effect.tryPromise({
    try: () => {
      const loading = loaded.get(key) ?? start(installed, window)
      loaded.set(key, loading)
      return loading
    },
    catch: (error) => {
      loaded.delete(key)
      return error instanceof SetupError
        ? error
        : new SetupError({ message: `Could not load ${installed.weights}: ${messageOf(error)}` })
    },
  })
}
