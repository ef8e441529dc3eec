import * as fs from "node:fs"
import { basename, join, relative } from "node:path"
import * as Array from "effect/Array"
import * as Effect from "effect/Effect"
import { splitNul } from "../git.ts"
import { isInside } from "../paths.ts"
import { ripgrep } from "../ripgrep.ts"
import { checkoutOf, listFiles } from "../secrets/find.ts"
import type { Hidden, HiddenFile } from "../secrets/hidden.ts"
import { NOTE } from "../secrets/standInText.ts"
import { smallText } from "../sensitive.ts"
import { commonGitFolder } from "../Workspace.ts"
import type { Rule } from "./Rule.ts"

// A command sees a stand-in for each hidden path. Git in the sandbox is told to look past the stand-ins, and copies
// of them are removed, so that none reaches a commit or stays on the disk.

/** A link is never followed: a command may have planted it. */
const kindOf = (path: string) => fs.lstatSync(path, { throwIfNoEntry: false })
const bytesOf = (path: string) => (kindOf(path)?.isFile() ? fs.readFileSync(path) : Buffer.alloc(0))

/** A stand-in that cannot be read, and so not copied. A file keeps the size, time and mode that git compares. */
const unreadable = (path: string, from: string): Rule => {
  const stats = fs.statSync(path)
  if (stats.isDirectory()) fs.mkdirSync(from, { mode: 0 })
  else {
    fs.writeFileSync(from, "")
    fs.truncateSync(from, stats.size)
    fs.utimesSync(from, stats.atime, Math.floor(stats.mtimeMs / 1000))
    fs.chmodSync(from, stats.mode & 0o100)
  }
  return { access: "hide", path, from }
}

const standIn = ({ path, text }: HiddenFile, from: string): Rule => {
  if (text === undefined) return unreadable(path, from)
  if (text !== "" && text === smallText(path)) return { access: "read", path }
  fs.writeFileSync(from, text, { mode: 0o600 })
  return { access: "hide", path, from }
}

/** A tool finds its private folder empty, and can keep its state there until the sandbox ends. */
const emptied = (path: string, from: string, root: string): Rule => {
  if (process.platform !== "linux" || isInside(root, path) || !kindOf(path)?.isDirectory())
    return { access: "hide", path }
  fs.mkdirSync(from)
  return { access: "write", path, from }
}

/** Even `git add --force` fails on a file with this filter. */
const refusingFilter = `
[filter "hidden-by-loop"]
  clean = false
  smudge = cat
  required = true
`

/** A stand-in has another inode than the tracked file that it covers. */
const bySizeAndTime = `
[core]
  checkStat = minimal
  trustctime = false
`

