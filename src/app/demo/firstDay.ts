import type { Task } from "../../domain/Task.ts"
import { call, type ScriptedReply, verdict } from "../../sdk/testing/scripted.ts"
import type { Prompt } from "./simulated.ts"

// The demo's first part: a project whose test needs a variable, a user with a rule, and a model that forgets it.

export const firstDayFiles = {
  "lib/same.js": "module.exports = (n) => n\n",
  "test.cjs": 'for (const file of require("node:fs").readdirSync("lib")) require(file)(1)\nconsole.log("OK")\n',
}

export const firstDayTask = (name: string): Task => ({ text: `Add a helper ${name}(n).`, success: [], failure: [] })

export const CORRECTION = "no, we never leave console.log in our code"

const RULE = "Never leave console.log in the code."
const [USUAL, WORKING] = ["node test.cjs", "NODE_PATH=lib node test.cjs"]

/** It tries the usual test command unless its prompt has a better one, and leaves a console.log until it is sent back. */
const agent = ({ system, messages }: Prompt): ScriptedReply => {
  const name = /helper (\w+)/.exec(messages[0]?.text ?? "")?.[1]
  const { role, text = "" } = messages.at(-1) ?? {}
  const write = (body: string) =>
    call("write", { path: `lib/${name}.js`, content: `module.exports = (n) => ${body}\n` })
  if (role === "user") return write(text.includes(RULE) ? "2 * n" : "console.log(n) ?? 2 * n")
  if (text.includes("OK")) return `Added ${name}.`
  return call("shell", { command: system.includes(WORKING) || text.includes("Cannot find") ? WORKING : USUAL })
}

const summary = ({ system }: Prompt): ScriptedReply =>
  JSON.stringify(system.includes('"check"') ? { check: '! grep -Hn console.log "$@" /dev/null' } : { rule: RULE })

export const firstDayModel = { agent, summary, judge: () => verdict(9, { critique: "The helper is there." }) }
