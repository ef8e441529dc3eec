import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Schema from "effect/Schema"
import { Conversation } from "../../agent/context/Conversation.ts"
import { requireApproval } from "../../agent/tools/permission.ts"
import { makeTool } from "../../agent/tools/Tool.ts"
import { Settings } from "../../domain/Settings.ts"
import type { Task } from "../../domain/Task.ts"
import { Sandbox } from "../../host/sandbox/Sandbox.ts"
import { hostLayer, userAgentLayer } from "../../layers.ts"
import { readLearned } from "../../learning/optimizer/learned.ts"
import { Models } from "../../model/Models.ts"
import { outcomeOf } from "../../task/assess.ts"
import { runIsolated } from "../../task/isolate/runIsolated.ts"
import { Judge } from "../../task/judge/Judge.ts"
import { runTask } from "../../task/runTask.ts"
import { mayRun, planTests } from "../../task/testPlan.ts"
import { toTestRun } from "../../task/testRound.ts"
import { runSuite } from "../../task/tests/runSuite.ts"
import { changesSince } from "../review/changesSince.ts"

const described = <A, I>(schema: Schema.Schema<A, I>, description: string) =>
  Schema.optional(schema).annotations({ description })

const TaskInput = Schema.Struct({
  task: Schema.NonEmptyString.annotations({ description: "What is to be done.", title: undefined }),
  success: described(Schema.Array(Schema.String), "Criteria that must be met."),
  failure: described(Schema.Array(Schema.String), "Criteria that veto a pass if they are met."),
  test: described(Schema.String, "A command that must pass. Default: the project's tests."),
})

/** The caller is another agent, so its test command is not the user's own: outside a sandbox it needs approval. */
const toTask = Effect.fnUntraced(function* (
  { task, success = [], failure = [], test }: typeof TaskInput.Type,
  usersTest: string | undefined,
) {
  const sandbox = yield* (yield* Sandbox).state
  if (test && !sandbox.on) yield* requireApproval({ action: "run", subject: test, reason: sandbox.why })
  return { text: task, success, failure, testCommand: test || usersTest || undefined } satisfies Task
})

const asJson = (value: unknown, failed = false) => ({ text: JSON.stringify(value), failed })

/** Each call is a conversation of its own. Calls that work in the user's folder take turns. */
export const makeMcpTools = (options: { readonly isolate: boolean; readonly test: string | undefined }) => {
  const inTurn = Effect.unsafeMakeSemaphore(1).withPermits(1)

  const run = makeTool({
    name: "run",
    description:
      "Have loop do a coding task in this project. It tests, judges and retries until the work passes, and gives the status, the answer and the files changed.",
    parameters: Schema.Struct({
      ...TaskInput.fields,
      maxIterations: described(Schema.Int.pipe(Schema.positive()), "The most rounds to try."),
      isolate: described(Schema.Boolean, "Work in a git worktree, and merge only what passes."),
    }),
    run: Effect.fnUntraced(function* (input) {
      const task = yield* toTask(input, options.test)
      const running =
        input.isolate || options.isolate
          ? runIsolated(userAgentLayer, task)
          : inTurn(Effect.provide(runTask(task), userAgentLayer))
      const { result } = yield* running.pipe(
        Effect.provide(Conversation.saved()),
        Effect.updateService(Settings, (settings) => ({
          ...settings,
          max_iterations: input.maxIterations ?? settings.max_iterations,
        })),
      )
      return asJson(result, result.status === "error")
    }),
  })

  const judge = makeTool({
    name: "judge",
    description:
      "Have loop's judge score work that is already done, 0-10, on the real diff and a real test run. It gives a critique, and whether the work passes.",
    parameters: Schema.Struct({
      ...TaskInput.fields,
      answer: described(Schema.String, "Your account of the work, or the text to be judged."),
      base: described(Schema.String, "The commit to compare the working tree with. Default: HEAD."),
    }),
    run: Effect.fnUntraced(
      function* (input) {
        const task = yield* toTask(input, options.test)
        // A folder with no commits has no diff, but an answer can still be judged.
        const changes = yield* Effect.catchAll(changesSince(input.base ?? "HEAD"), (error) =>
          input.answer && !input.base ? Effect.succeed({ diff: "", changedFiles: [] }) : error,
        )
        const plan = yield* planTests(task, changes.changedFiles)
        const test = plan && (yield* mayRun(plan)) ? toTestRun(yield* runSuite(plan)) : null
        const verdict = yield* (yield* Judge).judge({ ...changes, task, test, answer: input.answer ?? "", actions: [] })
        return asJson({ ...verdict, ...outcomeOf(task, test, verdict, (yield* Settings).convergence_threshold), test })
      },
      Effect.provide(Layer.merge(hostLayer, Layer.provide(Judge.layer, Models.layer))),
      inTurn,
    ),
  })

  const learned = makeTool({
    name: "learned",
    description:
      "The lessons that loop has learned about working in this project. Read them before you change its code.",
    parameters: Schema.Struct({}).annotations({ jsonSchema: { type: "object", properties: {} } }),
    readOnly: true,
    run: () => Effect.map(readLearned, asJson),
  })

  return [run, judge, learned]
}
