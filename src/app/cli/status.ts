import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import * as Redacted from "effect/Redacted"
import { extensionStatus } from "../../agent/extensions/status.ts"
import { userConfigPath } from "../../config/load.ts"
import { flatten } from "../../config/merge.ts"
import { Environment } from "../../domain/Environment.ts"
import { bullets, paragraphs } from "../../domain/text.ts"
import { Sandbox } from "../../host/sandbox/Sandbox.ts"
import { Workspace } from "../../host/Workspace.ts"
import { LoadedConfig } from "../../layers.ts"
import { withDetectedModel } from "../../model/detect.ts"
import { namedEndpoint, selectEndpoint } from "../../model/select.ts"
import { recentHistory } from "../../storage/episodes.ts"
import { lessonsInUse } from "../../storage/lessons.ts"
import { checkRoom } from "../../storage/room.ts"
import { describeTests, planTests } from "../../task/testPlan.ts"
import { table } from "./output.ts"

const shown = (value: unknown): unknown => {
  if (Redacted.isRedacted(value)) return "(set)"
  return typeof value === "string" ? value.replace(/(?<=:\/\/)[^/@\s]+@/, "(hidden)@") : value
}

/** It calls no model, so it works with none set up. */
export const gatherStatus = Effect.gen(function* () {
  const { settings, sources, warning } = yield* LoadedConfig
  const { root, state } = yield* Workspace
  const env = yield* Environment
  const sandbox = yield* (yield* Sandbox).state
  const { generation, lessons } = yield* lessonsInUse
  const tests = yield* planTests({})
  const extensions = yield* extensionStatus

  const detected = yield* withDetectedModel(settings, env)
  const roles = (
    ["agent", "judge", "reflection", ...(settings.escalation_model ? (["escalation"] as const) : [])] as const
  ).map((role) => [role, selectEndpoint(role, detected, env)] as const)
  const originOf = (key: string) =>
    sources.findLast(({ values }) => flatten(values).some(([other]) => other === key))?.origin ?? "default"
  const fallback = settings.fallback_model && namedEndpoint(settings.fallback_model, detected, env)
  const problems = [
    fallback && Either.isLeft(fallback) ? fallback.left.message : [],
    warning ?? [],
    sandbox.on ? [] : sandbox.why,
    yield* Effect.match(checkRoom, { onSuccess: () => [], onFailure: ({ message }) => message }),
    extensions.problems,
    roles.flatMap(([, endpoint]) => (Either.isLeft(endpoint) ? endpoint.left.message : [])),
  ]

  return {
    project: root,
    config: userConfigPath(env),
    state,
    models: Object.fromEntries(
      roles.map(([role, endpoint]) => [
        role,
        Either.isRight(endpoint) ? `${endpoint.right.provider}/${endpoint.right.model}` : null,
      ]),
    ),
    sandbox: sandbox.on ? sandbox.name : null,
    tests: tests ? describeTests(tests, "") : null,
    episodes: (yield* recentHistory(0)).count,
    generation,
    lessons: lessons.length,
    ...extensions.counts,
    settings: Object.fromEntries(
      flatten(settings).map(([key, value]) => [key, { value: shown(value), origin: originOf(key) }]),
    ),
    unused: extensions.unused,
    problems: [...new Set(problems.flat())],
  }
})

export const formatStatus = ({
  models,
  settings,
  problems,
  unused,
  ...facts
}: Effect.Effect.Success<typeof gatherStatus>): string =>
  paragraphs(
    table(Object.entries({ ...models, ...facts }).map(([name, value]) => [name, String(value ?? "none")])),
    table(Object.entries(settings).map(([key, { value, origin }]) => [key, JSON.stringify(value), origin])),
    unused.length > 0 && `Found, and not used:\n${bullets(unused)}`,
    problems.length > 0 ? `Problems:\n${bullets(problems)}` : "No problems found.",
  )
