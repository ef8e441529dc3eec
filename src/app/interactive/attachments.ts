import { FileSystem } from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import { read } from "../../agent/tools/read.ts"
import { Environment } from "../../domain/Environment.ts"
import { notice } from "../../domain/Event.ts"
import type { Image } from "../../domain/Message.ts"
import { resolve } from "../../domain/path.ts"
import { tagged } from "../../domain/text.ts"
import { expandHome } from "../../host/paths.ts"
import { Secrets } from "../../host/Secrets.ts"
import { Workspace } from "../../host/Workspace.ts"

const MAX_FILES = 20

/** The paths that a text names with `@`. A word that names no file, such as `@types/node`, is just a word. */
const mentionedPaths = Effect.fnUntraced(function* (text: string) {
  const fs = yield* FileSystem
  const env = yield* Environment
  const { directory } = yield* Workspace
  const exists = (path: string) =>
    Effect.orElseSucceed(fs.exists(resolve(directory, expandHome(path, env))), () => false)
  const words = [...text.matchAll(/(?<=^|[\s(])@(?:"([^"\n]+)"|(\S{1,500}))/g)].map(
    (match) => match[1] ?? match[2] ?? "",
  )
  const paths = new Set<string>()
  for (const word of new Set(words)) {
    // Punctuation may follow, and so may a place in the file, as in `@a.ts:12` or `@a.ts#L3-9`.
    const bare = word.replace(/[.,;:!?)]+$/, "")
    const name = bare.replace(/[:#]L?\d[\dL:-]*$/, "")
    const [path] = yield* Effect.filter([word, bare, name].filter(Boolean), exists)
    if (path) paths.add(path)
    else if (/^[\w./~-]+\.[a-z]{1,4}$/.test(name)) yield* notice(`${name} is not attached: there is no such file.`)
  }
  return [...paths]
})

/** Reads them as the `read` tool does, with its limits and its care for secrets. */
export const readMentions = Effect.fnUntraced(function* (text: string) {
  const { screen } = yield* Secrets
  const paths = yield* mentionedPaths(text)
  if (paths.length > MAX_FILES) yield* notice(`Only the first ${MAX_FILES} of ${paths.length} files are attached.`)
  const files: Array<string> = []
  const images: Array<Image> = []
  for (const path of paths.slice(0, MAX_FILES)) {
    const output = yield* Effect.catchTag(read.run({ path }), "ToolError", ({ denied, message }) =>
      notice(`${path} is not attached: ${denied ? "reading it was not approved." : message}`),
    )
    if (!output) continue
    files.push(tagged("file", `${path}\n${yield* screen(output.text)}`))
    images.push(...(output.images ?? []))
  }
  return { files, images: images.length > 0 ? images : undefined }
})
