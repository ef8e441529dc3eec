import type { Entry } from "../../domain/Knowledge.ts"
import { bullets, paragraphs, plural } from "../../domain/text.ts"
import { formatDraft, formatEvidence } from "./format.ts"
import type { Learned, RuleChange } from "./learned.ts"
import { formatUnproven } from "./liveResults.ts"

type Listed = Learned["lessons"][number]

const sources = {
  user: "from you",
  correction: "from your correction",
  refusal: "from your refusal",
  undo: "from your undo",
  optimizer: "from the optimizer",
  task: "seen in a task",
}

/** Where an entry came from, and what it has done since. */
export const provenance = ({ kind, source, file, time, sentBack, files = [] }: Listed): string =>
  [
    (source === "team" ? `from ${file}` : sources[source]) + (time ? ` on ${time.slice(0, 10)}` : ""),
    ...(kind === "rule" ? [`sent work back ${plural(sentBack, "time")}`] : []),
    ...(files.length > 0 ? [`rests on ${files.map(({ path }) => path).join(", ")}`] : []),
  ].join("; ")

const formatListed = (entry: Listed, index: number): string =>
  [
    `${index + 1}. ${entry.text}`,
    ...(entry.check ? [`check: ${entry.check}`] : []),
    ...(entry.untrustedCheck ? [`check, not run until \`loop trust\`: ${entry.untrustedCheck}`] : []),
    provenance(entry),
  ].join("\n   ")

const NOTHING_YET =
  'Nothing has been learned yet. Say "remember: …" or run `loop learned add TEXT` for a rule. Facts come from tasks, and lessons from `loop optimize --once`.'

export const formatLearned = (learned: Learned): string => {
  const { generation, lessons, removed, evidence, unproven, rolledBack, draftChanges } = learned
  const section = (kind: Entry["kind"], heading: string, ...notes: ReadonlyArray<string>) => {
    const listed = lessons.flatMap((entry, index) => (entry.kind === kind ? formatListed(entry, index) : []))
    return listed.length > 0 && [heading, ...listed, ...notes].join("\n")
  }
  return paragraphs(
    lessons.length === 0 && NOTHING_YET,
    section("rule", "Rules"),
    section(
      "lesson",
      `Lessons (generation ${generation}${unproven ? ", unproven" : ""})`,
      ...(evidence ? [formatEvidence(evidence)] : []),
      ...(unproven ? [formatUnproven(unproven)] : []),
    ),
    rolledBack
      .filter((each) => each.generation > generation)
      .map((each) => `Generation ${each.generation} was rolled back: ${each.reason}.`)
      .join("\n"),
    section("fact", "Facts"),
    removed.length > 0 &&
      `Not in use, as the exported file no longer has them. \`loop learned add TEXT\` brings one back:\n${bullets(removed)}`,
    draftChanges.added.length + draftChanges.removed.length > 0 && formatDraft(learned),
  )
}

export const formatAdded = ({ text, check, number, removed, generation, previous }: RuleChange): string =>
  [
    generation === previous
      ? `That is rule ${number} already.`
      : `Learned rule ${number}: ${text} (\`loop learned forget ${number}\` drops it)`,
    ...(check ? [`  check: ${check}`] : []),
    ...removed.map((old) => `  It replaces: ${old}`),
  ].join("\n")
