import { type Reader, testCase, wholeFailure } from "./Reader.ts"

const entities: Record<string, string> = { lt: "<", gt: ">", amp: "&", quot: '"', apos: "'" }

const decode = (text: string) =>
  text.replace(/&(?:(\w+)|#(\d{1,5})|#x([0-9a-f]{1,5}));/gi, (all, name?: string, decimal?: string, hex?: string) =>
    name ? (entities[name] ?? all) : String.fromCodePoint(Number(decimal ?? `0x${hex}`)),
  )

const attribute = (tag: string, name: string) => decode(new RegExp(`\\s${name}="([^"]*)"`).exec(tag)?.[1] ?? "")

/** A JVM frame names no path. The project's own are those in the test's top packages. */
const ownFrames = (trace: string, className: string): Array<string> => {
  const packages = className.split(".").slice(0, -1).slice(0, 2).join(".")
  return trace.split("\n").filter((line) => {
    const frame = /^\s+at (?:\S*\/)?([\w$.<>]+)\(/.exec(line)?.[1]
    if (!frame) return !/^\s+\.\.\. \d+ more$/.test(line)
    return packages ? frame.startsWith(`${packages}.`) : frame.split(".").length === 2
  })
}

/** JUnit XML, as Maven's Surefire and Gradle write it: any number of files, one after another. */
export const readJunit: Reader = (lines) => {
  const start = lines.findIndex((line) => /^\s*(<\?xml.*)?<testsuites?[ >]/.test(line))
  if (start < 0) return []
  // With CDATA turned into plain text, every `<` that is left begins a tag.
  const xml = lines
    .slice(start)
    .join("\n")
    .split("<![CDATA[")
    .map((part, index) => {
      const end = index === 0 ? -1 : part.indexOf("]]>")
      return end < 0 ? part : part.slice(0, end).replaceAll("&", "&amp;").replaceAll("<", "&lt;") + part.slice(end + 3)
    })
    .join("")
  return xml
    .split(/<testcase(?=\s)/)
    .slice(1)
    .map((rest) => {
      const [element = ""] = rest.split("</testcase>", 1)
      const [tag = ""] = element.split("<", 1)
      const className = attribute(tag, "classname")
      const name = [className, attribute(tag, "name")].filter(Boolean).join(" > ")
      const [, attributes, text = ""] = /<(?:failure|error)\b((?:"[^"]*"|[^">])*)>([^<]*)/.exec(element) ?? []
      if (attributes === undefined) return testCase(name, /<skipped\b/.test(element) ? "skipped" : "passed")
      return testCase(name, "failed", ownFrames(decode(text).trim() || attribute(attributes, "message"), className))
    })
}

/** Maven and Gradle write no XML for code that does not compile. */
export const readJvmCompiler: Reader = (lines) => {
  if (!lines.some((line) => /COMPILATION ERROR|^> Task \S*compile\w+ FAILED|Compilation fail/.test(line))) return []
  const errors = lines.filter((line) => /\.(java|kt):\[?\d+|^(\[ERROR\])? +(symbol|location):/.test(line))
  return [wholeFailure("compilation", [...new Set(errors.map((line) => line.replace(/^\[ERROR\] /, "")))])]
}
