import type { Action, Round } from "../../domain/Episode.ts"
import type { Task } from "../../domain/Task.ts"
import { bullets, clipMiddle, oneLine } from "../../domain/text.ts"

const describeAction = ({ tool, arguments: input, result, failed }: Action): string =>
  `${tool} ${oneLine(input, 120)}${failed ? ` FAILED: ${oneLine(result.slice(-160), 160)}` : ""}`

/**
 * A round in about 3,000 characters, for a model to learn from. Each part has its share, so that a long task or
 * trace cannot push out the test output and the critique, which say why it failed.
 */
export const feedbackOf = (task: Task, { actions, answer, test, vetoes, verdict }: Round): string =>
  [
    `Task: ${clipMiddle(task.text, 500)}`,
    actions.length > 0 && `Actions:\n${clipMiddle(bullets(actions.map(describeAction)), 700)}`,
    answer && `Answer: ${oneLine(answer, 150)}`,
    test && `Tests (${oneLine(test.command, 80)}): exit code ${test.exitCode}`,
    test && test.exitCode !== 0 && clipMiddle(test.output.trim(), 600),
    oneLine(vetoes.join(" "), 200),
    verdict && `Judge: ${verdict.score}/10. ${oneLine([verdict.critique, ...verdict.suggestions].join(" "), 650)}`,
  ]
    .filter(Boolean)
    .join("\n")
