import * as Arr from "effect/Array"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import * as Predicate from "effect/Predicate"
import { notice } from "../../../domain/Event.ts"
import { LimitReached } from "../../../domain/errors.ts"
import { randomName } from "../../../domain/id.ts"
import { parseJson } from "../../../domain/json.ts"
import { clipMiddle, oneLine, paragraphs, tagged } from "../../../domain/text.ts"
import { Workspace } from "../../../host/Workspace.ts"
import { Caller } from "../../AgentRun.ts"
import { type HooksService, noHooks } from "../../tools/Hooks.ts"
import { makeHookRunner } from "../hooks.ts"
import { type ClaudeCall, makeRuleTest, makeTranslator } from "./calls.ts"
import { type ClaudeHook, type HookEvent, variablesIn } from "./hookSettings.ts"
import { askBefore } from "./permissions.ts"

const DEFAULT_SECONDS = 600
const MAX_TEXT = 10_000
/** How often `Stop` hooks may send the agent back to work in one round. */
const MAX_RETURNS = 3
const BLOCKS = 2

/** What a hook's exit code and output come to. */
interface Outcome {
  /** Why the call, the prompt or the stop is refused. */
  readonly block?: string
  readonly ask?: string
  /** For the model. */
  readonly context?: string
  /** For the user. */
  readonly warning?: string
  /** Why the task is to end. */
  readonly halt?: string
}

const textOf = (...values: Array<unknown>) =>
  clipMiddle(
    values
      .filter(Predicate.isString)
      .find((text) => text.trim())
      ?.trim() ?? "",
    MAX_TEXT,
  )

const outcomeOf = ({ event, command }: ClaudeHook, exitCode: number, stdout: string, stderr: string): Outcome => {
  const hook = `The hook \`${oneLine(command, 80)}\``
  const json = Option.getOrUndefined(Option.filter(parseJson(stdout), Predicate.isRecord))
  const specific = Predicate.isRecord(json?.hookSpecificOutput) ? json.hookSpecificOutput : {}
  const said = `${hook} said: ${textOf(specific.permissionDecisionReason, json?.reason, stderr, "no")}`
  const isBlocked = exitCode === BLOCKS || json?.decision === "block" || specific.permissionDecision === "deny"
  const speaksPlainly = !json && exitCode === 0 && (event === "SessionStart" || event === "UserPromptSubmit")
  const hasFailed = exitCode !== 0 && (isBlocked ? event === "SessionStart" : !json)
  return {
    block: isBlocked ? said : undefined,
    ask: specific.permissionDecision === "ask" ? said : undefined,
    context: textOf(specific.additionalContext, speaksPlainly && stdout),
    warning: paragraphs(
      textOf(json?.systemMessage),
      hasFailed && `${hook} ended with exit code ${exitCode}. ${oneLine(stderr, 300)}`.trim(),
      specific.updatedInput !== undefined && `${hook} gave updatedInput, which loop does not apply.`,
    ),
    halt: json?.continue === false ? `${hook} ended the task. ${textOf(json.stopReason)}`.trim() : undefined,
  }
}

