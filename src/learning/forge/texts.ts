import * as Effect from "effect/Effect"
import { basename, extname, join } from "../../domain/path.ts"
import { paragraphs, tagged } from "../../domain/text.ts"
import { exists } from "../../host/files.ts"
import { makeWriter, noWriter } from "../../model/writer.ts"
import { readPromptFile } from "../eval/promptFile.ts"
import { type Brief, isInline } from "./Brief.ts"

const system = `You write one file for an experiment on a coding agent. Reply with the file's text alone, with no fence around it.
Be concrete and brief, and state only what you are sure of.`

/**
 * Gives the scaffold's prompts and knowledge their text: the user's own file beside the brief, else the model's
 * draft, else a plain start.
 */
export const makeTexts = Effect.fnUntraced(function* (brief: Brief, from: string, useModel: boolean) {
  const { name, agent, benchmark } = brief
  const about = paragraphs(
    tagged("experiment", name),
    tagged("agent", agent?.description),
    tagged("goal", agent?.goal),
    tagged("task", benchmark?.task),
  )
  const write = useModel ? yield* makeWriter("agent", system, "prompts and notes are not tailored") : noWriter
  // The same request gets the same draft: variants must differ only where the brief says so.
  const draft = yield* Effect.cachedFunction((request: string) => write(paragraphs(about, request)))

  const ownFile = Effect.fnUntraced(function* (folder: string, path: string) {
    const [found] = yield* Effect.filter([join(from, path), join(from, folder, path)], exists)
    return found ? yield* readPromptFile(found, from) : undefined
  })

  const prompt = Effect.fnUntraced(function* (variant: Brief["variants"][number]) {
    const given =
      variant.prompt && (isInline(variant.prompt) ? variant.prompt : yield* ownFile("prompts", variant.prompt))
    if (given !== undefined) return given
    const style =
      variant.prompt && paragraphs(`Its file is named ${variant.prompt}.`, tagged("variant", variant.description))
    const drafted = yield* draft(paragraphs("Write instructions to add to this agent's system prompt.", style))
    return (
      drafted || paragraphs(agent?.description, agent?.goal && `Your goal: ${agent.goal}`) || `You work on ${name}.`
    )
  })

  const knowledge = Effect.fnUntraced(function* (path: string) {
    const given = yield* ownFile("knowledge", path)
    if (given !== undefined) return given
    const topic = basename(path, extname(path)).replace(/[-_]+/g, " ")
    return (yield* draft(`Write reference notes in Markdown for this agent, on: ${topic}`)) || `# ${topic}`
  })

  return { prompt, knowledge, ownFile }
})
