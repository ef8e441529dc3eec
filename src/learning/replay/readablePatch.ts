import * as Effect from "effect/Effect"
import { join } from "../../domain/path.ts"
import { deniedToRead } from "../../host/secrets/denied.ts"
import { Workspace } from "../../host/Workspace.ts"
import { fitDiff } from "../../task/judge/evidence.ts"

const MAX_LENGTH = 3000

/** A patch for reflection to read: short, with one heading a file, and without the files that `deny_read` covers. */
export const readablePatch = Effect.fnUntraced(function* (patch: string) {
  const [{ root }, isDenied] = [yield* Workspace, yield* deniedToRead]
  const files = patch.split(/^(?=diff --git )/m).flatMap((file) => {
    // Git quotes an unusual name, which could then slip past the patterns, so such a file is left out.
    const [, from, to] = /^diff --git a\/(.*) b\/(.*)/.exec(file) ?? []
    if (from === undefined || to === undefined || [from, to].some((path) => isDenied(join(root, path)))) return []
    const hunks = file.indexOf("\n@@")
    return `diff --git ${to}${hunks < 0 ? "\n" : file.slice(hunks)}`
  })
  return fitDiff(files.join(""), MAX_LENGTH)
    .replace(/^diff --git /gm, "File ")
    .trimEnd()
})
