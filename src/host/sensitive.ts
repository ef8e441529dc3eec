import { readFileSync, statSync } from "node:fs"
import { basename, join, relative } from "node:path"
import type { Variables } from "../domain/Environment.ts"
import { loopFolders } from "./folders.ts"
import { homeFolder, isInside } from "./paths.ts"
import { isToolConfig, keyStoresAtHome, privateDotfileOf } from "./secrets/home.ts"
import { withoutLogins } from "./secrets/values.ts"
import { realHomeFolder } from "./Workspace.ts"

// Which paths hold secrets. The file tools, the sandbox and snapshots all go by these rules.

export const envFileGlobs = [".env", ".env.*", ".envrc"]
export const envSampleGlobs = [".env.example", ".env.sample", ".env.template", ".env.dist"]

/** For a walk: every name for which `isSecretFile` or `isEnvSample` can hold. */
export const secretFileGlobs = [
  "{.env*,*.env,env.*,.dev.vars,.flaskenv,.npmrc,.yarnrc.yml,.netrc,.pypirc,.pgpass,.git-credentials}",
  "{id_*,*.pem,*.key,*.p8,*.p12,*.pfx,*.jks,*.keystore}",
]

const MAX_FILE_BYTES = 256 * 1024

const envName = /^(\.env(rc)?([._-].*)?|.+\.env|\.dev\.vars|\.flaskenv)$/i
const sampleWord = /(^|[._-])(example|sample|template|tmpl|dist|defaults?|schema)($|[._-])/i
const sourceCode = /\.([cm]?[jt]s|py|rb|sh|md)$/i
const keyName = /^(id_(rsa|dsa|ecdsa|ed25519)|\.netrc|\.pypirc|\.pgpass|\.git-credentials|.*\.(p12|pfx|jks|keystore))$/i

/** The text of a small regular file. Anything else, or what cannot be read, has none. */
export const smallText = (path: string): string => {
  try {
    const stats = statSync(path, { throwIfNoEntry: false })
    return stats?.isFile() && stats.size <= MAX_FILE_BYTES ? readFileSync(path, "utf8") : ""
  } catch {
    return ""
  }
}

export const isEnvSample = (path: string): boolean =>
  (envName.test(basename(path)) || /^env\./i.test(basename(path))) && sampleWord.test(basename(path))

export const isEnvFile = (path: string): boolean =>
  envName.test(basename(path)) && !isEnvSample(path) && !sourceCode.test(path)

/** A package manager's config in a project. Most hold only settings. */
export const isRegistryConfig = (path: string): boolean => /^\.(npmrc|yarnrc\.yml)$/.test(basename(path))

const holdsLogin = (path: string) => {
  const text = smallText(path)
  return withoutLogins(text) !== text
}

/** Certificates and public keys share their endings with private keys. A bundle of certificates may be large. */
const isPublicPem = (path: string): boolean => {
  const text = smallText(path)
  if (text === "") return /(^|[._-])(ca|cacerts?|certs?|bundle|roots)[._-]/i.test(basename(path))
  return /BEGIN (CERTIFICATE|(RSA )?PUBLIC KEY)/.test(text) && !text.includes("PRIVATE KEY")
}

/** A file of a kind that holds secrets wherever it lies: variables, a private key or a login. */
export const isSecretFile = (path: string): boolean =>
  isEnvFile(path) ||
  keyName.test(basename(path)) ||
  (/\.(pem|key|p8)$/i.test(path) && !isPublicPem(path)) ||
  (isRegistryConfig(path) && holdsLogin(path))

/** The home folder by its name and, where that is a link, by its real path. */
export const homeFolders = (env: Variables): Array<string> => [...new Set([homeFolder(env), realHomeFolder(env)])]

/** Places that hold keys, and `loop`'s own folders, which hold its config and every past task. */
export const keyStores = (env: Variables): Array<string> => {
  const { config, state } = loopFolders(env)
  const [home, realHome] = [homeFolder(env), realHomeFolder(env)]
  const stores = [...keyStoresAtHome.map((path) => join(home, path)), ...new Set([config, state])]
  if (realHome === home) return stores
  return stores.flatMap((path) => (isInside(home, path) ? [path, join(realHome, relative(home, path))] : path))
}

/** Whether a path is in a private place. A workspace that itself lies in that place, as a copy does, is not private. */
const isInPlace = (place: string, path: string, root: string) =>
  isInside(place, path) && !(isInside(place, root) && isInside(root, path))

/** Whether a path is a secret file or lies in a key store. It is never sent on as instructions, a skill or a diff. */
export const isSensitive = (path: string, root: string, env: Variables): boolean =>
  isSecretFile(path) || [...keyStores(env), "/proc"].some((store) => isInPlace(store, path, root))

const placesByEnv = new WeakMap<Variables, { homes: Array<string>; stores: Array<string> }>()

/** A snapshot asks about every file, so the places are worked out once. */
const placesOf = (env: Variables) => {
  const places = placesByEnv.get(env) ?? { homes: homeFolders(env), stores: [...keyStores(env), "/proc"] }
  placesByEnv.set(env, places)
  return places
}

/**
 * Whether a file or folder, given by its absolute path, is kept from the agent and out of snapshots: a secret file,
 * a key store, or a dotfile of the home folder that is no toolchain or cache. Callers exempt what git tracks.
 */
export const holdsSecrets = (path: string, root: string, env: Variables): boolean => {
  const { homes, stores } = placesOf(env)
  const isPrivateIn = (home: string) => {
    const dotfile = privateDotfileOf(path, home, env)
    return dotfile === undefined ? isToolConfig(path, home) && holdsLogin(path) : isInPlace(dotfile, path, root)
  }
  return (
    isSecretFile(path) ||
    stores.some((store) => path.startsWith(store) && isInPlace(store, path, root)) ||
    homes.some((home) => path.startsWith(home) && isPrivateIn(home))
  )
}
