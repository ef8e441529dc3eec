import { provenance } from "../optimizer/formatLearned.ts"
import type { ReportData } from "./data.ts"
import { badge, html } from "./html.ts"

type Listed = ReportData["learned"]["lessons"][number]

const item = (entry: Listed, index: number) =>
  html`<li value="${index + 1}">${entry.text} ${entry.check && badge("checked", "good")} ${entry.untrustedCheck && badge("check not trusted", "bad")}
${entry.check && html`<br><code>${entry.check}</code>`}<br><span class="note">${provenance(entry)}</span></li>`

/** The rules, facts and lessons in use, under the numbers that `loop learned` gives them. */
export const knownSection = ({ learned: { lessons, generation } }: ReportData) => {
  const card = (kind: Listed["kind"], title: string, note: string) => {
    const items = lessons.flatMap((entry, index) => (entry.kind === kind ? item(entry, index) : []))
    return (
      items.length > 0 && html`<article class="card"><h3>${title}<small>${note}</small></h3><ol>${items}</ol></article>`
    )
  }
  return html`<section id="learned"><h2>Learned</h2>
${lessons.length === 0 && html`<p class="empty">Nothing yet. Say <code>remember: …</code> to make a rule. Facts come from tasks.</p>`}
${card("rule", "Rules", "work that breaks one is sent back")}
${card("fact", "Facts", "seen to work")}
${card("lesson", "Lessons", `generation ${generation}`)}
</section>`
}
