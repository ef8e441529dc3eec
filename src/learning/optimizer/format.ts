import type { SettingsValue } from "../../domain/Settings.ts"
import { lines, paragraphs, percent, plural, toMinute } from "../../domain/text.ts"
import { formatSpend } from "../../domain/Usage.ts"
import type { Generation, LessonChange, LessonDiff } from "./generations.ts"
import type { Learned } from "./learned.ts"
import type { CycleReport, Work } from "./Report.ts"
import type { Comparison, Ratio } from "./strategy/gate.ts"

const points = (share: number): string => `${share > 0 ? "+" : ""}${(100 * share).toFixed(1)}`

const formatPasses = ({ difference, low, high }: Pick<Comparison, "difference" | "low" | "high">, level: string) =>
  `${points(difference)} points (${level} interval ${points(low)} to ${points(high)})`

const formatChangeOf = (ratio: number): string => `${ratio > 1 ? "+" : ""}${Math.round(100 * (ratio - 1))}%`

const formatRatio = ({ ratio, low, high }: Ratio) =>
  `${formatChangeOf(ratio)} (${formatChangeOf(low)} to ${formatChangeOf(high)})`

export const formatEvidence = (evidence: Comparison): string => {
  const { confidence, tasks, replays, cost, turns, unit, wonBy, heldOut } = evidence
  const level = percent(confidence)
  const measure = unit === "tokens" ? "tokens" : "cost"
  return lines(
    `Pass rate ${formatPasses(evidence, level)}, paired on ${plural(tasks, heldOut ? "task" : "held-out task")}, ${plural(replays, "replay")}.`,
    cost &&
      `On the ${cost.tasks} that both sides passed: ${measure} ${formatRatio(cost)}${turns ? `, turns ${formatRatio(turns)}` : ""}.`,
    heldOut &&
      `It had learned from these tasks. On tasks that they had not read, the drafts behind it had ${formatPasses(heldOut, level)}` +
        `${heldOut.cost ? ` and ${measure} ${formatRatio(heldOut.cost)}` : ""}.`,
    wonBy === "cost" &&
      `It won on ${measure}. So few tasks cannot prove that the pass rate held, so your own tasks are watched from here on.`,
  )
}

const formatDiff = ({ added, removed }: LessonDiff): string =>
  lines(...removed.map((text) => `- ${text}`), ...added.map((text) => `+ ${text}`))

export const formatChange = (change: LessonChange): string =>
  change.generation === change.previous
    ? `Nothing changed: generation ${change.generation} stays in use.`
    : lines(
        formatDiff(change),
        `Generation ${change.generation} is now in use. \`loop learned rollback ${change.previous}\` goes back.`,
      )

export const formatDraft = ({ draftChanges, draftEvidence }: Learned): string => {
  const diff = formatDiff(draftChanges)
  if (diff === "") return "There is no draft."
  const evidence = draftEvidence ? formatEvidence(draftEvidence) : "It has not been tested yet."
  return lines("The draft, which is not in use:", diff, evidence, "`loop learned accept` puts it in use without proof.")
}

export const origins = {
  promoted: "promoted",
  accepted: "accepted without proof",
  added: "added by you",
  forgotten: "forgotten by you",
  "rolled-back": "rolled back after live tasks",
}

export const formatGenerations = (generations: ReadonlyArray<Generation & LessonDiff>, inUse: number): string =>
  paragraphs(
    ...generations.map((each) =>
      lines(
        `Generation ${each.generation}${each.generation === inUse ? " (in use)" : ""}: ${origins[each.origin]}, ` +
          `from ${each.parent}, ${toMinute(each.time)} UTC`,
        formatDiff(each),
        each.evidence && formatEvidence(each.evidence),
      ),
    ),
  ) || "No generation has been made yet."

export const formatWork = ({ replays, reflections, usage, cost }: Work, budget: number): string =>
  `${replays} of ${plural(budget, "replay")}, ${plural(reflections, "reflection")} | ${formatSpend(usage, cost)}`

const headline = ({ outcome, generation }: CycleReport): string =>
  ({
    promoted: `Promoted: generation ${generation} is now in use.`,
    "not-proven": `Not proven yet: generation ${generation} stays in use.`,
    "no-gain": `No gain: generation ${generation} stays in use.`,
    "too-few-tasks": "Too few tasks to learn from.",
    paused: "Not proven yet.",
    "reflection-failed": "Nothing could be drafted.",
    busy: "Another optimizer is already running in this project.",
  })[outcome]

export const formatCycle = (report: CycleReport): string => {
  const { outcome, reason, evidence, replays, reflections, resumed, failed, lastFailure, budget } = report
  const diff = formatDiff(report)
  return lines(
    [headline(report), reason].filter(Boolean).join(" "),
    diff && outcome !== "promoted" && "The draft:",
    diff,
    evidence && formatEvidence(evidence),
    replays + reflections > 0 && formatWork(report, budget),
    resumed > 0 && `${resumed} of these came from an earlier run, at no cost.`,
    failed > 0 &&
      outcome !== "reflection-failed" &&
      `${failed} of these gave no result, the last because: ${lastFailure}`,
  )
}

export const formatAllowance = ({ max_replays, max_cost_per_day }: SettingsValue["optimizer"]): string =>
  `Learning from your tasks in the background: at most ${plural(max_replays, "replay")} a cycle and ` +
  `$${max_cost_per_day} a day. Turn it off with --no-optimizer or optimizer.enabled: false.`
