import * as Effect from "effect/Effect"
import * as Redacted from "effect/Redacted"
import * as Schema from "effect/Schema"
import { oneLine } from "../../../domain/text.ts"
import { makeTool, ToolError } from "../../tools/Tool.ts"
import { htmlToText } from "./html.ts"
import { get } from "./http.ts"

const RESULTS = 8

/** Brave's answer. It has no `web` where nothing was found. */
const Answer = Schema.parseJson(
  Schema.Struct({
    web: Schema.optional(
      Schema.Struct({
        results: Schema.Array(
          Schema.Struct({
            title: Schema.String,
            url: Schema.String,
            description: Schema.optional(Schema.NullOr(Schema.String)),
          }),
        ),
      }),
    ),
  }),
)

export const searchTool = (endpoint: string, key: Redacted.Redacted) =>
  makeTool({
    name: "web_search",
    description: "Search the web.",
    parameters: Schema.Struct({ query: Schema.String }),
    readOnly: true,
    run: Effect.fn("web_search")(function* ({ query }) {
      const url = new URL(endpoint)
      url.searchParams.set("q", query)
      url.searchParams.set("count", String(RESULTS))
      const page = yield* get(url, { accept: "application/json", "x-subscription-token": Redacted.value(key) })
      const failed = () =>
        new ToolError({ message: `The search failed (HTTP ${page.status}): ${oneLine(page.text, 300)}` })
      if (page.status !== 200) return yield* failed()
      const { web } = yield* Effect.mapError(Schema.decode(Answer)(page.text), failed)
      const results = yield* Effect.forEach(web?.results ?? [], ({ title, url, description }) =>
        Effect.map(htmlToText(description ?? ""), (words) => `${title}\n${url}\n${words}`),
      )
      return { text: results.join("\n\n") || "Nothing was found.", assisted: true }
    }),
  })
