import type { FileSystem } from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import { Environment } from "../domain/Environment.ts"
import { join, sep } from "../domain/path.ts"
import { decodeText } from "../domain/text.ts"
import { homeFolder } from "../host/paths.ts"
import { isSensitive } from "../host/sensitive.ts"
import { Workspace } from "../host/Workspace.ts"
import { namesOnce, readTextFile, realPath } from "./files.ts"
import { type MarkdownDocument, parseFrontMatter } from "./frontMatter.ts"

interface MarkdownFile extends MarkdownDocument {
  readonly path: string
  readonly bytes: Uint8Array
}

export interface NamedFile extends MarkdownFile {
  /** Its path below the folder, in lower case and without `.md`. Subfolders are joined with `:`. */
  readonly name: string
  readonly source: "project" | "home"
}

const MAX_DEPTH = 4

/** The `.md` files in a folder and its subfolders, by their paths from it. */
export const markdownPaths = (
  folder: string,
  depth = MAX_DEPTH,
  list = namesOnce(),
): Effect.Effect<Array<string>, never, FileSystem> =>
  Effect.gen(function* () {
    const paths: Array<string> = []
    for (const name of yield* list(folder)) {
      if (/\.md$/i.test(name)) paths.push(name)
      else if (depth > 1)
        for (const inner of yield* markdownPaths(join(folder, name), depth - 1, list)) paths.push(join(name, inner))
    }
    return paths
  })

/** A repository must not get a key file sent to the model by linking to it. */
const readMarkdownFile = Effect.fnUntraced(function* (path: string) {
  const bytes = yield* readTextFile(path)
  if (isSensitive(yield* realPath(path), (yield* Workspace).root, yield* Environment))
    return yield* Effect.fail(`${path}: it leads to a file that may hold secrets.`)
  return { path, bytes, ...parseFrontMatter(decodeText(bytes)) } satisfies MarkdownFile
})

/** The Markdown files in a folder such as `.claude/commands`: the project's, then the user's. The first of a name wins. */
export const loadMarkdownFolder = Effect.fnUntraced(function* (folder: string) {
  const env = yield* Environment
  const { root } = yield* Workspace
  const files = new Map<string, NamedFile>()
  const problems: Array<string> = []
  for (const base of new Set([root, homeFolder(env)])) {
    const source = base === homeFolder(env) ? "home" : "project"
    for (const inner of yield* markdownPaths(join(base, folder))) {
      const name = inner.slice(0, -".md".length).toLowerCase().replaceAll(sep, ":")
      const file = yield* Effect.either(readMarkdownFile(join(base, folder, inner)))
      if (Either.isLeft(file)) problems.push(file.left)
      else if (!files.has(name)) files.set(name, { ...file.right, name, source })
    }
  }
  return { files: [...files.values()], problems }
})
