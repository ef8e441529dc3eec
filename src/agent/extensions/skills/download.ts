import * as Effect from "effect/Effect"
import { closest } from "fastest-levenshtein"
import { SetupError } from "../../../domain/errors.ts"
import { basename, dirname, join, resolve } from "../../../domain/path.ts"
import { oneLine } from "../../../domain/text.ts"
import { exists } from "../../../host/files.ts"
import { git, splitNul } from "../../../host/git.ts"
import { Scratch } from "../../../host/Scratch.ts"
import { Workspace } from "../../../host/Workspace.ts"
import { catalog, catalogEntry } from "./catalog.ts"
import { isSkillFile } from "./Skill.ts"

export interface Remote {
  readonly url: string
  /** A branch, tag or commit. */
  readonly ref: string
  /** The skill's folder, by its path or its last name, where the repository has several. */
  readonly folder: string | undefined
}

const githubPage = /^(https:\/\/github\.com\/[^/]+\/[^/]+)\/(?:tree|blob)\/([^/]+)\/?(.*?)\/?(?:SKILL\.md)?$/i

/** A catalog name, a git URL or path with an optional `#ref`, or the address of a folder's page on GitHub. */
export const parseRemote = Effect.fnUntraced(function* (source: string, folder: string | undefined) {
  const entry = catalogEntry(source)
  if (entry) return { url: `https://github.com/${entry.repository}`, ref: "HEAD", folder: entry.path } satisfies Remote
  const [address = "", ref = "HEAD"] = source.split("#")
  const [, url, pageRef, path] = githubPage.exec(address) ?? []
  if (url && pageRef) return { url, ref: pageRef, folder: folder ?? (path || undefined) }
  if (/^(https?|ssh|git|file):\/\/|^\w[\w.-]*@[\w.-]+:/.test(address)) return { url: address, ref, folder }
  const local = resolve((yield* Workspace).directory, address)
  if (/^\.|\//.test(address) && (yield* exists(local))) return { url: local, ref, folder }
  const names = catalog.map(({ name }) => name)
  return yield* new SetupError({
    message: `"${source}" is neither in the catalog nor a git URL. Did you mean "${closest(source, names)}"?`,
  })
})

export const withoutPassword = (text: string): string => text.replace(/(?<=https?:\/\/)[^/@\s]+@/g, "")

const chooseFolder = (files: ReadonlyArray<string>, { url, folder }: Remote) => {
  const all = files.filter((file) => isSkillFile(basename(file))).map(dirname)
  const wanted = join(folder ?? ".", ".").replace(/\/$/, "")
  if (all.includes(wanted)) return Effect.succeed(wanted)
  // By its last name too, so that a catalog entry outlives a move within its repository.
  const [first, ...others] = folder ? all.filter((each) => basename(each) === basename(wanted)) : all
  if (first && others.length === 0) return Effect.succeed(first)
  const problem = first
    ? "has several skills"
    : `has no skill${folder ? ` "${folder}"` : ": there is no SKILL.md in it"}`
  const choices = all.length > 0 ? ` Name one after the URL: ${oneLine(all.join(", "), 1500)}` : ""
  return new SetupError({ message: `${url} ${problem}.${choices}` })
}

/** Checks one skill out into a temp folder, with no history and, where the server allows, no other folder's files. */
export const download = Effect.fn("download")(
  function* (remote: Remote) {
    // Named as the repository is, since a skill at its top that has no name takes the folder's.
    const checkout = (yield* Scratch).folder(`skill/${basename(remote.url, ".git").replace(/[^\w-]/g, "-")}`)
    const run = (...args: Array<string>) => git(args, { cwd: checkout })
    yield* run("init", "--quiet")
    yield* run("config", "core.autocrlf", "false")
    yield* run("remote", "add", "--", "origin", remote.url)
    yield* run("fetch", "--quiet", "--depth=1", "--filter=blob:none", "--", "origin", remote.ref).pipe(
      Effect.mapError(({ message }) => {
        const reason = oneLine(message.replace(/^.*?: /s, ""), 400)
        return new SetupError({ message: `Could not fetch ${remote.url}: ${reason}` })
      }),
    )
    const commit = (yield* run("rev-parse", "FETCH_HEAD^{commit}")).trim()
    const entries = splitNul(yield* run("ls-tree", "-r", "-z", commit))
    const path = yield* chooseFolder(
      entries.map((entry) => entry.slice(entry.indexOf("\t") + 1)),
      remote,
    )
    const hasLinks = entries.some((entry) => entry.startsWith("120000") && entry.includes(`\t${path}/`))
    if (path !== "." && !hasLinks) yield* run("sparse-checkout", "set", "--cone", "--", path)
    yield* run("checkout", "--quiet", commit)
    return { checkout, folder: join(checkout, path), path, commit }
  },
  Effect.mapError(({ message }) => new SetupError({ message: withoutPassword(message) })),
)
