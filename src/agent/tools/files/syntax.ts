import type { ParserPlugin } from "@babel/parser"
import * as Effect from "effect/Effect"
import stripJsonComments from "strip-json-comments"
import { Environment } from "../../../domain/Environment.ts"
import { extname, isAbsolute } from "../../../domain/path.ts"
import { decodeText, oneLine } from "../../../domain/text.ts"
import { exec } from "../../../host/exec.ts"
import { isInside } from "../../../host/paths.ts"
import { Workspace } from "../../../host/Workspace.ts"
import { Files } from "./Files.ts"
import { excerpt } from "./lines.ts"

export interface SyntaxFault {
  readonly message: string
  readonly line: number
}

type Parser = (text: string) => Effect.Effect<SyntaxFault | undefined, never, Workspace>

const MAX_PARSED_BYTES = 1_000_000

const javaScript =
  (...plugins: Array<ParserPlugin>): Parser =>
  (text) =>
    Effect.promise(async () => {
      const { parse } = await import("./babel.vendor.ts")
      try {
        parse(text, {
          sourceType: "unambiguous",
          plugins: [...plugins, "decorators-legacy", "decoratorAutoAccessors"],
          allowReturnOutsideFunction: true,
          allowUndeclaredExports: true,
          attachComment: false,
        })
      } catch (error) {
        // An error with no place is the parser's own, such as a stack overflow.
        const { message, loc } = error as Error & { loc?: { line: number } }
        return loc && { message: message.replace(/ \(\d+:\d+\)$/, ""), line: loc.line }
      }
    })

/** `JSON.parse` decides. It does not always say where, so the JavaScript parser is asked for the line. */
const strictJson: Parser = (text) =>
  Effect.try({ try: () => void JSON.parse(text), catch: (error) => (error as Error).message }).pipe(
    Effect.catchAll((message) => {
      const position = /at position (\d+)/.exec(message)?.[1]
      if (position) return Effect.succeed({ message, line: text.slice(0, Number(position)).split("\n").length })
      return Effect.map(javaScript()(`(${text})`), (fault) => ({ message, line: fault?.line ?? 1 }))
    }),
  )

const jsonWithComments: Parser = (text) => strictJson(stripJsonComments(text, { trailingCommas: true }))

const yaml: Parser = (text) =>
  Effect.promise(async () => {
    const { parseAllDocuments } = await import("../../../config/yaml.vendor.ts")
    // The check for repeated keys takes quadratic time.
    const [error] = parseAllDocuments(text, { uniqueKeys: false }).flatMap(({ errors }) => errors)
    return error && { message: error.message.replace(/ at line \d+.*/s, ""), line: error.linePos?.[0].line ?? 1 }
  })

/**
 * A language's own parser, which reads standard input and reports `line:column: message`.
 * It runs outside the sandbox, so it is never taken from the workspace, where the agent could replace it.
 */
const program =
  (name: string, ...args: Array<string>): Parser =>
  (input) =>
    Effect.gen(function* () {
      const { root } = yield* Workspace
      const folders = ((yield* Environment).PATH ?? "").split(":")
      const PATH = folders.filter((folder) => isAbsolute(folder) && !isInside(root, folder)).join(":")
      const { stderr } = yield* exec(name, args, { cwd: "/", env: { PATH }, input })
      const [, line, message] = /^<standard input>:(\d+):\d+: (.*)/m.exec(stderr) ?? []
      return message ? { message, line: Number(line) } : undefined
    }).pipe(
      Effect.timeout("5 seconds"),
      Effect.orElseSucceed(() => undefined),
    )

/** It names its version, as the project may use a newer Python with more syntax. */
const COMPILE_PYTHON = `import sys
try: compile(sys.stdin.buffer.read(), "", "exec")
except SyntaxError as e: sys.exit("<standard input>:%d:0: %s (Python %d.%d)" % (e.lineno or 1, e.msg, *sys.version_info[:2]))`

const parsers: ReadonlyArray<readonly [RegExp, Parser]> = [
  [/^\.([cm]?js|jsx)$/, javaScript("jsx", "flow")],
  [/^\.[cm]?ts$/, javaScript("typescript")],
  [/^\.tsx$/, javaScript("typescript", "jsx")],
  [/^\.json$/, strictJson],
  [/^\.jsonc$/, jsonWithComments],
  [/^\.ya?ml$/, yaml],
  [/^\.pyi?$/, program("python3", "-I", "-S", "-c", COMPILE_PYTHON)],
  [/^\.go$/, program("gofmt")],
]

const parserFor = (path: string): Parser | undefined => {
  if (/\.d\.[cm]?ts$/.test(path)) return javaScript(["typescript", { dts: true }])
  if (/(^|\/)([jt]sconfig[^/]*|\.(vscode|devcontainer)\/[^/]+|\.eslintrc)\.json$/.test(path)) return jsonWithComments
  return parsers.find(([extension]) => extension.test(extname(path).toLowerCase()))?.[1]
}

/** A file's first syntax error. Undefined if it has none, or cannot be checked. */
export const syntaxFault = (path: string, bytes: Uint8Array): ReturnType<Parser> =>
  (bytes.length <= MAX_PARSED_BYTES && parserFor(path)?.(decodeText(bytes))) || Effect.succeed(undefined)

/**
 * What to add to the result of a change that broke a file, and of each later one until it parses again.
 * A file that did not parse before may be a template or a dialect, so nothing is said of it.
 */
export const syntaxWarning = Effect.fnUntraced(function* (path: string, before: Buffer, after: Buffer) {
  const { broken } = yield* Files
  const wasBroken = broken.delete(path)
  const fault = yield* syntaxFault(path, after)
  if (!fault || (!wasBroken && (yield* syntaxFault(path, before)))) return ""
  broken.add(path)
  const lead = wasBroken ? "The file still has a syntax error" : "That broke the file's syntax"
  const lines = excerpt(decodeText(after).split(/\r?\n/), fault.line - 3, fault.line + 3)
  return `\n${lead}, at line ${fault.line}: ${oneLine(fault.message, 200)}\n${lines}`
})
