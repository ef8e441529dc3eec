import { unescape } from "node:querystring"
import type { Variables } from "../../domain/Environment.ts"

// Which values are secret, going by their names and by how they look.

export interface Secret {
  readonly name: string
  readonly value: string
  /**
   * - `certain`: masked everywhere.
   * - `likely`: masked everywhere, unless the project's committed code has it too.
   * - `word`: a short password that could be any word. Like `likely`, but only beside its name or in a URL.
   */
  readonly kind: "certain" | "likely" | "word"
}

const secretEnding =
  /(pass(word|wd|phrase)|secret|token|credentials?|(api|access|secret|private|master|license|signing|encryption|account|client|app)_?keys?|_(pass|pw|pwd|pat|auth|authorization|salt|cookie)|^(ssh)?pass|^auth(orization)?)(_?\d+)?$/
const secretWord = /(^|_)(keys?|pass|pwd|pat|auth|salt|dsn|webhook|jwt|bearer)(_|$)|passw|secret|token|credential|key$/
const publicName = /(^|_)(public|publishable)(_|$)|_(file|path|dir|sock|name|header|prefix)$|^(old)?pwd$/

const commonWords = new Set(
  `a an the my our some any very super top not no is in for to of it me this here go goes long random string value
  test testing dev development local localhost prod production staging demo sample default fake mock none null
  undefined true false yes on off enabled disabled empty todo change insecure unsafe secure strong secret password
  passwd pass pwd key token api app auth access client jwt session db database user username admin root guest
  postgres postgresql mysql mariadb redis mongo rabbitmq minio minioadmin ollama lm studio sk required needed
  0 1 123`.split(/\s+/),
)
const placeholderMark = /example|change[-_ ]?(me|this|it)|your[-_ ]|xxxx|placeholder|dummy|replace|\.\.\.|\*\*\*/i

const snakeCase = (name: string) =>
  name
    .replace(/([a-z])([A-Z])/g, "$1_$2")
    .replace(/[\W_]+/g, "_")
    .toLowerCase()

export const isSecretName = (name: string): boolean =>
  secretEnding.test(snakeCase(name)) && !publicName.test(snakeCase(name))

/** How often a text goes between letters and digits, or from lower case to upper. Words and names rarely do. */
export const switchesIn = (text: string): number =>
  text.match(/[a-z](?=[A-Z\d])|[A-Z](?=\d)|\d(?=[a-zA-Z])/g)?.length ?? 0

export const looksRandom = (value: string): boolean =>
  value.length >= 12 &&
  new Set(value).size >= 8 &&
  (/^[\da-f-]{24,}$/i.test(value) || switchesIn(value) >= value.replace(/[\W_]/g, "").length / 4)

/** What people write where a secret will go, such as `test-key`, `changeme` or `${TOKEN}`. */
export const isPlaceholder = (value: string): boolean =>
  placeholderMark.test(value) ||
  /^(\$[{(]|\$[A-Z_]+$|<.*>$|\{\{|%\w+%$|\[masked)/.test(value) ||
  (value.toLowerCase().match(/[a-z]+|\d+/g) ?? []).every((word) => commonWords.has(word))

const isPath = (value: string) => /^(~|\.{0,2})\/[\w./@ -]*$/.test(value) && !looksRandom(value)

const asPassword = (name: string, value: string): Array<Secret> => {
  if (value.length < 4 || isPlaceholder(value) || isPath(value)) return []
  if (looksRandom(value) || (value.length >= 12 && /\d/.test(value) && /\D/.test(value)))
    return [{ name, value, kind: "certain" }]
  const isWord = value.length < 8 || /^([a-zA-Z]{1,11}|\d{1,11})$/.test(value)
  return [{ name, value, kind: isWord ? "word" : "likely" }]
}

/** The secret in `scheme://user:password@host`, or in `scheme://token@host`. */
const urlLogin = /:\/\/([^\s/:@"'<>]{0,200})(?::([^\s/"'<>]{1,300}))?@(?=[\w[])/g

const inUrls = (text: string): Array<Secret> =>
  [...text.matchAll(urlLogin)]
    .flatMap(([, user = "", password]) => [looksRandom(user) ? user : [], password ?? []].flat())
    .flatMap((value) => [...new Set([value, unescape(value)])])
    .flatMap((value) => asPassword("password", value))

/** A secret's name, and its value, in the usual forms: `a=b`, `"a": "b"`, `<a>b</a>`, `--a b` and `key="a" value="b"`. */
const namedValue =
  /(?:pass(?:word|wd|phrase)?|pwd|secret|token|(?<! )key|auth(?:orization)?|pat|credentials?)(?<=([\w.-]{1,80}))\\?["']?(?:[ \t]{0,40}(?:=>|[=:])[ \t]{0,40}|>| value=|(?<=(?:--[\w-]{1,40}|\bpassword)) )\\?(?:"([^"\\\n]{1,4000})\\?"|'([^'\n]{1,4000})'|(?:(?:Bearer|Basic|token) )?([^\s"'`<>,;&\\]{1,4000}))/gi

const withoutScheme = (value: string) => value.replace(/^(Bearer|Basic|token) /i, "")

/** The secrets in any text, such as a config file or a log. */
export const secretsInText = (text: string): Array<Secret> => [
  ...inUrls(text),
  ...[...text.matchAll(namedValue)].flatMap(([, name = "", double, single, bare]) =>
    isSecretName(name) ? asPassword(name, withoutScheme(double ?? single ?? bare ?? "")) : [],
  ),
]

const inVariable = (name: string, value: string, isFromSecretFile: boolean): Array<Secret> => {
  const key = snakeCase(name)
  const isUrl = /^[a-z][\w+:.-]*:\/\//i.test(value)
  if (publicName.test(key)) return []
  if (isSecretName(name) && !isUrl) return asPassword(name, withoutScheme(value))
  // A webhook's secret is a step of its path.
  const parts = isUrl ? value.split(/[/?&=]/).slice(3) : [value]
  if (secretWord.test(key))
    return parts.flatMap((part) => asPassword(name, part)).filter(({ kind }) => kind === "certain")
  const random = isFromSecretFile ? parts.filter((part) => part.length >= 20 && looksRandom(part)) : []
  return random.map((part) => ({ name, value: part, kind: "likely" }))
}

/** In a file that is meant for secrets, a random value counts under any name. */
export const secretsInVariables = (variables: Variables, isFromSecretFile = false): Array<Secret> =>
  Object.entries(variables).flatMap(([name, value = ""]) => [
    ...inVariable(name, value.trim(), isFromSecretFile),
    ...(/[=:]/.test(value) ? secretsInText(value) : []),
  ])

/** Bundler names a login for its host alone. */
const bundlerLogin = /^(BUNDLE_(?!BUILD__|MIRROR__|LOCAL__|GEM__)\w+__\w+: ).+$/gm

/** A config file's text without its logins. What is left still parses, and holds no mask. */
export const withoutLogins = (text: string): string =>
  text
    .replace(urlLogin, (login, user: string, password?: string) => (password || looksRandom(user) ? "://" : login))
    .replace(bundlerLogin, '$1""')
    .replace(namedValue, (pair, name: string, double?: string, single?: string, bare?: string) => {
      const value = double ?? single ?? bare ?? ""
      const at = pair.lastIndexOf(value)
      // Git's `signingkey` only names a key, and commits need it.
      const isLogin = isSecretName(name) && !isPlaceholder(value) && !isPath(value) && name !== "signingkey"
      return isLogin ? pair.slice(0, at) + pair.slice(at + value.length) : pair
    })
