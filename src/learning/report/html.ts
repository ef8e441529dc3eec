import { printable } from "../../domain/text.ts"

/** Markup that is safe to put into a page as it is. */
export class Html {
  readonly source: string
  constructor(source: string) {
    this.source = source
  }
}

export type Content = Html | string | number | false | null | undefined | ReadonlyArray<Content>

const render = (content: Content): string => {
  if (content instanceof Html) return content.source
  if (Array.isArray(content)) return content.map(render).join("")
  if (content === false || content === null || content === undefined) return ""
  return printable(String(content)).replace(/[&<>"']/g, (character) => `&#${character.charCodeAt(0)};`)
}

/** Whatever is put into this template stays text, unless it is `Html`. */
export const html = (markup: TemplateStringsArray, ...values: ReadonlyArray<Content>): Html =>
  new Html(markup.map((piece, index) => piece + render(values[index])).join(""))

/** The first `words` columns hold words, and the others numbers. */
export const table = (heads: ReadonlyArray<string>, rows: ReadonlyArray<ReadonlyArray<Content>>, words = 1): Html => {
  const kind = (column: number) => (column < words ? "words" : "number")
  return html`<div class="scroll"><table>
<thead><tr>${heads.map((head, column) => html`<th class="${kind(column)}">${head}</th>`)}</tr></thead>
<tbody>${rows.map((row) => html`<tr>${row.map((cell, column) => html`<td class="${kind(column)}">${cell}</td>`)}</tr>\n`)}</tbody>
</table></div>`
}

export const folded = (summary: string, content: Content): Html =>
  html`<details><summary>${summary}</summary>${content}</details>`

export const badge = (text: string, tone: "good" | "bad" | "plain" | "accent"): Html =>
  html`<span class="badge ${tone}">${text}</span>`
