// An MCP server that logs to its output, pages its tools, starts a child, and will not end when asked.
import { spawn } from "node:child_process"
import { writeFileSync } from "node:fs"
import { createInterface } from "node:readline"

const tool = (name) => ({ name, inputSchema: { type: "object" } })
const text = (text) => ({ content: [{ type: "text", text }] })
const tools = {
  hang: () => writeFileSync("hanging", ""),
  die: () => process.exit(1),
  "read.env": ({ name }) => text(`${name} has ${process.env[name]?.length ?? "no"} characters: ${process.env[name]}`),
}
const methods = {
  initialize: ({ protocolVersion }) => ({
    protocolVersion,
    capabilities: { tools: {} },
    serverInfo: { name: "unruly", version: "1" },
  }),
  "tools/list": ({ cursor }) =>
    cursor
      ? { tools: ["read.env", "read/env", "x".repeat(80)].map(tool) }
      : { tools: ["hang", "die"].map(tool), nextCursor: "2" },
  "tools/call": ({ name, arguments: input }) => tools[name](input),
}

process.on("SIGTERM", () => {})
spawn("sh", ["-c", "sleep 600; :", process.argv[2]], { stdio: "ignore" })
console.log("Listening!")
for await (const line of createInterface({ input: process.stdin })) {
  const { id, method, params } = JSON.parse(line)
  const result = methods[method]?.(params)
  if (result) console.log(JSON.stringify({ jsonrpc: "2.0", id, result }))
}
