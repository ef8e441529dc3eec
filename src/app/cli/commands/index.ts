import type { CommandTable } from "../Command.ts"

export const commands: CommandTable = {
  ui: () => import("./ui.ts"),
  run: () => import("./run.ts"),
  repl: () => import("./repl.ts"),
  history: () => import("./history.ts"),
  undo: () => import("./undo.ts"),
  skills: () => import("./skills.ts"),
  optimize: () => import("./optimize.ts"),
  learned: () => import("./learned.ts"),
  mine: () => import("./mine.ts"),
  eval: () => import("./eval.ts"),
  forge: () => import("./forge.ts"),
  report: () => import("./report.ts"),
  worker: () => import("./worker.ts"),
  demo: () => import("./demo.ts"),
  acp: () => import("./acp.ts"),
  mcp: () => import("./mcp.ts"),
  status: () => import("./status.ts"),
  init: () => import("./init.ts"),
  login: () => import("./login.ts"),
  trust: () => import("./trust.ts"),
}
