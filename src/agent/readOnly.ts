import * as Effect from "effect/Effect"
import { offersShell, Settings, toolNames } from "../domain/Settings.ts"
import type { AgentRun } from "./AgentRun.ts"

/** Commands then run in a sandbox that cannot write: in a read-only run, and where only `--tools readonly` offers the shell. */
export const commandsAreReadOnly = (run: AgentRun | undefined) =>
  Effect.map(
    Settings,
    (settings) => run?.readOnly === true || (toolNames(settings).includes("readonly") && !offersShell(settings)),
  )

export const readOnlyNote =
  "For the next request only, you may read, and run commands that only read. If it asks for changes, answer with a plan."

export const readOnlyRefusal = "Not run: this request is read-only. Read what you need, then answer."
