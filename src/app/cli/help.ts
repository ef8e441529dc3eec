// Answers `--help`, `--version` and `--completions` with what `@effect/cli` writes for them. Its own layout takes eight
// lines for each flag, and a screen for each command, so the help is laid out here as tables.
import type { BuiltInOptions } from "@effect/cli/BuiltInOptions"
import * as CliConfig from "@effect/cli/CliConfig"
import * as Descriptor from "@effect/cli/CommandDescriptor"
import type { HelpDoc } from "@effect/cli/HelpDoc"
import type { Span } from "@effect/cli/HelpDoc/Span"
import * as Usage from "@effect/cli/Usage"
import * as Effect from "effect/Effect"
import manifest from "../../../package.json" with { type: "json" }
import { paragraphs } from "../../domain/text.ts"
import { table } from "./output.ts"
import { type CommandLine, type CommandTree, nameOf } from "./route.ts"

const plain = (span: Span): string => {
  if (span._tag === "Sequence") return plain(span.left) + plain(span.right)
  return typeof span.value === "string" ? span.value : plain(span.value)
}

const blocksOf = (doc: HelpDoc): Array<HelpDoc> =>
  doc._tag === "Sequence" ? [...blocksOf(doc.left), ...blocksOf(doc.right)] : [doc]

const paragraphsOf = (doc: HelpDoc) =>
  blocksOf(doc).flatMap((block) => (block._tag === "Paragraph" ? plain(block.value) : []))

/** An error of the library's, as plain text. */
export const textOf = (doc: HelpDoc): string => paragraphsOf(doc).join("\n")

export const usageOf = ({ path, command }: CommandLine): string => {
  const whole = Usage.enumerate(Descriptor.getUsage(command.descriptor), CliConfig.defaultConfig).map(plain).join()
  const args = command.subcommands ? ["[<command>]"] : (whole.match(/\[?<\w+>\S*/g) ?? [])
  return `Usage: ${[...path, ...args, "[flags]"].join(" ")}`
}

type Row = readonly [name: string, description: string]

/** A table whose second column is wrapped to fit the terminal. */
const section = (title: string, rows: ReadonlyArray<Row>) => {
  const used = Math.max(...rows.map(([name]) => name.length)) + 4
  const room = Math.max(40, Math.min(process.stdout.columns || 120, 120) - used)
  const lines = rows.flatMap(([name, description]) =>
    (description.match(new RegExp(`\\S.{0,${room - 1}}(?= |$)`, "g")) ?? [""]).map((line, at) => [
      at === 0 ? `  ${name}` : "",
      line,
    ]),
  )
  return rows.length > 0 && `${title}:\n${table(lines)}`
}

const commandRow = (command: CommandTree): Row => [
  nameOf(command),
  paragraphsOf(Descriptor.getHelp(command.descriptor, CliConfig.defaultConfig))[0] ?? "",
]

const layOut = (doc: HelpDoc, line: CommandLine) => {
  // The library puts each description between a paragraph on the value's type and one that says it is optional.
  const rows = blocksOf(doc)
    .flatMap((block) => (block._tag === "DescriptionList" ? block.definitions : []))
    .map(([name, details]): Row => [plain(name).replace(/[()]| (?=\|)|(?<=\|) /g, ""), paragraphsOf(details)[1] ?? ""])
  const args = rows.filter(([name]) => name.startsWith("<"))
  const flags = rows.flatMap(
    ([name, description]): Array<Row> =>
      name.startsWith("-") ? [[name.replace(/^--/, "    --").replace("...", ""), description]] : [],
  )
  return paragraphs(
    usageOf(line),
    textOf(doc),
    section("Commands", line.command.subcommands?.map(commandRow) ?? []),
    section("Arguments", args),
    section("Flags", flags),
  )
}

const completions = {
  bash: Descriptor.getBashCompletions,
  zsh: Descriptor.getZshCompletions,
  fish: Descriptor.getFishCompletions,
}

/** The library offers flags of its own that `loop` lacks, and gives bash a flag's choices as one word. */
const mended = (lines: ReadonlyArray<string>) =>
  lines
    .join("\n")
    .replace(/compgen -W "[\w,]+"/g, (choices) => choices.replaceAll(",", " "))
    .replace(/ --(wizard|log-level|completions)(?=[ "])/g, "")
    .replace(/^.*(--|-l )(wizard|log-level|completions)[[ ].*\n/gm, "")

export const answer = (option: BuiltInOptions, root: Descriptor.Command<unknown>, line: CommandLine) => {
  if (option._tag === "ShowCompletions") return Effect.map(completions[option.shellType](root, "loop"), mended)
  // The guard lets no other flag of the library's through.
  return Effect.succeed(option._tag === "ShowHelp" ? layOut(option.helpDoc, line) : manifest.version)
}
