import { bullets } from "../../domain/text.ts"
import { sha256 } from "../../host/hash.ts"
import { type ScriptedCall, type ScriptedReply, verdict } from "../../sdk/testing/scripted.ts"
import { type Rule, rules } from "./sample.ts"

// A stand-in for a model, on the sample project. It is a few rules, and knows only what its prompt says.

export interface Prompt {
  readonly system: string
  readonly messages: ReadonlyArray<{ readonly role: string; readonly text: string }>
}

const names = Object.keys(rules) as Array<Rule>
const wholeText = ({ messages }: Prompt) => messages.map(({ text }) => text).join("\n")
const brokenIn = (text: string) => names.filter((rule) => text.includes(rules[rule].complaint))

/** A fixed number from 0 to 1, so that every run of the demo is the same. */
const fixedLuck = (about: string) => Number.parseInt(sha256(about).slice(0, 8), 16) / 2 ** 32

/** It keeps a rule by chance half of the time, and nearly always once a lesson tells it to. */
const agent = (prompt: Prompt, luck = fixedLuck): ScriptedReply => {
  const { system, messages } = prompt
  const [, name, result] = /helper (\w+)\(n\) that returns (.*)\./.exec(wholeText(prompt)) ?? []
  if (name === undefined) return "I only know the sample project."
  const last = messages.at(-1)
  if (last?.role === "tool") return `Added ${name}.`

  const code = `module.exports = (n) => ${result}\n`
  const write = (content: string) => ({ name: "write", arguments: { path: `helpers/${name}.cjs`, content } })
  const insert = (path: string, after: string, line: string) => ({
    name: "edit",
    arguments: { path, old: after, new: `${after}\n${line}` },
  })
  const calls: Record<Rule, ScriptedCall> = {
    documented: write(`/** Returns ${result}. */\n${code}`),
    exported: insert("index.cjs", "// Helpers", `exports.${name} = require("./helpers/${name}.cjs")`),
    logged: insert("CHANGELOG.md", "# Changes", `- Add ${name}.`),
  }
  if (messages.length > 1) return { calls: brokenIn(last?.text ?? "").map((rule) => calls[rule]) }
  const kept = names.filter((rule) => luck(name + rule) < (system.includes(rules[rule].lesson) ? 0.95 : 0.5))
  return { calls: [...(kept.includes("documented") ? [] : [write(code)]), ...kept.map((rule) => calls[rule])] }
}

const judge = (prompt: Prompt): ScriptedReply => {
  const complaints = brokenIn(wholeText(prompt)).map((rule) => rules[rule].complaint)
  return complaints.length === 0
    ? verdict(9, { critique: "The helper is right, and the test passes." })
    : verdict(4, { critique: `The helper ${complaints.join(" and ")}.` })
}

/** It keeps the lessons that it is shown, and adds one for each rule that an attempt broke. */
const reflection = (prompt: Prompt): ScriptedReply => {
  const text = wholeText(prompt)
  const lessons = Object.values(rules).filter(
    ({ complaint, lesson }) => text.includes(complaint) || text.includes(lesson),
  )
  return `\`\`\`\n${bullets(lessons.map(({ lesson }) => lesson))}\n\`\`\``
}

export const simulatedModel = { agent, judge, reflection }
