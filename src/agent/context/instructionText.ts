import { decodeText } from "../../domain/text.ts"
import { withoutExportedLessons } from "./exportedLessons.ts"

/** A fenced block, a code span, or a comment that starts a line. One that is never closed runs to the end. */
const codeOrComment = /^ *(`{3,}|~{3,}).*?(?:^ *\1|(?!.))|`[^`\n]*`|^ *<!--.*?(?:-->\n?|(?!.))/gms

const withoutComments = (text: string): string =>
  text.replace(codeOrComment, (found) => (/^ *<!--/.test(found) && found.includes("-->") ? "" : found))

/** What the model is to read of a file such as AGENTS.md. */
export const instructionText = (bytes: Uint8Array): string =>
  withoutComments(withoutExportedLessons(decodeText(bytes).replace(/\r\n?/g, "\n"))).trim()

/** Each `@path` outside code, as the ways to read it: a full stop after it may or may not belong to the name. */
export const mentionsIn = (text: string): Array<Array<string>> =>
  [...new Set(text.replace(codeOrComment, " ").match(/(?<=^|[\s(])@(?:\\ |\S){1,300}/g))].map((mention) => {
    const name = mention.slice(1).replaceAll("\\ ", " ").replaceAll("\\", "/")
    return [name, name.replace(/(#.*|[.,;:!?)]+)$/, "")]
  })
