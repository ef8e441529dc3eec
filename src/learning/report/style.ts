import { html } from "./html.ts"

export const style = html`
:root {
  color-scheme: light dark;
  --page: #f5f6f8; --card: #fff; --line: #dfe3e8; --text: #1b222b; --muted: #5d6875;
  --accent: #2760d0; --good: #15753a; --bad: #bf332b;
}
@media screen and (prefers-color-scheme: dark) {
  :root {
    --page: #0f1318; --card: #181d24; --line: #2c343e; --text: #e4e9ef; --muted: #98a3b0;
    --accent: #77a9ff; --good: #5bcb82; --bad: #ff8a80;
  }
}
* { box-sizing: border-box }
body {
  max-width: 990px; margin: 0 auto; padding: 32px 20px 64px; overflow-wrap: anywhere;
  background: var(--page); color: var(--text); font: 15px/1.5 system-ui, sans-serif;
}
h1 { margin: 0; font-size: 28px }
h2 { margin: 36px 0 12px; font-size: 20px }
h3 { display: flex; flex-wrap: wrap; align-items: center; gap: 4px 8px; margin: 0 0 10px; font-size: 16px }
h3 small { margin-left: auto; font-weight: 400 }
small i { margin-left: 10px; font-style: normal }
p, ol { margin: 8px 0 0 }
small, .note { color: var(--muted); font-size: 13px }
code { font: 0.92em ui-monospace, monospace; color: var(--text) }
pre { margin: 8px 0 0; padding: 8px 12px; border-radius: 6px; background: var(--page); white-space: pre-wrap }
.good, ins::before { color: var(--good) }
.bad, del::before { color: var(--bad) }
.accent { color: var(--accent) }
.plain { color: var(--muted) }
.faint { opacity: 0.35 }
.card, .empty { margin: 0 0 12px; padding: 16px 20px; border: 1px solid var(--line); border-radius: 10px }
.card { background: var(--card) }
.empty { border-style: dashed; color: var(--muted) }
.tiles { display: grid; grid-template-columns: repeat(auto-fit, minmax(160px, 1fr)); gap: 12px; margin-top: 20px }
.tile { display: grid; align-content: start; margin: 0; padding: 14px 16px }
.tile b { font-size: 26px; font-weight: 600 }
.badge {
  padding: 2px 9px; border-radius: 99px; font-size: 12px; font-weight: 600; white-space: nowrap;
  background: color-mix(in srgb, currentColor 12%, transparent);
}
.diff, .findings { display: grid; gap: 4px; margin: 0; padding: 0; list-style: none }
ins, del { display: block; padding: 5px 10px 5px 30px; border-radius: 6px; text-decoration: none }
ins { background: color-mix(in srgb, var(--good) 11%, transparent) }
del { background: color-mix(in srgb, var(--bad) 11%, transparent) }
ins::before, del::before { float: left; margin-left: -19px; font-weight: 700 }
ins::before { content: "+" }
del::before { content: "−" }
.scroll { margin-top: 12px; overflow-x: auto }
svg.plot { min-width: 700px }
table { width: 100%; border-collapse: collapse; font-size: 14px }
th, td { padding: 7px 10px; vertical-align: top }
th { color: var(--muted); font-size: 12px; font-weight: 600 }
td { border-top: 1px solid var(--line) }
.words { min-width: 160px; text-align: left }
.number { text-align: right; white-space: nowrap; font-variant-numeric: tabular-nums }
summary { margin: 10px 0; color: var(--accent); cursor: pointer }
`
