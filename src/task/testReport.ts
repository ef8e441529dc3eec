import type { TestFailure, TestRun } from "../domain/public.ts"
import { clipMiddle, firstFew, lastCharacters, oneLine, paragraphs } from "../domain/text.ts"

const MAX_NAMED = 5
const MAX_EXPLAINED = 10

export const nameFailures = (failures: ReadonlyArray<TestFailure>, most = MAX_NAMED): string =>
  firstFew(
    failures.map(({ name }) => oneLine(name, 120)),
    most,
  )

/** A test run for a model to read, in about `size` characters: the failures by name, the task's own first. */
export const testReport = ({ exitCode, output, failures = [], excused }: TestRun, size: number): string => {
  if (exitCode === 0) return lastCharacters(output.trim(), Math.min(size, 1000))
  if (failures.length === 0) return clipMiddle(output.trim(), size)
  const brought = failures.filter(({ old }) => !old)
  const explained = (brought.length > 0 || excused ? brought : failures).slice(0, MAX_EXPLAINED)
  const rest = failures.filter((each) => !explained.includes(each))
  const [alsoNew, old] = [rest.filter((each) => !each.old), rest.filter((each) => each.old)]
  return paragraphs(
    ...explained.map(({ name, message }) => `FAILED ${name}\n${clipMiddle(message, (0.8 * size) / explained.length)}`),
    alsoNew.length > 0 && `Also failed: ${nameFailures(alsoNew, MAX_EXPLAINED)}`,
    old.length > 0 && `Failed before the task too: ${nameFailures(old, MAX_EXPLAINED)}`,
  )
}
