import { spawn } from "node:child_process"
import { Writable } from "node:stream"
import * as Effect from "effect/Effect"
import { configuredServers } from "../../../agent/extensions/mcp/config.ts"
import { signIn, signOut } from "../../../agent/extensions/mcp/oauth.ts"
import { locate } from "../../../agent/extensions/mcp/transport.ts"
import { removeKey, storeKey } from "../../../config/storedKeys.ts"
import { Environment } from "../../../domain/Environment.ts"
import { SetupError } from "../../../domain/errors.ts"
import type { McpServer } from "../../../domain/extensionSettings.ts"
import { Settings } from "../../../domain/Settings.ts"
import { paragraphs } from "../../../domain/text.ts"
import { projectLayer } from "../../../layers.ts"
import { catalog, providerName } from "../../../model/catalog.ts"
import type { loginFlags, Parsed } from "../flags.ts"
import { readPipedInput } from "../input.ts"
import { print, report } from "../output.ts"
import { askOnTerminal, isUserThere } from "../terminalUser.ts"

const takesKey = (provider: string) => (catalog[provider]?.keyVariables.length ?? 0) > 0

const removed = (name: string) => (wasThere: boolean) =>
  wasThere ? `Removed the login for ${name}.` : `No login is stored for ${name}.`

/** The line editor echoes to nowhere, so the key is not left on the screen. */
const askForKey = (provider: string) =>
  Effect.andThen(
    report(`Paste your key for ${provider}, and press Enter. It is not shown.`),
    askOnTerminal("", new Writable({ write: (_chunk, _encoding, done) => done() })),
  )

const loginToProvider = Effect.fnUntraced(function* (provider: string) {
  const settings = yield* Settings
  const env = yield* Environment
  yield* storeKey(provider, yield* isUserThere() ? askForKey(provider) : readPipedInput(false), settings)
  const variable = catalog[provider]?.keyVariables.find((name) => env[name]?.trim())
  return `Stored the key for ${provider}.${variable ? ` ${variable} is set, and wins over it.` : ""}`
})

const showSignInPage = Effect.fnUntraced(function* ({ href }: URL) {
  yield* report(`Sign in at this address:\n${href}`)
  if (!isUserThere()) return
  const opener = process.platform === "darwin" ? "open" : "xdg-open"
  // Where there is no browser, the user has the address.
  spawn(opener, [href], { stdio: "ignore", detached: true, env: yield* Environment })
    .on("error", () => {})
    .unref()
})

const loginToServer = (name: string, server: McpServer, remove: boolean) =>
  Effect.gen(function* () {
    const place = yield* locate(server)
    if ("command" in place) return yield* Effect.fail('it is a local program. Give it a key under "env".')
    if (remove) return yield* Effect.map(signOut(place.url), removed(name))
    return yield* Effect.as(signIn(place, showSignInPage), `Signed in to ${name}.`)
  }).pipe(
    Effect.mapError((why) =>
      typeof why === "string" ? new SetupError({ message: `Could not sign in to ${name}: ${why}` }) : why,
    ),
  )

export const run = ({ name = "", remove, directory }: Parsed<typeof loginFlags>) =>
  Effect.gen(function* () {
    const { servers, problems } = yield* configuredServers
    const provider = providerName(name)
    if (provider && takesKey(provider))
      return yield* remove ? Effect.map(removeKey(provider), removed(provider)) : loginToProvider(provider)
    const server = servers.find(([each]) => each === name || `mcp:${each}` === name)
    if (server) return yield* loginToServer(...server, remove)
    const remote = servers.filter(([, { url }]) => url).map(([each]) => (providerName(each) ? `mcp:${each}` : each))
    const names = [...Object.keys(catalog).filter(takesKey), ...remote].join(", ")
    return yield* new SetupError({
      message: paragraphs(`Usage: loop login NAME, with one of ${names}.`, ...problems),
    })
  }).pipe(Effect.flatMap(print), Effect.provide(projectLayer(directory, [])))
