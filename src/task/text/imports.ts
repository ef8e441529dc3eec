import type { Language } from "../../domain/definitions.ts"

// A model that rewrites one function sees little of its file, so the imports are put right for it.

const goPackages =
  `bufio bytes errors fmt io maps math os regexp slices sort strconv strings sync time unicode encoding/json
math/big math/bits net/http net/url path/filepath unicode/utf8`.split(/\s+/)
const pythonModules = "bisect collections copy functools heapq itertools json math os re statistics string sys".split(
  " ",
)

const uses = (text: string, name: string) =>
  new RegExp(`(?<![\\w.])${name}\\.\\w`).test(text.replace(/(\/\/|#).*/g, ""))

const goImports = /^import (?:\(([^)]*)\)|(.*))\n/gm
const goSpecsIn = (text: string) =>
  [...text.matchAll(goImports)]
    .flatMap(([, group, single]) => (group ?? single ?? "").trim().split(/\s*\n\s*/))
    .filter(Boolean)

/** Go refuses both a missing import and an unused one. */
const withGoImports = (text: string, block: string): string => {
  const rest = text.replace(goImports, "")
  const isUsed = (path: string) => uses(rest, path.split("/").at(-1) ?? "")
  const had = goSpecsIn(text)
  const offered = goSpecsIn(`${block}\n`).flatMap((spec) => /^"([\w./-]+)"$/.exec(spec)?.[1] ?? [])
  const isNew = (path: string) => !had.some((spec) => spec.match(/[\w-]+(?="$)|^\w+/)?.[0] === path.split("/").at(-1))
  const missing = [...new Set([...offered, ...goPackages])].filter((path) => isUsed(path) && isNew(path))
  const unused = goPackages.filter((path) => had.includes(`"${path}"`) && !isUsed(path))
  if (missing.length + unused.length === 0) return text
  const specs = [
    ...had.filter((spec) => !unused.includes(spec.slice(1, -1))),
    ...missing.map((path) => `"${path}"`),
  ].sort()
  const section =
    specs.length > 1
      ? `import (\n${specs.map((spec) => `\t${spec}\n`).join("")})\n`
      : specs.map((spec) => `import ${spec}\n`).join("")
  return rest.replace(/^(package .*\n)\n*/m, (_, clause) => `${clause}\n${section}${section && "\n"}`)
}

const importLine = /^(import\b.*|from \S+ import [^(]*|use .*;|(const|let|var) .*\brequire\(.*)$/

/** Adds the block's imports that bring in a name which the file uses and does not have. */
const withNewImports = (text: string, block: string, language: Language | undefined): string => {
  const lines = text.split("\n")
  const imported = text.match(/^(import|from|use)\b(.*[({]\n[^)}]*)?.*|^.*\brequire\(.*/gm)?.join("\n") ?? ""
  const has = (where: string, name: string) => where.split(/[^\w$]+/).includes(name)
  const isNeeded = (line: string) =>
    (line.replace(/^from \S+|["'].*/g, "").match(/[\w$]+/g) ?? [])
      .filter((name) => !/^(import|from|as|use|const|let|var|require|type)$/.test(name))
      .some(
        (name) =>
          has(text, name) &&
          !has(imported, name) &&
          !new RegExp(`(def|class|function|const) ${name.replaceAll("$", "\\$")}\\b`).test(text),
      )
  const implied =
    language === "python"
      ? pythonModules.filter((name) => uses(block, name) && !new RegExp(`\\b${name} ?[=,:)]`).test(text))
      : []
  const offered = [
    ...block.split("\n").filter((line) => importLine.test(line)),
    ...implied.map((name) => `import ${name}`),
  ]
  const missing = [...new Set(offered)].filter(isNeeded)
  if (missing.length === 0) return text
  const first = lines.findIndex((line) => /^(import|from(?! __future__)|use)\b|\brequire\(/.test(line))
  if (first >= 0) return lines.toSpliced(first, 0, ...missing).join("\n")
  const opening =
    /^(#!.*\n|package .*\n|"""[\s\S]*?"""\n|from __future__.*\n|["']use strict.*\n|\n)*/.exec(text)?.[0] ?? ""
  return `${opening}${missing.join("\n")}\n\n${text.slice(opening.length)}`
}

/** `text` is a file with a model's `block` merged into it. */
export const withImports = (text: string, block: string, language: Language | undefined): string =>
  language === "go" ? withGoImports(text, block) : withNewImports(text, block, language)
