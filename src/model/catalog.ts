import type { Wire } from "./Provider.ts"
import { OLLAMA_WINDOW } from "./Provider.ts"

export interface ProviderEntry {
  /** Loaded only when the provider is used. */
  readonly wire: () => Promise<Wire>
  /** The first that is set holds the key. */
  readonly keyVariables: ReadonlyArray<string>
  readonly keyOptional?: boolean
  readonly baseUrl?: string
  readonly baseUrlVariable?: string
  /** Holds more headers, as lines of `Name: value`. */
  readonly headersVariable?: string
  /** Added to a base URL that names no version, as the vendor's own tools take the host alone. */
  readonly apiPath?: string
  readonly model?: string
  readonly cheapModel?: string
  /** `server`: it may well be on this machine, so it gets more time, and is asked for its models and their windows. */
  readonly runs?: "server" | "in-process"
  /** The window to assume until the real one is known. */
  readonly usualWindow?: number
  /** Its name in the price library. */
  readonly pricedAs?: string
  readonly free?: boolean
}

const responses = () => import("./wire/responses.ts")
const chat = () => import("./wire/chat.ts")

/** In the order that detection tries them. Each default model has a known price, so that `--max-cost` holds. */
export const catalog: Readonly<Record<string, ProviderEntry>> = {
  openai: {
    wire: responses,
    keyVariables: ["OPENAI_API_KEY"],
    baseUrl: "https://api.openai.com/v1",
    baseUrlVariable: "OPENAI_BASE_URL",
    model: "gpt-6.1-sol",
    cheapModel: "gpt-6-luna",
    pricedAs: "openai",
  },
  anthropic: {
    wire: () => import("./wire/anthropic.ts"),
    keyVariables: ["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"],
    baseUrl: "https://api.anthropic.com",
    baseUrlVariable: "ANTHROPIC_BASE_URL",
    headersVariable: "ANTHROPIC_CUSTOM_HEADERS",
    apiPath: "/v1",
    model: "claude-sonnet-5-5",
    cheapModel: "claude-haiku-5-5",
    pricedAs: "anthropic",
  },
  google: {
    wire: () => import("./wire/gemini.ts"),
    keyVariables: ["GEMINI_API_KEY", "GOOGLE_API_KEY"],
    baseUrl: "https://generativelanguage.googleapis.com",
    baseUrlVariable: "GOOGLE_GEMINI_BASE_URL",
    apiPath: "/v1beta",
    model: "gemini-3.8-flash",
    cheapModel: "gemini-3.5-flash-lite",
    pricedAs: "google",
  },
  azure: {
    wire: responses,
    keyVariables: ["AZURE_OPENAI_API_KEY"],
    baseUrlVariable: "AZURE_OPENAI_ENDPOINT",
    apiPath: "/openai/v1",
    // A deployment is named after its model unless its owner chose otherwise.
    model: "gpt-6.1-sol",
    pricedAs: "azure",
  },
  bedrock: {
    wire: () => import("./wire/bedrock.ts"),
    keyVariables: ["AWS_BEARER_TOKEN_BEDROCK"],
    keyOptional: true,
    baseUrl: "https://bedrock-runtime.REGION.amazonaws.com",
    baseUrlVariable: "AWS_ENDPOINT_URL_BEDROCK_RUNTIME",
    model: "global.anthropic.claude-sonnet-5-5",
    cheapModel: "global.anthropic.claude-haiku-5-5",
    pricedAs: "aws",
  },
  openrouter: {
    wire: chat,
    keyVariables: ["OPENROUTER_API_KEY"],
    baseUrl: "https://openrouter.ai/api/v1",
    baseUrlVariable: "OPENROUTER_BASE_URL",
    model: "anthropic/claude-sonnet-5.5",
    cheapModel: "anthropic/claude-haiku-5.5",
    pricedAs: "openrouter",
  },
  groq: {
    wire: chat,
    keyVariables: ["GROQ_API_KEY"],
    baseUrl: "https://api.groq.com",
    baseUrlVariable: "GROQ_BASE_URL",
    apiPath: "/openai/v1",
    model: "openai/gpt-oss-120b",
    cheapModel: "openai/gpt-oss-20b",
    pricedAs: "groq",
  },
  deepseek: {
    wire: chat,
    keyVariables: ["DEEPSEEK_API_KEY"],
    baseUrl: "https://api.deepseek.com",
    baseUrlVariable: "DEEPSEEK_BASE_URL",
    model: "deepseek-v4-pro",
    cheapModel: "deepseek-flash",
    pricedAs: "deepseek",
  },
  compat: {
    wire: chat,
    keyVariables: ["COMPAT_API_KEY"],
    keyOptional: true,
    baseUrlVariable: "COMPAT_BASE_URL",
    runs: "server",
  },
  ollama: {
    wire: () => import("./wire/ollama.ts"),
    keyVariables: ["OLLAMA_API_KEY"],
    keyOptional: true,
    baseUrl: "http://127.0.0.1:11434",
    baseUrlVariable: "OLLAMA_HOST",
    usualWindow: OLLAMA_WINDOW,
    runs: "server",
    free: true,
  },
  lmstudio: {
    wire: chat,
    keyVariables: ["LM_API_TOKEN"],
    keyOptional: true,
    baseUrl: "http://127.0.0.1:1234",
    baseUrlVariable: "LM_STUDIO_BASE_URL",
    apiPath: "/v1",
    runs: "server",
    free: true,
  },
  local: {
    wire: () => import("./local/connect.ts"),
    keyVariables: [],
    model: "unsloth/Qwen3.5-4B-GGUF:Q4_K_M",
    runs: "in-process",
    free: true,
  },
  echo: { wire: () => import("./wire/echo.ts"), keyVariables: [], model: "echo", runs: "in-process", free: true },
}

/** The catalog's name for a provider, however it was typed. */
export const providerName = (typed: string): string | undefined => {
  const wanted = typed.trim().toLowerCase()
  return Object.keys(catalog).find((name) => name === (wanted === "gemini" ? "google" : wanted))
}

/** Splits `provider/model`. A model's own name may hold slashes, so only a known provider counts as a prefix. */
export const splitModelId = (id: string): { provider: string | undefined; model: string } => {
  const [first = "", ...rest] = id.split("/")
  const provider = providerName(first)
  return provider ? { provider, model: rest.join("/") } : { provider, model: id }
}

/** `echo` has no opinion, so a task that it would judge goes unjudged. */
export const canJudge = (modelId: string): boolean => splitModelId(modelId).provider !== "echo"
