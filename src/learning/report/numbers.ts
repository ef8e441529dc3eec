import { percent as wholePercent } from "../../domain/text.ts"

/** Figures as the page shows them. What is unknown is a dash. */
const orDash = (format: (value: number) => string) => (value: number | null) => (value === null ? "–" : format(value))

export const count = (value: number): string => value.toLocaleString("en-US")

export const percent = orDash(wholePercent)

export const points = (difference: number): string => {
  const whole = Math.round(100 * difference)
  return `${whole > 0 ? "+" : whole < 0 ? "−" : ""}${Math.abs(whole)}`
}

export const score = orDash((value) => value.toFixed(1))

export const dollars = orDash((value) => {
  const digits = value > 0 && value < 0.1 ? 4 : 2
  return `$${value.toLocaleString("en-US", { minimumFractionDigits: digits, maximumFractionDigits: digits })}`
})

export { toMinute as when } from "../../domain/text.ts"
