import { mkdirSync, writeFileSync } from "node:fs"
import { dirname, join } from "node:path"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import type { CustomModel } from "../../domain/public.ts"
import { Scratch } from "../../host/Scratch.ts"
import { optionsLayer } from "../library/optionsLayer.ts"

export interface TestOptions {
  readonly model: CustomModel
  /** The workspace's files, by path. */
  readonly files?: Readonly<Record<string, string>>
  readonly settings?: Readonly<Record<string, unknown>>
}

/** `baseLayer` on a temp folder that ends with the layer. It has none of your config, state or keys. */
export const testLayer = ({ model, files = {}, settings }: TestOptions) =>
  Layer.unwrapEffect(
    Effect.map(Scratch, ({ folder }) => {
      const directory = folder("workspace")
      for (const [path, text] of Object.entries(files)) {
        mkdirSync(dirname(join(directory, path)), { recursive: true })
        writeFileSync(join(directory, path), text)
      }
      const env = { PATH: process.env.PATH, HOME: folder("home"), LOOP_HOME: folder("loop") }
      return optionsLayer({ model, directory, settings, env })
    }),
  ).pipe(Layer.provide(Layer.fresh(Scratch.layer)))
