import * as Effect from "effect/Effect"
import { networkAccess } from "../../agent/tools/permission.ts"
import { join, relative } from "../../domain/path.ts"
import { Settings } from "../../domain/Settings.ts"
import type { TestCase } from "../../domain/TestCase.ts"
import { Secrets } from "../../host/Secrets.ts"
import { type CommandResult, Shell } from "../../host/shell/Shell.ts"
import type { Tests } from "../../host/tests/detect.ts"
import { shellWord } from "../../host/tests/folder.ts"
import { Workspace } from "../../host/Workspace.ts"
import { plainLines, readCases, tidyMessage } from "./readCases.ts"

export interface SuiteResult extends CommandResult {
  readonly command: string
  /** Every failure, and the other tests as far as the runner lists them. A run that failed has a failed case. */
  readonly cases: ReadonlyArray<TestCase>
  /** Why no test ran, as a sentence. */
  readonly notRun?: string
}

export interface SuiteOptions {
  /** In place of `test_timeout`. */
  readonly timeoutSeconds?: number
}

/** The name of the case that stands for a failure which no test explains, such as a linter's or a timeout. */
export const COMMAND_CASE = "the test command"

/** Output past this is not read for results. */
const MAX_BYTES = 32_000_000

/** Runs a command in a folder of the project, and keeps all of its output, where the shell keeps only the ends. */
const runWhole = Effect.fnUntraced(function* ({ command, directory }: Tests, timeoutSeconds: number) {
  const workspace = yield* Workspace
  const steps = relative(workspace.directory, join(workspace.root, directory))
  const chunks: Array<Buffer> = []
  let size = 0
  const result = yield* (yield* Shell).run(steps ? `cd ${shellWord(`./${steps}`)} || exit\n${command}` : command, {
    mode: "tests",
    network: yield* networkAccess,
    timeoutSeconds,
    onOutput: (chunk) => {
      size += chunk.length
      if (size <= MAX_BYTES) chunks.push(chunk)
    },
  })
  return { ...result, whole: (yield* Secrets).mask(Buffer.concat(chunks).toString()), isCut: size > MAX_BYTES }
})

/** Prints the XML reports that Maven or Gradle wrote since `began`. Older ones may be of tests that are gone. */
const printReports = (began: Date) => `stamp=$(mktemp) && touch -d ${began.toISOString()} "$stamp" &&
find . \\( -name node_modules -o -name .git \\) -prune -o -name 'TEST-*.xml' -newer "$stamp" -print0 | sort -z | xargs -0 cat
rm -f "$stamp"`

const usesJvm = /\b(mvnw?|gradlew?)\b|^\[(INFO|ERROR)\] |^> Task :/m

const somethingRan =
  /\b[1-9]\d* (passed|passing)\b|^ok {2}\t(?!.*no tests to run)|^Ran [1-9]\d* tests? in .*\s+OK|^[#ℹ] pass [1-9]/m

const reasonsNotRun: ReadonlyArray<readonly [RegExp, string]> = [
  [
    /: (command )?not found$|No module named '?pytest'?$|^\S*(bash|sh): .*No such file or directory$|npx canceled due to missing/m,
    "The test runner was not found.",
  ],
  [
    /Cannot find (package|module) '[^./]|ModuleNotFoundError|missing go\.sum entry|no required module provides|module lookup disabled|: dial tcp|no matching package named|but --offline was specified|in offline mode|for offline mode/,
    "A module that the tests need was not found. Are the project's dependencies installed?",
  ],
  [
    /^no tests ran|= no tests ran|No test files found|No tests (were )?found|^Ran 0 tests|^[#ℹ] tests 0$|\[no test files\]|^running 0 tests|^ {2}0 passing|Missing script: "?test/m,
    "There are no tests.",
  ],
]

const whyNotRun = (output: string, cases: ReadonlyArray<TestCase>): string | undefined => {
  if (somethingRan.test(output) || cases.some(({ whole, status }) => !whole && status !== "skipped")) return undefined
  const unloaded = cases.some(({ whole }) => whole)
  const reasons = unloaded ? reasonsNotRun.slice(0, -1) : reasonsNotRun
  const reason = reasons.find(([pattern]) => pattern.test(output))?.[1]
  return reason ?? (unloaded ? "The code did not compile or load." : undefined)
}

/** Runs the tests exactly as the user would, in the sandbox, and reads their results from what the runner reports. */
export const runSuite = Effect.fn("runSuite")(function* (tests: Tests, options: SuiteOptions = {}) {
  const { root, origin } = yield* Workspace
  const { mask } = yield* Secrets
  const timeoutSeconds = options.timeoutSeconds ?? (yield* Settings).test_timeout
  const roots = origin ? [root, origin.root] : [root]
  const began = new Date()
  const run = Effect.repeat(runWhole(tests, timeoutSeconds), { while: ({ openedPort }) => openedPort === true })
  const { whole, isCut, ...ran } = yield* Effect.repeat(run, {
    while: ({ mayBeStale }) => mayBeStale === true,
    times: 1,
  })
  const { exitCode, output } = ran
  const reports = usesJvm.test(`${tests.command}\n${output}`)
    ? (yield* runWhole({ command: printReports(began), directory: "" }, timeoutSeconds)).whole
    : ""

  // XML escapes can hide a secret from the first masking.
  const read = readCases(`${whole}\n${reports}`, roots).map((each) => ({ ...each, message: mask(each.message) }))
  const lines = plainLines(output, roots)
  const isIncomplete = isCut || /\[timed out after \d+ s\]$/.test(output)
  const isUnexplained = exitCode !== 0 && (isIncomplete || !read.some(({ status }) => status === "failed"))
  const cases: ReadonlyArray<TestCase> = isUnexplained
    ? [...read, { name: COMMAND_CASE, status: "failed", message: tidyMessage(lines.join("\n")), whole: true }]
    : read
  const notRun = whyNotRun(lines.join("\n"), read)
  const result: SuiteResult = { command: tests.command, ...ran, cases, ...(notRun && { notRun }) }
  return result
})
