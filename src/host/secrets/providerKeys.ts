import type { Variables } from "../../domain/Environment.ts"
import { isPlaceholder } from "./values.ts"

const providerKey =
  /_API_KEY$|^(ANTHROPIC_(AUTH_TOKEN|CUSTOM_HEADERS)|LM_API_TOKEN|HF_TOKEN|AWS_(ACCESS_KEY_ID|SECRET_ACCESS_KEY|SESSION_TOKEN|BEARER_TOKEN_BEDROCK|CONTAINER_AUTHORIZATION_TOKEN))$/
const modelVendor =
  /^(ANTHROPIC|(AZURE_)?OPENAI|OPENROUTER|GEMINI|GOOGLE|GROQ|DEEPSEEK|MISTRAL|XAI|OLLAMA|COMPAT|BRAVE)_/

const keeping = (env: Variables, isKept: (name: string, value: string) => boolean): Variables =>
  Object.fromEntries(Object.entries(env).filter(([name, value = ""]) => !providerKey.test(name) || isKept(name, value)))

export const withoutProviderKeys = (env: Variables): Variables => keeping(env, () => false)

/** The user's tests also get the keys of services that are not models, and made-up keys such as `test-key`. */
export const variablesForTests = (env: Variables): Variables =>
  keeping(env, (name, value) => isPlaceholder(value) || (name.endsWith("_API_KEY") && !modelVendor.test(name)))
