import * as Arr from "effect/Array"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import * as Predicate from "effect/Predicate"
import * as Schema from "effect/Schema"
import stripJsonComments from "strip-json-comments"
import { readTextFile } from "../../../config/files.ts"
import { normalizeKeys, plainKey } from "../../../config/keys.ts"
import { isTrusted, MCP_CONFIG } from "../../../config/trust.ts"
import { McpServer, OAuthSettings } from "../../../domain/extensionSettings.ts"
import { explain } from "../../../domain/json.ts"
import { join } from "../../../domain/path.ts"
import { Settings } from "../../../domain/Settings.ts"
import { decodeText } from "../../../domain/text.ts"
import { exists } from "../../../host/files.ts"
import { Workspace } from "../../../host/Workspace.ts"

/** Comments and trailing commas, which editors allow, become spaces, so that an error keeps its place. */
const parseLoosely = (text: string): Either.Either<unknown, string> => {
  const json = stripJsonComments(text, { trailingCommas: true })
  return Either.try({
    try: () => JSON.parse(json.trim() === "" ? "{}" : json),
    // The parser's own message may quote the file, which may hold a key.
    catch: (error) => {
      const position = /at position (\d+)/.exec(String(error))?.[1]
      return `this is not valid JSON${position ? ` (line ${json.slice(0, Number(position)).split("\n").length})` : ""}.`
    },
  })
}

/** Other agents read the same file, so keys that only they know are set apart. */
const byKnownKeys = (entry: unknown, fields: object) => {
  const known = Object.keys(fields).map(plainKey)
  const [others, own] = Arr.partition(Object.entries(Predicate.isRecord(entry) ? entry : {}), ([key]) =>
    known.includes(plainKey(key)),
  )
  return { own: Object.fromEntries(own), others: others.map(([key]) => key) }
}

const decodeServer = (entry: unknown) => {
  const { own, others } = byKnownKeys(entry, McpServer.fields)
  const oauth = byKnownKeys(own.oauth, OAuthSettings.fields)
  return normalizeKeys({ ...own, oauth: own.oauth ? oauth.own : undefined }, McpServer).pipe(
    Either.flatMap((values) => Either.mapLeft(Schema.decodeUnknownEither(McpServer)(values), explain)),
    Either.map((server) => ({ server, unusedKeys: [...others, ...oauth.others.map((key) => `oauth.${key}`)] })),
  )
}

const serversIn = (bytes: Uint8Array): Either.Either<Record<string, unknown>, string> =>
  Either.flatMap(parseLoosely(decodeText(bytes)), (file) => {
    const entries = Predicate.isRecord(file) ? Object.entries(file) : undefined
    if (entries?.length === 0) return Either.right({})
    const servers = entries?.find(([key]) => /^(mcp)?servers$/.test(plainKey(key)))?.[1]
    return Predicate.isRecord(servers)
      ? Either.right(servers)
      : Either.left('expected { "mcpServers": { "name": … } }.')
  })

/**
 * The servers in the settings and in the project's `.mcp.json`, whose entries replace those of the same name.
 * `names` also has those that are broken, off or not yet trusted.
 */
export const configuredServers = Effect.gen(function* () {
  const servers = new Map(Object.entries((yield* Settings).mcp_servers))
  const problems: Array<string> = []
  const unused: Array<string> = []
  const { root, origin } = yield* Workspace
  const path = join(origin?.root ?? root, MCP_CONFIG)
  let listed: Record<string, unknown> = {}

  if (yield* exists(path)) {
    const bytes = yield* Effect.either(readTextFile(path))
    const entries = Either.flatMap(bytes, (each) => Either.mapLeft(serversIn(each), (why) => `${MCP_CONFIG}: ${why}`))
    if (Either.isLeft(entries)) problems.push(entries.left)
    else listed = entries.right
    const trusted = Either.isRight(bytes) && (yield* isTrusted(MCP_CONFIG, bytes.right))
    if (!trusted && Object.keys(listed).length > 0)
      problems.push(`Ignoring the servers in ${MCP_CONFIG}. Read that file, then run \`loop trust\`.`)
    for (const [name, entry] of trusted ? Object.entries(listed) : []) {
      const decoded = decodeServer(entry)
      if (Either.isLeft(decoded)) {
        problems.push(`${MCP_CONFIG}: server ${name}: ${decoded.left}`)
        continue
      }
      const { server, unusedKeys } = decoded.right
      servers.set(name, server)
      if (unusedKeys.length > 0) unused.push(`${MCP_CONFIG}: ${unusedKeys.join(", ")} of the server ${name}`)
    }
  }
  return {
    servers: [...servers].filter(([, { disabled }]) => !disabled),
    names: [...servers.keys(), ...Object.keys(listed)],
    problems,
    unused,
  }
})
