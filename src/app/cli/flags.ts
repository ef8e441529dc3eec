import type { Flags } from "./Command.ts"

export const commonFlags = {
  directory: { short: "d", value: "DIR", help: "Work in this folder." },
  json: { help: "Print JSON." },
  debug: { help: "Log each step to stderr." },
} as const satisfies Flags

export const modelFlags = {
  model: { short: "m", value: "MODEL", setting: "model", help: "The agent's model, as provider/model." },
  effort: { value: "LEVEL", setting: "effort", help: "How hard the agent thinks: low, medium, high or max." },
  "judge-model": {
    short: "j",
    value: "MODEL",
    setting: "judge_model",
    help: "The judge's model. Default: the agent's.",
  },
  "reflection-model": {
    short: "r",
    value: "MODEL",
    setting: "reflection_model",
    help: "The model that drafts lessons. Default: the agent's.",
  },
  provider: { value: "NAME", setting: "provider", help: "The provider of --model." },
  "base-url": { value: "URL", setting: "base_url", help: "The server for every model of that provider." },
} as const satisfies Flags

export const limitFlags = {
  threshold: { value: "SCORE", setting: "convergence_threshold", help: "The pass mark, 0-10. Default: 8." },
  "max-turns": { short: "t", value: "N", setting: "max_turns", help: "Turns for one task. Default: 80." },
  "max-cost": { value: "DOLLARS", setting: "max_cost", help: "Cost of one task, judge included. Default: 5." },
  timeout: { value: "SECONDS", setting: "timeout", help: "Time for one task." },
} as const satisfies Flags

export const queueFlags = {
  queue: { value: "URL", help: "Run the tasks on the `loop worker`s of this Redis server." },
} as const satisfies Flags

/** For every way of running tasks: `run`, the REPL and the UI. */
export const taskFlags = {
  ...commonFlags,
  ...modelFlags,
  ...limitFlags,
  context: { short: "c", value: "FILE", repeatable: true, help: "Add a file's text to the task." },
  success: { value: "TEXT", repeatable: true, help: "A criterion that must be met." },
  failure: { value: "TEXT", repeatable: true, help: "A criterion that vetoes a pass if it is met." },
  test: {
    value: "CMD",
    setting: "test_command",
    help: "Run after each round, and has to pass. Default: the project's tests, which must not get worse.",
  },
  "no-test": { setting: "tests", help: "Do not run the project's tests." },
  "max-iterations": {
    short: "i",
    value: "N",
    setting: "max_iterations",
    help: "Rounds. Default: 5 with criteria or tests, else 1.",
  },
  isolate: { help: "Work in a git worktree. A pass is merged back; anything else is kept on a branch." },
  tools: { value: "LIST", setting: "tools.allowed_tools", help: "Tool names, or readonly, or none." },
  "tool-mode": {
    value: "auto|calls|text",
    setting: "tool_mode",
    help: "With text, a small model is shown the code and answers in fenced blocks.",
  },
  sandbox: { value: "on|off", setting: "sandbox.enabled", help: "With off, each command needs approval." },
  network: { setting: "sandbox.network", help: "Let commands use the network." },
  yes: { help: "Approve all that would be asked." },
  continue: { help: "Carry on the last conversation." },
  resume: { value: "ID", help: "Carry on the conversation with this id or name. With neither, the UI lists them." },
  "no-judge": { setting: "judge", help: "Do not judge, and record nothing to learn from." },
  "no-optimizer": { setting: "optimizer.enabled", help: "Do not learn in the background." },
} as const satisfies Flags

/** For the servers, whose tasks come from another program. */
export const serverFlags = {
  directory: commonFlags.directory,
  debug: commonFlags.debug,
  ...modelFlags,
  ...limitFlags,
  test: taskFlags.test,
  "max-iterations": taskFlags["max-iterations"],
  tools: taskFlags.tools,
  sandbox: taskFlags.sandbox,
  network: taskFlags.network,
  yes: taskFlags.yes,
}
