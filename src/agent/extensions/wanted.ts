import * as Effect from "effect/Effect"
import { Settings, toolNames } from "../../domain/Settings.ts"

/** Whether `--tools` could let in a tool whose name starts like this. If not, nothing is loaded or started for it. */
export const mayOffer = Effect.map(Settings, (settings) => {
  const names = toolNames(settings)
  return (start: string) =>
    names.some((name) => name === "all" || name === "readonly" || name.startsWith(start.toLowerCase()))
})
