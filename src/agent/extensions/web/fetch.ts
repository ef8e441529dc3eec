import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import { fittingStart } from "../../tools/limits.ts"
import { makeTool, ToolError } from "../../tools/Tool.ts"
import { htmlToText } from "./html.ts"
import { get } from "./http.ts"

const MAX_REDIRECTS = 5
const headers = { accept: "text/markdown, text/html;q=0.9, */*;q=0.5" }

const webAddress = (text: string, base?: URL) =>
  URL.canParse(text, base?.href) && /^https?:$/.test(new URL(text, base).protocol)
    ? Effect.succeed(new URL(text, base))
    : new ToolError({ message: `${text} is not a URL that starts with http:// or https://.` })

/** A page may not steer the request elsewhere, such as to a server on this machine. The model is told, and decides. */
const isSameSite = (from: URL, to: URL): boolean => from.host.replace(/^www\./, "") === to.host.replace(/^www\./, "")

const readPage = Effect.fnUntraced(function* (address: string) {
  let url = yield* webAddress(address.trim())
  for (let redirects = 0; redirects <= MAX_REDIRECTS; redirects++) {
    const { status, type, location, text } = yield* get(url, headers)
    if (status >= 300 && status < 400 && location) {
      const next: URL = yield* webAddress(location, url)
      if (!isSameSite(url, next)) return { text: `It redirects to another site: ${next.href}`, failed: false }
      url = next
      continue
    }
    if (text.includes("\0") || /^(image\/(?!svg)|audio|video|application\/pdf)/i.test(type))
      return yield* new ToolError({ message: `${url.href} is not text (${type}).` })
    const words = /html/i.test(type) ? yield* htmlToText(text, url) : text
    return status < 400 ? { text: words, failed: false } : { text: `HTTP ${status}\n${words}`, failed: true }
  }
  return yield* new ToolError({ message: `${address} redirects more than ${MAX_REDIRECTS} times.` })
})

export const fetchTool = makeTool({
  name: "fetch",
  description: "Get a web page as text. offset counts characters.",
  parameters: Schema.Struct({ url: Schema.String, offset: Schema.optional(Schema.Number) }),
  readOnly: true,
  run: Effect.fn("fetch")(function* ({ url, offset = 0 }) {
    const { text, failed } = yield* readPage(url)
    const start = Math.max(0, Math.floor(offset))
    const shown = fittingStart(text.slice(start))
    const end = start + shown.length
    return { text: end < text.length ? `${shown}\n[… more from offset ${end} …]` : shown, failed, assisted: true }
  }),
})
