import { Path } from "@effect/platform/Path"
import * as NodePath from "@effect/platform-node/NodePath"
import * as Effect from "effect/Effect"

/**
 * The operations of Effect's `Path`, as plain functions. They touch no disk, and git and the shell get the same paths,
 * so there is no second implementation to swap in, and no caller has to ask for the service.
 */
export const { basename, dirname, extname, isAbsolute, join, normalize, relative, resolve, sep } = Effect.runSync(
  Effect.provide(Path, NodePath.layer),
)
