import { FileSystem } from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { dirname, join } from "../../domain/path.ts"
import type { CustomModel } from "../../domain/public.ts"
import { diskFileSystem } from "../../host/fileSystem.ts"
import { Scratch } from "../../host/Scratch.ts"
import { optionsLayer } from "../library/optionsLayer.ts"

export interface TestOptions {
  readonly model: CustomModel
  /** The workspace's files, by path. */
  readonly files?: Readonly<Record<string, string>>
  readonly settings?: Readonly<Record<string, unknown>>
  /** In place of the disk. The files are written to it. */
  readonly fileSystem?: Layer.Layer<FileSystem>
}

/** `baseLayer` on a temp folder that ends with the layer. It has none of your config, state or keys. */
export const testLayer = ({ model, files = {}, settings, fileSystem = diskFileSystem }: TestOptions) =>
  Effect.gen(function* () {
    const { folder } = yield* Scratch
    const fs = yield* FileSystem
    const directory = folder("workspace")
    yield* fs.makeDirectory(directory, { recursive: true })
    for (const [path, text] of Object.entries(files)) {
      yield* fs.makeDirectory(dirname(join(directory, path)), { recursive: true })
      yield* fs.writeFileString(join(directory, path), text)
    }
    const env = { PATH: process.env.PATH, HOME: folder("home"), LOOP_HOME: folder("loop") }
    return optionsLayer({ model, directory, settings, env, fileSystem: Layer.succeed(FileSystem, fs) })
  }).pipe(Effect.orDie, Layer.unwrapEffect, Layer.provide([Layer.fresh(Scratch.layer), fileSystem]))
