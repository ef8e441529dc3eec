import * as Effect from "effect/Effect"
import { messageOf } from "../../../domain/errors.ts"
import { ToolError } from "../../tools/Tool.ts"
import { fetchFor } from "./http.ts"

const SECONDS = 30
const MAX_BYTES = 5_000_000

interface Page {
  readonly status: number
  readonly type: string
  readonly location: string | null
  readonly text: string
}

/** One request, bounded in time and size. It follows no redirect. */
export const get = Effect.fnUntraced(function* (url: URL, headers: Record<string, string>) {
  const failed = (why: string) => new ToolError({ message: `Could not fetch from ${url.origin}: ${why}` })
  const fetch = yield* Effect.mapError(fetchFor(url), ({ message }) => failed(message))
  return yield* Effect.tryPromise({
    try: async (signal): Promise<Page> => {
      const response = await fetch(url, { headers, signal })
      const chunks: Array<Uint8Array> = []
      let size = 0
      for await (const chunk of response.body ?? []) {
        chunks.push(chunk)
        size += chunk.length
        if (size > MAX_BYTES) throw new Error("the page is over 5 MB.")
      }
      const type = response.headers.get("content-type") ?? ""
      const text = new TextDecoder(/charset="?([\w-]+)/i.exec(type)?.[1]).decode(Buffer.concat(chunks))
      return { status: response.status, type, location: response.headers.get("location"), text }
    },
    catch: (error) => failed(messageOf(error) || String((error as NodeJS.ErrnoException).code)),
  }).pipe(Effect.timeoutFail({ duration: SECONDS * 1000, onTimeout: () => failed(`no answer in ${SECONDS} s.`) }))
})
