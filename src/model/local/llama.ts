// The part of node-llama-cpp that loop uses. It is no dependency, so its own types are not at hand.

export type JsonSchema = Readonly<Record<string, unknown>>

/** Text or a thought. `raw` holds the very tokens, so that sending it back finds them in the cache. */
export type Said = string | { type: "segment"; segmentType: "thought" | "comment"; text: string; ended: boolean }

export interface FunctionCall {
  type: "functionCall"
  name: string
  params: unknown
  result: string
  rawCall?: unknown
  startsNewChunk: boolean
}

export type HistoryItem =
  | { type: "system"; text: string }
  | { type: "user"; text: string }
  | { type: "model"; response: Array<Said | FunctionCall> }

export type Functions = Record<string, { description: string; params: JsonSchema }>

export interface ChatResponse {
  fullResponse: Array<Said>
  functionCalls?: Array<{ functionName: string; params: unknown; raw: unknown }>
  metadata: { stopReason: string }
}

export interface Chat {
  readonly model: { readonly tokenizer: unknown }
  readonly context: { readonly memoryUsage: { ram: number; vram: number } }
  readonly sequence: {
    readonly contextSize: number
    readonly tokenMeter: { getState(): { usedInputTokens: number; usedOutputTokens: number } }
  }
  readonly chatWrapper: {
    readonly settings: { segments?: { thought?: { openOnResponseStart?: boolean } } }
    /** Only for Qwen models: whether a result is passed on as it is, and not as a JSON string. */
    _flatFunctionResultString?: boolean
    generateContextState(options: { chatHistory: Array<HistoryItem>; availableFunctions?: Functions }): {
      contextText: { tokenize(tokenizer: unknown): Array<number> }
    }
  }
  generateResponse(
    history: Array<HistoryItem>,
    options: {
      functions?: Functions
      grammar?: unknown
      maxTokens: number
      budgets: { thoughtTokens: number; includeCurrentResponse: false }
      temperature: number
      topK: number
      topP: number
      repeatPenalty: false
      signal: AbortSignal
      onResponseChunk(chunk: { type?: "segment"; text: string }): void
    },
  ): Promise<ChatResponse>
}

interface Weights {
  readonly trainContextSize: number
  readonly fileInsights: { readonly totalParameters: number }
  createContext(options: {
    contextSize: number | { max: number }
    batchSize?: number
  }): Promise<{ getSequence(): unknown }>
}

export interface Llama {
  readonly gpu: string | false
  maxThreads: number
  readonly cpuMathCores: number
  loadModel(options: { modelPath: string }): Promise<Weights>
  createGrammarForJsonSchema(schema: JsonSchema): Promise<unknown>
}

export interface LlamaLibrary {
  getLlama(options: {
    build: "never"
    progressLogs: false
    logLevel: "error"
    logger(level: string, message: string): void
  }): Promise<Llama>
  readonly LlamaChat: new (options: { contextSequence: unknown }) => Chat
}
