import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import { oneLine } from "../../domain/text.ts"
import { makeTool } from "./Tool.ts"

const marks = { pending: "[ ]", doing: "[>]", done: "[x]" }

/** The list lives in the conversation, as this tool's last result, so it is saved and resumed with it. */
export const todo = makeTool({
  name: "todo",
  description: "Set your whole checklist, for work of many steps.",
  parameters: Schema.Struct({
    items: Schema.Array(Schema.Struct({ text: Schema.String, status: Schema.Literal("pending", "doing", "done") })),
  }),
  readOnly: true,
  run: ({ items }) =>
    Effect.succeed(
      items.map(({ text, status }) => `${marks[status]} ${oneLine(text, 200)}`).join("\n") || "(empty list)",
    ),
})
