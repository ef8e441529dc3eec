import { smallText } from "../sensitive.ts"
import { isPlaceholder, isSecretName, looksRandom, withoutLogins } from "./values.ts"

// What a command sees of a secret file: its harmless settings, so that builds and servers still start. Secrets are
// left out, and no mask takes their place.

/** Each line that a stand-in has and the real file lacks is a comment that ends so. */
export const NOTE = "hidden by loop's sandbox."

const assignment = /^(?:export\s+)?([A-Za-z_][\w.-]*)\s*=\s*(["']?)(.*?)\2?(?:\s+#.*)?$/
const plainSetting =
  /^(\d{1,5}|debug|info|warn|error|(https?:\/\/)?(localhost|127\.0\.0\.1|0\.0\.0\.0)(:\d+)?[a-z/]{0,30}(v\d)?)$/i

/** A URL may hold a real password beside a made-up host. */
const isMadeUp = (value: string) => isPlaceholder(value) && !/[:@]/.test(value) && !looksRandom(value)

/** Keeps the lines of the project's samples, and plain settings. With nothing to leave out, it is the text itself. */
export const envStandIn = (text: string, sampleLines: ReadonlySet<string>): string => {
  const lines = text.trim().split(/\s*\n\s*/)
  const shown = lines.flatMap((line) => {
    if (line === "" || sampleLines.has(line)) return line
    const [, name, quote, value = ""] = assignment.exec(line) ?? []
    // The last line of a key may look like an assignment.
    if (name === undefined || looksRandom(name) || /^=/.test(value)) return []
    const isShort = value.length <= 40 && (!quote || line.includes(`${quote}${value}${quote}`))
    const isHarmless =
      isShort && !line.includes("#") && (isMadeUp(value) || (!isSecretName(name) && plainSetting.test(value)))
    return isHarmless ? line : `# ${name} is ${NOTE}`
  })
  if (shown.join("\n") === lines.join("\n")) return text
  return `${[`# Part of this file is ${NOTE}`, ...shown].join("\n")}\n`
}

/** A tool's config without its logins. XML has no comments of this form. */
export const configStandIn = (path: string): string =>
  `${withoutLogins(smallText(path))}${/\.(xml|config)$/i.test(path) ? "" : `\n# Logins are ${NOTE}\n`}`
