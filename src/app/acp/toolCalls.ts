import type {
  ContentBlock,
  ToolCall as EditorCall,
  PlanEntry,
  ToolCallContent,
  ToolKind,
} from "@agentclientprotocol/sdk"
import { argumentsOf, type ToolCall } from "../../domain/Message.ts"
import { resolve } from "../../domain/path.ts"
import { printable } from "../../domain/text.ts"
import { describeCall } from "../cli/describe.ts"

// Tool calls in the protocol's terms.

const kinds = new Map<string, ToolKind>([
  ["read", "read"],
  ["edit", "edit"],
  ["write", "edit"],
  ["search", "search"],
  ["glob", "search"],
  ["shell", "execute"],
  ["fetch", "fetch"],
  ["web_search", "fetch"],
  ["task", "think"],
  ["todo", "think"],
])

export const textBlock = (text: string): ContentBlock => ({ type: "text", text })

/** Editors draw text as Markdown. In a fence that it cannot close, output stays as it is. */
export const fenced = (text: string, language = ""): string => {
  const shown = printable(text).trimEnd()
  const fence = "`".repeat((shown.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length + 1), 3))
  return `${fence}${language}\n${shown}\n${fence}`
}

export const outputContent = (text: string): ToolCallContent => ({ type: "content", content: textBlock(fenced(text)) })

/** The change that a call asks for, from its arguments alone. */
const requestedDiff = ({ name }: ToolCall, input: Record<string, unknown>, path: string): Array<ToolCallContent> => {
  if (name === "edit") return [{ type: "diff", path, oldText: String(input.old), newText: String(input.new) }]
  return name === "write" ? [{ type: "diff", path, oldText: null, newText: String(input.content) }] : []
}

export const toEditorCall = (call: ToolCall, toolCallId: string, directory: string): EditorCall => {
  const input = argumentsOf(call)
  const path = typeof input.path === "string" ? resolve(directory, input.path) : undefined
  const line = Number.isInteger(input.offset) && Number(input.offset) > 0 ? Number(input.offset) : undefined
  return {
    toolCallId,
    title: printable(describeCall(call)),
    kind: kinds.get(call.name) ?? "other",
    status: "in_progress",
    rawInput: input,
    locations: path ? [{ path, line }] : [],
    content: path ? requestedDiff(call, input, path) : [],
  }
}

/** The `todo` tool's result as a plan. */
export const toPlan = (checklist: string): Array<PlanEntry> =>
  [...checklist.matchAll(/^\[(.)\] (.*)$/gm)].map(([, mark, content = ""]) => ({
    content,
    priority: "medium",
    status: mark === "x" ? "completed" : mark === ">" ? "in_progress" : "pending",
  }))
