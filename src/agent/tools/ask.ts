import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import type { PersonService } from "../../host/Person.ts"
import { makeTool } from "./Tool.ts"

export const ask = (person: PersonService) =>
  makeTool({
    name: "ask",
    description: "Ask the user what only they can decide.",
    parameters: Schema.Struct({ question: Schema.String, choices: Schema.optional(Schema.Array(Schema.String)) }),
    readOnly: true,
    run: ({ question, choices }) =>
      Effect.map(person.ask(question, choices), (answer) => ({
        text: answer.trim() || "The user gave no answer. Use your own judgement.",
        assisted: true,
      })),
  })
