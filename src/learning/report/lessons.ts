import { formatEvidence, origins } from "../optimizer/format.ts"
import type { LessonDiff } from "../optimizer/generations.ts"
import { differenceChart } from "./charts.ts"
import type { ReportData } from "./data.ts"
import { badge, folded, html } from "./html.ts"
import { count, dollars, percent, score, when } from "./numbers.ts"

const UNFOLDED = 6
const MAX_CHARTED = 15

const diff = ({ added, removed }: LessonDiff) =>
  html`<ul class="diff">${removed.map((text) => html`<li><del>${text}</del></li>`)}${added.map((text) => html`<li><ins>${text}</ins></li>`)}</ul>`

const generationCard = ({ learned, byGeneration }: ReportData, each: ReportData["generations"][number]) => {
  const use = byGeneration.find(({ generation }) => generation === each.generation)
  return html`<article class="card">
<h3>Generation ${each.generation} ${badge(origins[each.origin], each.origin === "promoted" ? "good" : "plain")}
${each.generation === learned.generation && badge("in use", "accent")}<small>from ${each.parent} · ${when(each.time)}</small></h3>
${diff(each)}
${each.evidence && html`<p>${formatEvidence(each.evidence)}</p>`}
${use && html`<p class="note">In real use: ${count(use.tasks)} recorded, ${percent(use.passRate)} passed, mean score ${score(use.score)}, mean cost ${dollars(use.meanCost)}.</p>`}
</article>`
}

const draft = ({ draftChanges, draftEvidence }: ReportData["learned"]) =>
  draftChanges.added.length + draftChanges.removed.length > 0 &&
  html`<article class="card"><h3>Draft ${badge("not in use", "plain")}</h3>${diff(draftChanges)}
<p>${draftEvidence ? formatEvidence(draftEvidence) : "It has not been tested yet."}</p></article>`

export const lessonsSection = (data: ReportData) => {
  const newestFirst = data.generations.toReversed()
  const gains = newestFirst
    .flatMap(({ generation, evidence }) =>
      evidence ? { name: `Generation ${generation}`, value: evidence.difference, ...evidence } : [],
    )
    .slice(0, MAX_CHARTED)
  const cards = newestFirst.map((each) => generationCard(data, each))
  return html`<section id="lessons"><h2>Generations</h2>
${cards.length === 0 && html`<p class="empty">No generation has been made yet. <code>loop optimize --once</code> learns from recorded or mined tasks.</p>`}
${
  gains.length > 0 &&
  html`<article class="card"><h3>Evidence<small>each generation against its parent, on held-out tasks</small></h3>
${differenceChart("Change in pass rate, in points", gains)}</article>`
}
${draft(data.learned)}
${cards.slice(0, UNFOLDED)}
${cards.length > UNFOLDED && folded(`Earlier generations (${count(cards.length - UNFOLDED)})`, cards.slice(UNFOLDED))}
</section>`
}
