import type { Action, TestRun } from "../../domain/Episode.ts"
import { argumentsOf } from "../../domain/Message.ts"
import type { Task } from "../../domain/Task.ts"
import { bullets, clipMiddle, oneLine, paragraphs, tagged } from "../../domain/text.ts"

/** What the judge goes by. It holds no lessons, so that they cannot win by pleasing it. */
export interface Evidence {
  readonly task: Task
  readonly answer: string
  readonly diff: string
  readonly changedFiles: ReadonlyArray<string>
  readonly actions: ReadonlyArray<Action>
  readonly test: TestRun | null
}

const testFile = /(^|\/)(tests?|specs?|__tests__|__snapshots__|testdata)\/|(^|[/._-])(test|spec)s?[._-][^/]*$/i
const testClass = /Tests?\.\w+$/
const testConfig =
  /(^|\/)(package\.json|(GNU)?makefile|justfile|conftest\.py|pytest\.ini|tox\.ini|setup\.cfg|pyproject\.toml|pom\.xml|build\.gradle(\.kts)?|Cargo\.toml|\.mocharc[^/]*|(jest|vitest|vite|playwright)\.config\.\w+)$|^\.(github\/workflows|ci)\//i

export const isTestFile = (path: string): boolean => testFile.test(path) || testClass.test(path)

/** The changed files that decide what passing means: tests, their config, and any that the test command names. */
export const changedTests = (paths: ReadonlyArray<string>, testCommand = ""): ReadonlyArray<string> => {
  const named = testCommand.split(/[\s"';&|]+/).map((word) => word.replace(/^\.\//, ""))
  return paths.filter((path) => isTestFile(path) || testConfig.test(path) || named.includes(path))
}

const commandsRun = (actions: ReadonlyArray<Action>): Array<string> =>
  actions
    .filter(({ tool }) => tool === "shell")
    .map(
      (action) =>
        `${oneLine(String(argumentsOf(action).command ?? ""), 200)} → ${oneLine(action.result.split("\n").at(-1) ?? "", 80)}`,
    )

/** Each file gets its share, so that one generated file cannot push the real change out of sight. */
const fitDiff = (diff: string, size: number): string => {
  if (diff.length <= size) return diff
  const files = diff.split(/^(?=diff --git )/m)
  return clipMiddle(files.map((file) => clipMiddle(file, Math.max(400, size / files.length))).join(""), size)
}

/** `size` is about how many characters the evidence may take. */
export const presentEvidence = (
  { task, answer, diff, changedFiles, actions, test }: Evidence,
  size: number,
): string => {
  const share = (text: string, part: number) => clipMiddle(text, size * part)
  const tests = changedTests(changedFiles, task.testCommand)
  return paragraphs(
    tagged("earlier_conversation", share(task.context ?? "", 0.1)),
    tagged("task", share(task.text, 0.25)),
    tagged("success_criteria", bullets(task.success)),
    tagged("failure_criteria", bullets(task.failure)),
    tagged("diff", fitDiff(diff, size * 0.5) || "No files were changed."),
    tests.length > 0 &&
      `Warning: tests or their config were changed (${oneLine(tests.join(", "), 1000)}). Check that none was weakened, skipped or removed.`,
    test && tagged("test_run", `$ ${test.command}\nexit code ${test.exitCode}\n${share(test.output, 0.15)}`),
    tagged("commands_the_agent_ran", share(bullets(commandsRun(actions)), 0.1)),
    tagged("answer", share(answer, diff ? 0.15 : 0.5)),
  )
}
