import * as Option from "effect/Option"
import * as Predicate from "effect/Predicate"
import * as Redacted from "effect/Redacted"
import { ProviderError } from "../../domain/errors.ts"
import { parseJson } from "../../domain/json.ts"
import { oneLine } from "../../domain/text.ts"
import { headerVariables } from "../../domain/variables.ts"
import { MASK } from "../../host/Secrets.ts"
import type { Endpoint } from "../Provider.ts"

export type Headers = Readonly<Record<string, string | ReadonlyArray<string> | undefined>>

const spentQuota = /insufficient_quota|billing_error|credit balance|usage limits|per.?day|daily|monthly/i
/** Gemini words a minute's limit as OpenAI words an empty account. */
const isSpent = (body: string) =>
  spentQuota.test(body) || (/exceeded your current quota/i.test(body) && !/per.?min|retryDelay/i.test(body))
const neverFits = /request too large.{0,300}(per min|TPM)/is
const tooLong =
  /context_length_exceeded|exceeds the context|maximum context length|exceeds? (the available )?context.(size|limit)|than the context length|loaded with (a )?context length|(prompt|input) is too long|input token count.{0,100}exceeds|reduce the length of the messages/i
const busy = /overloaded|rate.?limit|throttl|over capacity/i
const badKey = /API_KEY_INVALID|authentication_error|invalid_api_key/
/** llama.cpp calls these server errors, but no retry changes them. */
const unsupported = /image input is not supported|missing data required for image|--jinja/i
const ownFault = /invalid|validation|permission|not.found|policy/i

/** Every provider nests its message a little differently. OpenRouter quotes the upstream's in `metadata`. */
const messageIn = (body: unknown): string | undefined => {
  if (Predicate.isString(body)) return body
  if (Array.isArray(body)) return messageIn(body[0])
  if (!Predicate.isRecord(body)) return undefined
  const own = messageIn(body.error ?? body.message ?? body.Message ?? body.detail)
  const upstream = Predicate.isRecord(body.metadata) && messageIn(body.metadata.raw)
  return upstream ? `${own}: ${upstream}` : own
}

const retryAfterMs = (headers: Headers, body: string): number | undefined => {
  const header = String(headers["retry-after"])
  const [, minutes = 0, amount, unit] =
    /(?:try again in |"retryDelay":\s*")(?:(\d+)m)?([\d.]+) ?(ms|s)/i.exec(body) ?? []
  const candidates = [
    Number(headers["retry-after-ms"]),
    Number(header) * 1000,
    Date.parse(header) - Date.now(),
    Number(minutes) * 60_000 + Number(amount) * (unit === "ms" ? 1 : 1000),
  ]
  return candidates.find((milliseconds) => milliseconds >= 0)
}

const secretsOf = ({ apiKey, headers }: Endpoint): Array<string> =>
  [apiKey && Redacted.value(apiKey), ...Object.values(headerVariables(headers ? Redacted.value(headers) : {}))].flatMap(
    (value) => (value && value.length >= 8 ? value : []),
  )

/** Sorts a provider's complaint and adds what to do about it. `httpStatus` is 200 for an error inside a stream. */
export const failure = (endpoint: Endpoint, httpStatus: number, body: string, headers: Headers = {}): ProviderError => {
  const status = httpStatus === 200 ? Number(/"code":\s*([45]\d\d)\b/.exec(body)?.[1] ?? 200) : httpStatus
  const whole = messageIn(Option.getOrUndefined(parseJson(body))) ?? body
  // Some servers quote the key that they reject. It goes before the text is cut, which could leave half of it.
  const masked = secretsOf(endpoint).reduce((text, secret) => text.replaceAll(secret, MASK), whole)
  const said = oneLine(masked, 400).replace(/\.$/, "")
  const opening = `${endpoint.provider} ${status === 200 ? "failed" : `answered ${status}`}: ${said || "no details"}.`
  const advise = (kind: "final" | "overflow", advice: string, fault?: "key") =>
    new ProviderError({ kind, fault, message: `${opening} ${advice}` })
  const transient = new ProviderError({
    kind: "transient",
    fault: [429, 503, 529].includes(status) || busy.test(body) ? "busy" : undefined,
    message: opening,
    retryAfterMs: retryAfterMs(headers, body),
  })

  if (neverFits.test(body)) {
    return advise("overflow", "One request is over this account's limit for a minute: raise it, or use another model.")
  }
  if (status === 402 || (status < 500 && isSpent(body))) {
    return advise("final", "The quota or credit is spent: top it up, or use another model.")
  }
  // Rate limits come first, as their messages speak of tokens too.
  if (status === 429) return transient
  if (status === 413 || tooLong.test(body)) {
    return advise("overflow", "Use a model with a larger window, or a smaller task.")
  }
  if (status === 401 || status === 403 || badKey.test(body)) {
    // A 403 may be for a good key that lacks one permission.
    return advise("final", `Check ${endpoint.keyVariable ?? "the key"}.`, status === 403 ? undefined : "key")
  }
  if (status === 404) return advise("final", `Check the model's name (${endpoint.model}) and the base URL.`)
  if (status >= 300 && status < 400) return advise("final", "Redirects are not followed: correct the base URL.")
  const mayPass =
    status >= 500 ||
    [408, 409, 424].includes(status) ||
    body.includes("tool_use_failed") ||
    (status === 200 && !ownFault.test(body))
  return mayPass && !unsupported.test(body) && headers["x-should-retry"] !== "false"
    ? transient
    : advise("final", "Run `loop status` to check the set-up.")
}

const filtered = /refusal|filter|guardrail|safety|recitation|blocklist|prohibited|spii/i
const botched =
  /^(error|abort(ed)?|network_error)$|insufficient_system_resource|malformed|unexpected_tool_call|too_many_tool_calls/i

const finished =
  /^(stop(ped|_\w+)?|end(_\w+)?|eo[st](_token)?|tool[_-]?(calls?|use)|function_call|completed?|done|finished|null|none)$/i

/**
 * What a provider's word for why it stopped means. It throws where there is no reply to use. After an unknown word,
 * such as Gemini's `CONTINUATION`, the reply counts as cut off.
 */
export const finishReason = ({ provider }: Endpoint, word: string): "stop" | "length" => {
  const opening = `${provider} stopped the reply (${word}).`
  if (filtered.test(word)) {
    throw new ProviderError({ kind: "final", message: `${opening} Reword the task, or use another model.` })
  }
  if (word === "model_context_window_exceeded") {
    throw new ProviderError({ kind: "overflow", message: `${opening} Use a model with a larger window.` })
  }
  if (botched.test(word)) throw new ProviderError({ kind: "transient", message: opening })
  return finished.test(word) ? "stop" : "length"
}
