import { FileSystem } from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import { SetupError } from "../../domain/errors.ts"
import { dirname, join, resolve } from "../../domain/path.ts"
import { plural } from "../../domain/text.ts"
import { exists, orSetupError } from "../../host/files.ts"
import { EXPERIMENT_FILE } from "../eval/Experiment.ts"
import { ignoredKeys, readBrief } from "./Brief.ts"
import { fileName, scaffold } from "./scaffold.ts"

export interface ForgeOptions {
  readonly brief: string
  /** By default, a folder named after the brief. */
  readonly output?: string | undefined
  readonly useModel: boolean
  /** Where relative paths start. */
  readonly directory: string
}

export interface Forged {
  readonly output: string
  readonly files: ReadonlyArray<string>
  /** The brief's keys that mean nothing here. */
  readonly ignored: ReadonlyArray<string>
  /** Pairs of variants that nothing sets apart yet. */
  readonly alike: ReadonlyArray<readonly [string, string]>
}

/** Writes an experiment that `loop eval` runs as it is. It fetches nothing. `/forge-agent` uses it too. */
export const forge = Effect.fn("forge")(function* (options: ForgeOptions) {
  const path = resolve(options.directory, options.brief)
  const brief = yield* readBrief(path)
  const output = resolve(options.directory, options.output ?? fileName(brief.name))
  const fs = yield* FileSystem
  const explained = orSetupError(`Could not write to ${output}`)
  if ((yield* exists(output)) && (yield* explained(fs.readDirectory(output))).length > 0)
    return yield* new SetupError({ message: `${output} is not empty. Name a new folder with --output.` })

  const { files, alike } = yield* scaffold(brief, dirname(path), output, options.useModel)
  for (const [name, text] of files) {
    yield* explained(fs.makeDirectory(dirname(join(output, name)), { recursive: true }))
    yield* explained(fs.writeFileString(join(output, name), `${text.trimEnd()}\n`, { flag: "wx" }))
  }
  const forged: Forged = { output, files: [...files.keys()].sort(), ignored: ignoredKeys(brief), alike }
  return forged
})

export const formatForged = ({ output, files, ignored, alike }: Forged): string =>
  [
    `Wrote ${plural(files.length, "file")} to ${output}.`,
    ...(ignored.length > 0 ? [`Ignored, as they are for Java projects: ${ignored.join(", ")}.`] : []),
    ...alike.map(([one, other]) => `Variants ${one} and ${other} are alike so far. Edit a prompt to set them apart.`),
    `Run it in that folder with: loop eval ${EXPERIMENT_FILE}`,
  ].join("\n")
