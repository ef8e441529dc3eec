import { resolve } from "../../../domain/path.ts"
import { serve } from "../../acp/serve.ts"
import { type acpFlags, type Parsed, testFlagOf } from "../flags.ts"

export const run = (flags: Parsed<typeof acpFlags>) =>
  serve(resolve(flags.directory), { overrides: flags.overrides, yes: flags.yes, test: testFlagOf(flags) })