const escaped = (path: string) => path.replace(/[\\*?[ !#]/g, "\\$&")

/** Copies of a git folder's `config` and `info`, with which git leaves the hidden paths alone. */
const lookPast = (checkout: string, paths: ReadonlyArray<string>, hidden: Hidden, folder: string): Array<Rule> => {
  const gitFolder = commonGitFolder(checkout) ?? ""
  const [config, info] = [join(gitFolder, "config"), join(gitFolder, "info")]
  if (!kindOf(info)) fs.mkdirSync(info)
  if (!kindOf(info)?.isDirectory() || !kindOf(config)?.isFile()) return []

  const [ownConfig, ownInfo] = [join(folder, "config"), join(folder, "info")]
  fs.mkdirSync(ownInfo, { recursive: true })
  for (const name of fs.readdirSync(info)) fs.writeFileSync(join(ownInfo, name), bytesOf(join(info, name)))
  const coversTracked = paths.some((path) => hidden.tracked.has(path) && hidden.unreadable.includes(path))
  fs.writeFileSync(
    ownConfig,
    Buffer.concat([bytesOf(config), Buffer.from(refusingFilter + (coversTracked ? bySizeAndTime : ""))]),
  )

  const trackedNames = new Set([...hidden.tracked].map((path) => basename(path)))
  const addLine = (file: string, line: string) => fs.appendFileSync(join(ownInfo, file), `\n${line}`)
  for (const path of paths) {
    const inPlace = `/${escaped(relative(checkout, path))}`
    if (hidden.unreadable.includes(path)) {
      addLine("exclude", inPlace)
      // Otherwise `git log -p` would print what is committed of it.
      for (const pattern of [inPlace, `${inPlace}/**`]) addLine("attributes", `${JSON.stringify(pattern)} -diff`)
    } else {
      // By name, as its folder may be moved or copied.
      const pattern = trackedNames.has(basename(path)) ? inPlace : `**/${escaped(basename(path))}`
      addLine("exclude", pattern)
      addLine("attributes", `${JSON.stringify(pattern)} filter=hidden-by-loop`)
    }
  }
  return [
    { access: "read", path: config, from: ownConfig },
    { access: "read", path: info, from: ownInfo },
  ]
}

/** The rules that hide paths. Stand-ins are made at `prefix`, and only the git folders that `isOwn` allows are touched. */
export const standInRules = (hidden: Hidden, prefix: string, isOwn: (gitFolder: string) => boolean): Array<Rule> => {
  const { root, files, dotfiles } = hidden
  const covered = [...files.map(({ path }) => path), ...hidden.unreadable]
  const opened = [...hidden.readOnly, ...hidden.opened].map((path): Rule => ({ access: "read", path }))
  if (covered.length + dotfiles.length === 0) return opened
  const folder = fs.mkdtempSync(prefix)
  const byCheckout = Object.entries(Array.groupBy(covered, (path) => checkoutOf(path, root) ?? ""))
  return [
    ...opened,
    ...dotfiles.map((path, index) => emptied(path, join(folder, `private-${index}`), root)),
    ...files.map((file, index) => standIn(file, join(folder, `file-${index}`))),
    ...hidden.unreadable.map((path, index) => unreadable(path, join(folder, `denied-${index}`))),
    ...byCheckout.flatMap(([checkout, paths], index) => {
      const gitFolder = checkout && commonGitFolder(checkout)
      return gitFolder && isOwn(gitFolder) ? lookPast(checkout, paths, hidden, join(folder, `git-${index}`)) : []
    }),
  ]
}

const copiesFolders = /\b(cp|rsync|tar|unzip|cpio|ditto|copytree|cpSync)\b/
const noteLine = new RegExp(`^# [\\w. -]+ ${NOTE}\\n?`, "gm")

/**
 * Removes what a command that began at `since` copied out of stand-ins, and gives a note for each file. The walk
 * is too slow for every step, so it follows only a command that names a hidden file or copies folders.
 */
export const removeStandInCopies = Effect.fnUntraced(
  function* ({ root, files }: Hidden, command: string, since: number) {
    const standIns = files.filter(({ text }) => text?.includes(NOTE))
    const names = [...new Set(standIns.map(({ path }) => basename(path)))]
    if (names.length === 0 || !(copiesFolders.test(command) || names.some((name) => command.includes(name)))) return []
    const [{ stdout }, namedAlike] = yield* Effect.zip(
      ripgrep(["--files-with-matches", "--null", "--max-filesize=1M", "-F", NOTE, "."], {
        cwd: root,
        maxBytes: 1_000_000,
      }),
      listFiles(root, [".env*", ...names.map((name) => `*${escaped(name)}*`)]),
      { concurrent: true },
    )
    // The kernel stamps files from a clock that lags by a few milliseconds.
    const isNew = (path: string) => (kindOf(path)?.ctimeMs ?? 0) >= since - 20
    const found = new Set([...splitNul(stdout.toString()).map((path) => join(root, path)), ...namedAlike])
    return yield* Effect.try(() =>
      [...found].filter(isNew).flatMap((path) => {
        const bytes = bytesOf(path).toString("latin1")
        const cleaned = bytes.replace(noteLine, "")
        if (cleaned === bytes) return []
        if (standIns.some(({ text }) => text === smallText(path))) {
          fs.rmSync(path)
          return `${relative(root, path)} was removed: it was a copy of a file whose secrets are hidden from you`
        }
        fs.writeFileSync(path, cleaned, "latin1")
        return `${relative(root, path)} lacks the lines that are hidden from you in the file that it came from`
      }),
    )
  },
  Effect.orElseSucceed((): Array<string> => []),
)
