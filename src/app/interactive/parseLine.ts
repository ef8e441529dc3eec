import { toRemember } from "../../domain/Knowledge.ts"

export type Request =
  | { readonly kind: "nothing" | "quit" }
  | { readonly kind: "command"; readonly name: string; readonly typed: string }
  | { readonly kind: "shell"; readonly command: string }
  | { readonly kind: "number"; readonly number: number; readonly text: string }
  | { readonly kind: "task"; readonly text: string }

export const parseLine = (line: string): Request => {
  const text = line.trim()
  if (text === "") return { kind: "nothing" }
  if (/^\/?(quit|exit)$/i.test(text)) return { kind: "quit" }
  if (/^(help|\/?\?)$/i.test(text)) return { kind: "command", name: "help", typed: "" }
  if (/^\d+$/.test(text)) return { kind: "number", number: Number(text), text }
  const rule = toRemember(text)
  if (rule) return { kind: "command", name: "learn", typed: rule }
  if (text.startsWith("!")) return { kind: "shell", command: text.slice(1).trim() }
  // A path, as in "/etc/hosts is wrong", is not a command, and neither is a pasted comment.
  const [whole, name] = /^\/([\p{L}\p{N}_:.-]*)(?:\s+|$)/u.exec(text) ?? []
  if (whole !== undefined) return { kind: "command", name: name || "help", typed: text.slice(whole.length) }
  return { kind: "task", text }
}
