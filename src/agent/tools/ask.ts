import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import type { UserService } from "../../host/User.ts"
import { makeTool } from "./Tool.ts"

export const ask = (user: UserService) =>
  makeTool({
    name: "ask",
    description: "Ask the user what only they can decide.",
    parameters: Schema.Struct({ question: Schema.String, choices: Schema.optional(Schema.Array(Schema.String)) }),
    readOnly: true,
    run: ({ question, choices }) =>
      Effect.map(user.ask(question, choices), (answer) => ({
        text: answer.trim() || "The user gave no answer. Use your own judgement.",
        assisted: true,
      })),
  })
