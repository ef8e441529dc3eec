import type { Action, TestRun } from "../../domain/Episode.ts"
import { argumentsOf } from "../../domain/Message.ts"
import type { Task } from "../../domain/Task.ts"
import {
  bullets,
  clipMiddle,
  lastCharacters,
  numbered,
  oneLine,
  paragraphs,
  tagged,
  wholeCharacters,
} from "../../domain/text.ts"
import { testReport } from "../testReport.ts"

/** What the judge goes by. It holds no lessons, so that they cannot win by pleasing it. */
export interface Evidence {
  readonly task: Task
  readonly answer: string
  readonly diff: string
  readonly changedFiles: ReadonlyArray<string>
  readonly actions: ReadonlyArray<Action>
  readonly test: TestRun | null
  /** The project's own, such as AGENTS.md. */
  readonly instructions?: string
  /** The user's. A verdict names them by number, from 1. */
  readonly rules?: ReadonlyArray<string>
  /** The test run had tests that the agent could not see. */
  readonly hasHiddenTests?: boolean
  /** The judge is a small, slow model: it gets only the gist. */
  readonly isShort?: boolean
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

/** Programs that only show or move things. Any other command may be a check, whose output is evidence. */
const notChecks =
  /^(cd|ls|cat|head|tail|sed|awk|grep|rg|find|wc|sort|echo|printf|pwd|tree|git|mkdir|mv|cp|rm|touch|tee)$/

/** A quoted or escaped `|` or `;`, as in a pattern, starts no new command. */
const isCheck = (command: string) =>
  command
    .replace(/\\.|'[^'\n]*'|"(?:[^"\\\n]|\\.)*"/gs, "_")
    .split(/[;|\n]|&&/)
    .some((part) => /\S/.test(part) && !notChecks.test(part.trim().split(/\s/)[0] ?? ""))

const MAX_CHECKS = 12

/** Each command with its exit code. The last run of each recent check also has the end of its output. */
const commandsRun = (actions: ReadonlyArray<Action>, size: number): string => {
  const runs = actions
    .filter(({ tool }) => tool === "shell")
    .map((action) => ({ command: String(argumentsOf(action).command ?? ""), result: action.result }))
  const lastRuns = new Map(runs.filter(({ command }) => isCheck(command)).map((run) => [run.command, run]))
  const checks = runs.filter((run) => lastRuns.get(run.command) === run).slice(-MAX_CHECKS)
  const describe = (run: (typeof runs)[number]) => {
    const end = checks.includes(run)
      ? lastCharacters(run.result, Math.min(2000, (0.7 * size) / checks.length))
      : oneLine(run.result.slice(run.result.lastIndexOf("\n") + 1), 80)
    // What a long command runs is often at its end, after a file that it writes.
    return `$ ${oneLine(clipMiddle(run.command, 300), 400)}\n${end}`
  }
  return lastCharacters(runs.map(describe).join("\n"), size)
}

/** Small files are shown whole, and the large ones share what is left, so that none pushes another out of sight. */
export const fitDiff = (diff: string, size: number): string => {
  if (diff.length <= size) return diff
  const files = diff.split(/^(?=diff --git )/m)
  let left = size
  const shares = new Map<string, number>()
  for (const [index, file] of files.toSorted((a, b) => a.length - b.length).entries()) {
    shares.set(file, Math.max(400, Math.min(file.length, left / (files.length - index))))
    left -= Math.min(file.length, shares.get(file) ?? 0)
  }
  const shown = files.map((file) => clipMiddle(file, shares.get(file) ?? 0)).join("")
  return shown.length > 1.1 * size ? `${wholeCharacters(shown.slice(0, size))}\n[… the rest is left out …]` : shown
}

/** A patch this long may have been cut, and its end may remove lines. */
const LONG_PATCH = 50_000

/** New tests are no cause for alarm. Config, and a patch that cannot be seen whole, always count as changed. */
const describeTestChanges = (paths: ReadonlyArray<string>, diff: string): string => {
  const patches = diff.split(/^(?=diff --git )/m)
  const isAddedTo = (path: string) => {
    const patch = patches.find((each) => each.slice(0, each.indexOf("\n")).endsWith(` b/${path}`)) ?? ""
    const hunks = /^@@.*/ms.exec(patch)?.[0]
    const isCode = isTestFile(path) && !testConfig.test(path) && !path.endsWith(".snap")
    return isCode && hunks !== undefined && patch.length < LONG_PATCH && !/^-/m.test(hunks)
  }
  const added = new Set(paths.filter(isAddedTo))
  const changed = paths.filter((path) => !added.has(path))
  return paragraphs(
    changed.length > 0 &&
      `Warning: tests or their config were changed (${oneLine(changed.join(", "), 1000)}). Check that none was weakened, skipped or removed.`,
    added.size > 0 &&
      `Lines were added to tests, and none removed (${oneLine([...added].join(", "), 1000)}). That is fine unless they skip a test.`,
  )
}

const describeTest = (test: TestRun, size: number): string =>
  [
    `$ ${test.command}\nexit code ${test.exitCode}`,
    test.excused &&
      "What fails here failed before the task too. That is no fault of the work, unless the task was to put it right.",
    testReport(test, size),
  ]
    .filter(Boolean)
    .join("\n")

/** `size` is about how many characters the evidence may take. */
export const presentEvidence = (evidence: Evidence, size: number): string => {
  const { task, answer, diff, changedFiles, actions, test, instructions = "", isShort } = evidence
  const share = (text: string, part: number) => clipMiddle(text, size * part)
  return paragraphs(
    tagged("project_instructions", share(instructions, 0.15)),
    tagged("rules", numbered(evidence.rules ?? [])),
    tagged("earlier_conversation", share(task.context ?? "", 0.1)),
    tagged("task", share(task.text, 0.25)),
    tagged("success_criteria", bullets(task.success)),
    tagged("failure_criteria", bullets(task.failure)),
    !isShort && tagged("changed_files", share(changedFiles.join("\n"), 0.25)),
    tagged("diff", fitDiff(diff, size * 0.5) || "No files were changed."),
    describeTestChanges(changedTests(changedFiles, test?.command), diff),
    test ? tagged("test_run", describeTest(test, isShort ? 100 : size * 0.15)) : diff && "No tests were run for you.",
    evidence.hasHiddenTests &&
      "That run had tests which were hidden from the agent. What it says of tests is about those that it could see.",
    tagged("commands_the_agent_ran", commandsRun(actions, size * 0.2)),
    !(isShort && diff) && tagged("answer", share(answer, diff ? 0.15 : 0.5)),
  )
}
