import * as Schema from "effect/Schema"

/** Bad usage, config or surroundings. The message names the cause and the fix. */
export class SetupError extends Schema.TaggedError<SetupError>()("SetupError", { message: Schema.String }) {}

export class ProviderError extends Schema.TaggedError<ProviderError>()("ProviderError", {
  /** Only `transient` failures are worth retrying. `overflow` means that the prompt is too long. */
  kind: Schema.Literal("transient", "overflow", "final"),
  message: Schema.String,
  /** Set where callers treat the cause apart: the key was refused, or the provider is busy and may be for minutes. */
  fault: Schema.optional(Schema.Literal("key", "busy")),
  retryAfterMs: Schema.optional(Schema.Number),
}) {}

export class LimitReached extends Schema.TaggedError<LimitReached>()("LimitReached", { message: Schema.String }) {}

export const messageOf = (error: unknown): string => (error instanceof Error ? error.message : String(error))
