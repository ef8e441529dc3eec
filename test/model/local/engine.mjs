// A stand-in for node-llama-cpp. Its weights are JSON: what the agent does first, and what any grammar gives.
import { appendFileSync, readFileSync } from "node:fs"
import { setTimeout } from "node:timers/promises"

export const getLlama = async () => llama({ ...process.env })

/** `copied` is what the real engine would hand to its child process. */
const llama = (copied) => ({
  cpuMathCores: 1,
  createGrammarForJsonSchema: async (schema) => schema,
  loadModel: async ({ modelPath }) => {
    const script = JSON.parse(readFileSync(modelPath, "utf8"))
    const log = (entry) => appendFileSync(`${modelPath}.log`, `${JSON.stringify(entry)}\n`)
    log({ loaded: true, variables: Object.keys(copied) })
    const tokenMeter = { getState: () => ({ usedInputTokens: 0, usedOutputTokens: 0 }) }
    return {
      trainContextSize: 8192,
      fileInsights: { totalParameters: script.parameters ?? 8e9 },
      createContext: async ({ contextSize }) => ({
        getSequence: () => ({ contextSize: contextSize.max ?? contextSize, tokenMeter, script, log }),
      }),
    }
  },
})

export class LlamaChat {
  model = {}
  context = { memoryUsage: { ram: 1, vram: 0 } }
  chatWrapper = {
    settings: { segments: { thought: { openOnResponseStart: true } } },
    generateContextState: (state) => ({ contextText: { tokenize: () => JSON.stringify(state).match(/.{1,4}/g) } }),
  }

  constructor({ contextSequence }) {
    this.sequence = contextSequence
  }

  async generateResponse(history, { grammar, functions, maxTokens, signal, onResponseChunk }) {
    const { script, log } = this.sequence
    log({ history, functions, maxTokens })
    const { response } = history.at(-1)
    while (history.at(-2).text === "babble") {
      onResponseChunk({ text: "la " })
      await setTimeout(5, undefined, { signal })
    }
    const metadata = { stopReason: "eogToken" }
    if (functions && response.length === 0)
      return { fullResponse: [], functionCalls: [{ ...script.call, raw: "raw call" }], metadata }
    const text = grammar ? JSON.stringify(script.verdict) : "Done."
    // As in the real engine, a grammar holds a model inside the thought that its reply opens with.
    onResponseChunk({ type: grammar && response.length === 0 ? "segment" : undefined, text })
    return { fullResponse: [text], metadata }
  }
}
