import * as Effect from "effect/Effect"
import { SetupError } from "../../domain/errors.ts"

const positive = (kind: string, isValid: (value: number) => boolean) => (name: string, given: string | undefined) => {
  if (given === undefined) return Effect.succeed(undefined)
  const value = Number(given)
  return value > 0 && isValid(value)
    ? Effect.succeed(value)
    : new SetupError({ message: `--${name} needs ${kind} above 0, not "${given}".` })
}

export const countFlag = positive("a whole number", Number.isSafeInteger)

export const amountFlag = positive("a number", Number.isFinite)