/** Runs the hooks of Claude Code's settings, with the input that they expect and by its rules for their output. */
export const makeClaudeHooks = Effect.fnUntraced(function* (given: ReadonlyArray<ClaudeHook>) {
  const { root, directory } = yield* Workspace
  const runCommand = yield* makeHookRunner
  const translate = yield* makeTranslator
  const hooks = yield* Effect.forEach(given, (hook) =>
    Effect.map(hook.only ? makeRuleTest(hook.only, hook.file) : Effect.succeed(undefined), (isFor) => ({
      hook,
      isFor,
    })),
  )
  const warned = new Set<string>()
  const started = new Set<string>()

  const runHook = Effect.fnUntraced(
    function* (hook: ClaudeHook, input: object) {
      const { command, args, timeout = DEFAULT_SECONDS, file } = hook
      const filledIn = (word: string) => word.replace(/\$\{CLAUDE_PROJECT_DIR\}/g, () => root)
      const words = args ? [command, ...args].map(filledIn) : ["bash", "-c", "--", command]
      // A shell gives one stream of output, and here the two mean different things.
      const mark = `<${randomName()}>`
      const script = `out=$("$0" "$@"); code=$?; printf '${mark}%s${mark}' "$out"; exit $code`
      const variables = { ...variablesIn(file), CLAUDE_PROJECT_DIR: root }
      const { exitCode, output } = yield* runCommand({ command: script, timeout }, input, variables, words)
      const [stderr = "", stdout = ""] = output.split(mark)
      return outcomeOf(hook, exitCode, stdout, stderr)
    },
    Effect.catchAll(({ message }) => Effect.succeed<Outcome>({ block: `A hook could not run: ${message}` })),
  )

  const hooksFor = (event: HookEvent, subject?: ClaudeCall | string) => {
    const call = Predicate.isString(subject) ? undefined : subject
    const names = call?.names ?? (Predicate.isString(subject) ? [subject] : undefined)
    const fitting = hooks
      .filter(({ hook }) => hook.event === event && (names?.some((name) => hook.matcher.test(name)) ?? true))
      .filter(({ isFor }) => !isFor || (call && isFor(call)))
    // The same hook is often in both settings files.
    return Arr.dedupeWith(
      fitting.map(({ hook }) => hook),
      (a, b) => a.command === b.command && String(a.args) === String(b.args),
    )
  }

  /** Runs an event's hooks in turn, and joins what they say. A warning is shown once. */
  const fire = Effect.fnUntraced(function* (
    event: HookEvent,
    id: string,
    facts: object,
    subject?: ClaudeCall | string,
  ) {
    const common = { session_id: id, transcript_path: "/dev/null", cwd: directory, permission_mode: "default" }
    const input = { ...common, hook_event_name: event, ...facts }
    const outcomes = yield* Effect.forEach(hooksFor(event, subject), (hook) => runHook(hook, input))
    for (const { warning } of outcomes) if (warning && warned.size < warned.add(warning).size) yield* notice(warning)
    const all = (key: keyof Outcome) => paragraphs(...outcomes.map((outcome) => outcome[key]))
    if (all("halt")) return yield* new LimitReached({ message: `Stopped: ${all("halt")}` })
    return { block: all("block"), ask: all("ask"), context: tagged("hook_output", all("context")) }
  })

  const aroundTool: HooksService["aroundTool"] = Effect.fnUntraced(function* (name, input, run) {
    const caller = yield* Caller
    const id = caller?.run.conversation.id ?? ""
    const call = translate(name, input)
    const facts = { tool_name: call.names[0], tool_input: call.input, tool_use_id: caller?.callId }

    const before = yield* fire("PreToolUse", id, facts, call)
    if (before.block) return { text: `The call was blocked. ${before.block}`, failed: true, assisted: true }
    if (before.ask) yield* askBefore(call, before.ask)

    const result = yield* run
    const tool_response = { stdout: result.text, stderr: "", filePath: call.input.file_path, success: true }
    const after = yield* result.failed
      ? fire("PostToolUseFailure", id, { ...facts, error: result.text }, call)
      : fire("PostToolUse", id, { ...facts, tool_response }, call)
    // It goes first, as the end of a long result is cut.
    const said = paragraphs(before.context, after.block, after.context)
    return said ? { ...result, text: paragraphs(said, result.text), assisted: true } : result
  })

  const aroundRun: HooksService["aroundRun"] = Effect.fnUntraced(function* (run, work) {
    const { prompt, conversation } = run
    const { id } = conversation
    const source = conversation.messages().length > 0 ? "resume" : "startup"
    // What a hook changes is part of the task.
    if (given.some(({ event }) => !event.includes("ToolUse"))) yield* run.beforeChange

    const start = started.has(id) ? undefined : yield* fire("SessionStart", id, { source }, source)
    const submit = prompt.synthetic ? undefined : yield* fire("UserPromptSubmit", id, { prompt: prompt.text })
    if (submit?.block) return yield* new LimitReached({ message: `Stopped: the prompt was blocked. ${submit.block}` })
    started.add(id)

    let answer = yield* work({ ...prompt, text: paragraphs(prompt.text, start?.context, submit?.context) })
    for (let returns = 0; ; returns++) {
      const stop = yield* fire("Stop", id, { stop_hook_active: returns > 0, last_assistant_message: answer })
      const text = paragraphs(stop.block, stop.context)
      if (!text) return answer
      if (returns === MAX_RETURNS)
        return yield* Effect.as(
          notice(`A Stop hook still objects after ${returns} tries. ${oneLine(text, 300)}`),
          answer,
        )
      answer = yield* work({ role: "user", text, synthetic: true })
    }
  })

  return { ...noHooks, aroundTool, aroundRun } satisfies HooksService
})
