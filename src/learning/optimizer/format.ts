import type { SettingsValue } from "../../domain/Settings.ts"
import { paragraphs, percent, plural, toMinute } from "../../domain/text.ts"
import { formatSpend } from "../../domain/Usage.ts"
import type { Generation, LessonChange, LessonDiff } from "./generations.ts"
import type { Learned } from "./learned.ts"
import type { CycleReport, Work } from "./Report.ts"
import type { Comparison } from "./strategy/gate.ts"

const lines = (...parts: ReadonlyArray<string | false | null | undefined>): string => parts.filter(Boolean).join("\n")

const points = (share: number): string => `${share > 0 ? "+" : ""}${(100 * share).toFixed(1)}`

export const formatEvidence = ({ difference, low, high, confidence, tasks, replays }: Comparison): string =>
  `Pass rate ${points(difference)} points (${percent(confidence)} interval ${points(low)} to ${points(high)}), ` +
  `paired on ${plural(tasks, "held-out task")}, ${plural(replays, "replay")}.`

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
    failed > 0 && `${failed} of these gave no result, the last because: ${lastFailure}`,
  )
}

export const formatAllowance = ({ max_replays, max_cost_per_day }: SettingsValue["optimizer"]): string =>
  `Learning from your tasks in the background: at most ${plural(max_replays, "replay")} a cycle and ` +
  `$${max_cost_per_day} a day. Turn it off with --no-optimizer or optimizer.enabled: false.`
