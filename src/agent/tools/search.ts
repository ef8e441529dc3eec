import { basename, dirname, relative, resolve } from "node:path"
import { FileSystem } from "@effect/platform/FileSystem"
import * as Array from "effect/Array"
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import { Environment } from "../../domain/Environment.ts"
import { splitNul } from "../../host/git.ts"
import { isInside } from "../../host/paths.ts"
import { ripgrep } from "../../host/ripgrep.ts"
import { isSensitive } from "../../host/sensitive.ts"
import { Workspace } from "../../host/Workspace.ts"
import { allowedPath, explainFileErrors, redirect } from "./files/access.ts"
import { makeTool, ToolError } from "./Tool.ts"

/** Well over what the model is shown, so that a search of a huge tree stops early. */
const MAX_OUTPUT_BYTES = 400_000

const withoutDot = (file: string) => file.replace(/^\.\//, "")

/** `**` is the same as no glob. Any other could match these two folders, and so open them. */
const globArguments = (glob = "*") =>
  /^[*/]+$/.test(glob) ? [] : [`--glob=${glob}`, "--glob=!.git", "--glob=!node_modules"]

/** In ripgrep a glob overrides the ignore files, so what it finds is held against a listing that obeys them. */
const unignoredIn = (cwd: string, target: string) =>
  Effect.map(
    ripgrep(["--files", "--null", "--", target], { cwd, maxBytes: Number.POSITIVE_INFINITY }),
    ({ stdout }) => new Set(splitNul(stdout.toString())),
  )

/** Runs ripgrep from inside the folder that it searches, so that a glob such as `src/*.ts` starts there. */
const runIn = Effect.fnUntraced(function* (given: string, glob: string | undefined, args: ReadonlyArray<string>) {
  const workspace = yield* Workspace
  const { root, directory } = workspace
  const env = yield* Environment
  const path = yield* allowedPath(given, "read")
  const { type } = yield* explainFileErrors((yield* FileSystem).stat(path))
  const [cwd, target] = type === "Directory" ? [path, "."] : [dirname(path), `./${basename(path)}`]
  const globs = globArguments(glob ? withoutDot(glob) : undefined)
  const [result, unignored] = yield* Effect.zip(
    ripgrep([...args, "--null", ...globs, "--", target], { cwd, maxBytes: MAX_OUTPUT_BYTES }),
    globs.length > 0 ? unignoredIn(cwd, target) : Effect.succeed(undefined),
    { concurrent: true },
  )
  if (result.exitCode === 2 && result.stdout.length === 0) return yield* new ToolError({ message: result.stderr })
  const locate = (file: string) => resolve(cwd, file)
  const show = (file: string) => (isInside(directory, locate(file)) ? relative(directory, locate(file)) : locate(file))
  // From a folder above, a search in a copy would walk into the original, which may hold the solution.
  const isInReach = (file: string) =>
    (unignored?.has(file) ?? true) && redirect(workspace, locate(file)) === locate(file)
  // A file that was named outright has been approved.
  const isReadable = (file: string) =>
    isInReach(file) && (locate(file) === path || !isSensitive(locate(file), root, env))
  return { output: result.stdout.toString(), show, isInReach, isReadable }
})

export const search = makeTool({
  name: "search",
  description: "Search file contents with a ripgrep regex.",
  parameters: Schema.Struct({
    pattern: Schema.String,
    path: Schema.optional(Schema.String),
    glob: Schema.optional(Schema.String),
  }),
  readOnly: true,
  run: Effect.fn("search")(function* ({ pattern, path: given = ".", glob }) {
    const format = ["--line-number", "--with-filename", "--crlf", "--max-columns=400", "--max-columns-preview"]
    const { output, show, isReadable } = yield* runIn(given, glob, [...format, `--regexp=${pattern}`])
    const matches = Array.groupBy(output.matchAll(/([^\0\n]*)\0([^\n]*?)\r?\n/g), ([, file = ""]) => file)
    const lines = Object.keys(matches)
      .filter(isReadable)
      .sort()
      .flatMap((file) => matches[file]?.map(([, , line]) => `${show(file)}:${line}`) ?? [])
    return lines.join("\n") || "No matches."
  }),
})

export const glob = makeTool({
  name: "glob",
  description: "Find files by name, such as **/*.ts.",
  parameters: Schema.Struct({ pattern: Schema.String, path: Schema.optional(Schema.String) }),
  readOnly: true,
  run: Effect.fn("glob")(function* ({ pattern, path = "." }) {
    const { output, show, isInReach } = yield* runIn(path, pattern, ["--files"])
    return splitNul(output).filter(isInReach).map(show).sort().join("\n") || "No files."
  }),
})
