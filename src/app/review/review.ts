import * as Effect from "effect/Effect"
import type { TestRun, Usage } from "../../domain/public.ts"
import { oneLine, paragraphs, plural } from "../../domain/text.ts"
import { Meter } from "../../model/Meter.ts"
import { Models } from "../../model/Models.ts"
import { withinBudget, withinTime } from "../../task/limits.ts"
import { nameFailures } from "../../task/testReport.ts"
import { inCopy } from "../../task/tests/runInCopy.ts"
import { findChange, type Target } from "./change.ts"
import { type Checks, checkChange } from "./checks.ts"
import type { Finding } from "./findings.ts"
import { askReviewer } from "./reviewer.ts"

export interface Review {
  readonly subject: string
  readonly files: ReadonlyArray<string>
  readonly summary: string
  readonly findings: ReadonlyArray<Finding>
  /** Facts that fail the change whatever the reviewer says: tests that it broke, and checks of rules. */
  readonly vetoes: ReadonlyArray<string>
  readonly test: TestRun | null
  /** Why `test` is null. */
  readonly notTested: string | null
  readonly usage: Usage
  readonly cost: number | null
}

const vetoesOf = ({ test, brokenRules }: Checks): Array<string> => {
  const brought = test?.failures?.filter(({ old }) => !old) ?? []
  const named = brought.length > 0 ? `: ${nameFailures(brought)}` : ""
  return [
    ...(test && test.exitCode !== 0 && !test.excused ? [`The tests fail${named}.`] : []),
    ...brokenRules.map(({ rule }) => `A rule's check fails: ${rule}`),
  ]
}

/** Reviews a change, and changes nothing. A `testCommand` has to pass; the project's own tests must not get worse. */
export const reviewChange = Effect.fn("reviewChange")(
  function* (target: Target, testCommand?: string) {
    const change = yield* findChange(target)
    const { subject } = change
    const files = [...change.changedFiles, ...change.withheld]
    const finish = (rest: Omit<Review, "subject" | "files" | "usage" | "cost">) =>
      Effect.map(Meter, (meter): Review => {
        const { usage, cost } = meter.totals()
        return { subject, files, ...rest, usage, cost }
      })
    if (files.length === 0) {
      const hint = (target.base ?? target.commit) ? "" : " For a branch, name its base. For a commit, use --commit."
      const summary = `There is nothing to review in ${subject}.${hint}`
      return yield* finish({ summary, findings: [], vetoes: [], test: null, notTested: "Nothing changed." })
    }

    // A model that is set up wrongly says so before the tests are waited for.
    yield* (yield* Models).modelFor("agent")
    const checks = yield* checkChange(change, testCommand)
    const reviewing = askReviewer(change, checks)
    const opinion = yield* change.to ? inCopy(checks.snapshot, reviewing) : reviewing
    return yield* finish({ ...opinion, vetoes: vetoesOf(checks), test: checks.test, notTested: checks.notTested })
  },
  (reviewing) => withinTime(reviewing),
  withinBudget,
)

const describeFinding = ({ file, line, severity, title, detail }: Finding, index: number): string =>
  `${index + 1}. [${severity}] ${oneLine(file, 300)}:${line}  ${oneLine(title, 200)}\n${detail.trim().replace(/^/gm, "   ")}`.trimEnd()

export const formatReview = ({ subject, files, summary, findings, vetoes, test, notTested }: Review): string => {
  if (files.length === 0) return summary
  const count = findings.length > 0 ? plural(findings.length, "finding") : "No findings"
  const passing = test?.excused ? "No test fails that did not fail before." : test?.exitCode === 0 && "The tests pass."
  return paragraphs(
    summary,
    ...findings.map(describeFinding),
    [
      `${count} in ${subject} (${plural(files.length, "file")}).`,
      ...vetoes,
      test ? passing : `Nothing was tested. ${notTested}`,
    ]
      .filter(Boolean)
      .join("\n"),
  )
}
