import { FileSystem } from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import { basename, dirname, join, relative, resolve } from "../../domain/path.ts"
import { plural } from "../../domain/text.ts"
import { splitNul } from "../../host/git.ts"
import { isInside } from "../../host/paths.ts"
import { ripgrep } from "../../host/ripgrep.ts"
import { hiddenAmong } from "../../host/secrets/hidden.ts"
import { Workspace } from "../../host/Workspace.ts"
import { allowedPath, explainFileErrors, redirect } from "./files/access.ts"
import { missingPath } from "./files/lookAlike.ts"
import { makeTool, ToolError } from "./Tool.ts"

/** Well over what the model is shown, so that a search of a huge tree stops early. */
const MAX_OUTPUT_BYTES = 400_000
/** With more matching lines than this, the model gets counts by file. */
const MAX_MATCHES = 100
const MAX_COUNTED_FILES = 50

const contextLines = (matches: number) => (matches <= 3 ? 10 : matches <= 12 ? 3 : 0)

/** Moves a glob's leading folders into the path, so that it may be absolute, or lead into an ignored folder. */
const splitGlob = (path: string, glob: string) => {
  const [, folders = "", rest = ""] = /^((?:[^*?[{!\\/]*\/)*)(.*)$/s.exec(glob.replace(/^\.\//, "")) ?? []
  if (!folders) return { given: path, glob: rest }
  return { given: /^~?\//.test(folders) ? folders : join(path, folders), glob: `/${rest || "**"}` }
}

/** `**` is the same as no glob. Any other could match these two folders, and so open them. */
const globArguments = (glob: string) =>
  /^(\*?|\/?\*\*(\/\*+)*)$/.test(glob) ? [] : [`--glob=${glob}`, "--glob=!.git", "--glob=!node_modules"]

/** The files that a call means. ripgrep runs inside the folder that it searches, so that a glob starts there. */
const openScope = Effect.fnUntraced(function* (folder: string, pattern: string) {
  const workspace = yield* Workspace
  const { root, directory } = workspace
  const fs = yield* FileSystem
  const { given, glob } = splitGlob(folder, pattern)
  const path = yield* allowedPath(given, "read")
  if (!(yield* fs.exists(path))) return yield* missingPath(given, path)
  const { type } = yield* fs.stat(path)
  const [cwd, target] = type === "Directory" ? [path, "."] : [dirname(path), `./${basename(path)}`]
  const globs = globArguments(glob)
  const locate = (file: string) => resolve(cwd, file)

  const run = Effect.fnUntraced(function* (args: ReadonlyArray<string>, maxBytes = MAX_OUTPUT_BYTES) {
    const { exitCode, stdout, stderr, truncated } = yield* ripgrep(["--null", ...args], { cwd, maxBytes })
    if (exitCode === 2 && stdout.length === 0) return yield* new ToolError({ message: stderr })
    return { output: stdout.toString(), truncated }
  })

  /** Runs ripgrep over the scope. Ignored files count only if a path or glob was given, and no other file is found. */
  const find = Effect.fnUntraced(function* <A extends { readonly file: string }>(
    args: ReadonlyArray<string>,
    parse: (output: string) => Array<A>,
  ) {
    const scan = (...more: Array<string>) =>
      Effect.map(run([...args, ...more, ...globs, "--", target]), ({ output, truncated }) => ({
        // From a folder above, a search in a copy would walk into the original, which may hold the solution.
        found: parse(output).filter(({ file }) => redirect(workspace, locate(file)) === locate(file)),
        truncated,
      }))
    // In ripgrep a glob overrides the ignore files, so what it finds is held against a listing that obeys them.
    const listing = Effect.map(run(["--files", "--", target], Infinity), ({ output }) => new Set(splitNul(output)))
    const [first, unignored] = yield* Effect.zip(scan(), globs.length > 0 ? listing : Effect.succeed(undefined), {
      concurrent: true,
    })
    const found = first.found.filter(({ file }) => unignored?.has(file) ?? true)
    if (found.length > 0 || !isNarrowed) return { ...first, found, heading: "" }
    return { ...(yield* scan("--no-ignore")), heading: "Only in ignored files:\n" }
  })

  const isNarrowed = globs.length > 0 || (path !== directory && path !== root)
  return {
    run,
    find,
    skipped: isNarrowed ? "node_modules" : "ignored files, node_modules",
    show: (file: string) => (isInside(directory, locate(file)) ? relative(directory, locate(file)) : locate(file)),
    // A file that was named outright has been approved.
    readable: <A extends { readonly file: string }>(found: ReadonlyArray<A>) =>
      Effect.map(hiddenAmong(found.map(({ file }) => locate(file))), (hidden) =>
        found.filter(({ file }) => locate(file) === path || !hidden.has(locate(file))),
      ),
  }
}, explainFileErrors)

const matchesIn = (count: number) => `${count} ${count === 1 ? "match" : "matches"}`

export const search = makeTool({
  name: "search",
  description: "Search file contents with a ripgrep regex. Few matches come with context, many as counts.",
  parameters: Schema.Struct({
    pattern: Schema.String,
    path: Schema.optional(Schema.String),
    glob: Schema.optional(Schema.String),
  }),
  readOnly: true,
  run: Effect.fn("search")(function* ({ pattern, path = ".", glob = "" }) {
    const { run, find, skipped, show, readable } = yield* openScope(path, glob)
    const query = ["--with-filename", "--crlf", `--regexp=${pattern}`]
    const {
      found: all,
      truncated,
      heading,
    } = yield* find([...query, "--count"], (output) =>
      [...output.matchAll(/([^\0]*)\0(\d+)\r?\n/g)].map(([, file = "", count]) => ({ file, count: Number(count) })),
    )
    const found = yield* readable(all)
    if (found.length === 0)
      return `No matches. Not searched, unless path names them: ${skipped}, links, binary and secret files.`

    found.sort((a, b) => (a.file < b.file ? -1 : 1))
    const total = found.reduce((sum, { count }) => sum + count, 0)
    const summary = `${heading}${truncated ? "Over " : ""}${matchesIn(total)} in ${plural(found.length, "file")}.`
    if (total > MAX_MATCHES && found.length > 1) {
      const top = found.toSorted((a, b) => b.count - a.count).slice(0, MAX_COUNTED_FILES)
      const rest = found.length > top.length ? [`… and ${plural(found.length - top.length, "more file")}`] : []
      const counts = top.map(({ file, count }) => `${show(file)}: ${count}`)
      return [`${summary} Narrow the pattern, path or glob to see lines.`, ...counts, ...rest].join("\n")
    }

    const format = ["--heading", "--line-number", "--threads=1", "--max-columns=400", "--max-columns-preview"]
    const amount = [`--context=${contextLines(total)}`, `--max-count=${MAX_MATCHES}`]
    const { output } = yield* run([...query, ...format, ...amount, "--", ...found.map(({ file }) => file)])
    const lines = output.replaceAll("\r\n", "\n").replace(/^([^\0\n]*)\0/gm, (_, file: string) => `${show(file)}\n`)
    return `${summary}${total > MAX_MATCHES ? ` The first ${MAX_MATCHES}:` : ""}\n${lines.trimEnd()}`
  }),
})

export const glob = makeTool({
  name: "glob",
  description: "Find files by name, such as **/*.ts.",
  parameters: Schema.Struct({ pattern: Schema.String, path: Schema.optional(Schema.String) }),
  readOnly: true,
  run: Effect.fn("glob")(function* ({ pattern, path = "." }) {
    const { find, skipped, show } = yield* openScope(path, pattern)
    const { found, heading } = yield* find(["--files"], (output) => splitNul(output).map((file) => ({ file })))
    if (found.length === 0) return `No files. Not listed, unless path names them: folders, ${skipped} and links.`
    const names = found.map(({ file }) => show(file))
    return heading + names.sort().join("\n")
  }),
})
