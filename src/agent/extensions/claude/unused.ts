import * as Arr from "effect/Array"
import * as Effect from "effect/Effect"
import * as Predicate from "effect/Predicate"
import {
  type ClaudeSettings,
  type PermissionRule,
  parsePermissionRule,
  permissionRules,
  readClaudeSettings,
} from "../../../config/claudeSettings.ts"
import { visibleNames } from "../../../config/files.ts"
import type { MarkdownDocument } from "../../../config/frontMatter.ts"
import { loadMarkdownFolder } from "../../../config/markdownFiles.ts"
import { COMMANDS } from "../../../config/trust.ts"
import { join } from "../../../domain/path.ts"
import { Settings } from "../../../domain/Settings.ts"
import { firstFew, oneLine, plural } from "../../../domain/text.ts"
import { isA } from "../../../host/files.ts"
import { Workspace } from "../../../host/Workspace.ts"
import { findSkills } from "../skills/find.ts"
import { sharedTools } from "./calls.ts"
import { hooksIn } from "./hookSettings.ts"
import { sortByTrust } from "./load.ts"
import { liftsSandbox, ruleText } from "./permissions.ts"

// For `loop status`: what a repository has for Claude Code that `loop` does not act on.

const lists = ["allow", "ask", "deny"] as const
const usedKeys = ["$schema", "permissions", "hooks", "disableAllHooks", "env"]
const usedEntries = /^(settings(\.local)?\.json|claude\.md|rules|commands|agents|skills|hooks)$/i
/** Front matter that is read, or that only describes the file. */
const described = ["name", "description", "license", "metadata", "compatibility", "version", "author", "tags"]
const usedFields = {
  ".claude/agents": ["tools", "disallowed-tools", "disallowedtools"],
  [COMMANDS]: ["argument-hint", "arguments"],
  ".claude/rules": ["paths"],
  skills: ["argument-hint", "arguments", "disable-model-invocation", "user-invocable"],
}

/** Nothing for no items. Many are counted, and the first few named. */
const line = (opening: string, items: ReadonlyArray<string>, most = 8): Array<string> => {
  const names = Arr.dedupe(items).map((item) => oneLine(item, 120))
  return names.length > 0 ? [`${opening} ${firstFew(names, most)}`] : []
}

const isForeign = ({ tool }: PermissionRule) =>
  !/\*|^mcp__/.test(tool) && !sharedTools.some((name) => name.toLowerCase() === tool.toLowerCase())

const unusedRules = (file: ClaudeSettings, name: string, hasNetwork: boolean): Array<string> => {
  const { permissions = {} } = file.values
  if (!Predicate.isRecord(permissions)) return [`${name}: permissions, which is not an object`]
  const unreadable = lists
    .flatMap((list) => [permissions[list] ?? []].flat())
    .filter((rule) => !parsePermissionRule(rule))
  const all = lists.flatMap((list) => permissionRules(file, list))
  const allowed = permissionRules(file, "allow")
  const whose = (test: (rule: PermissionRule) => boolean) => allowed.filter(test).map(ruleText)
  return [
    line(
      `${name}: in permissions,`,
      Object.keys(permissions).filter((key) => !lists.some((list) => list === key)),
    ),
    line(`${name}: rules that cannot be read:`, [
      ...unreadable.map((rule) => JSON.stringify(rule)),
      ...all.filter(({ tool }) => tool.includes(":")).map(ruleText),
    ]),
    line(
      `${name}: rules for tools that loop lacks:`,
      all.filter(isForeign).map(({ tool }) => tool),
    ),
    line(
      `${name}: allow rules too wide to lift the sandbox, in which their commands run unasked:`,
      whose((rule) => /^bash$/i.test(rule.tool) && !liftsSandbox(rule)),
    ),
    line(
      `${name}: allow rules for paths outside the project:`,
      whose(({ tool, specifier = "" }) => !/^bash$/i.test(tool) && /^(\/\/|~|\.\.)/.test(specifier)),
    ),
    line(
      `${name}: allow rules for the web, whose tools need --network or a search key:`,
      whose(({ tool }) => /^websearch$/i.test(tool) || (/^webfetch$/i.test(tool) && !hasNetwork)),
    ),
  ].flat()
}

const unusedSettings = (file: ClaudeSettings, hasNetwork: boolean): Array<string> => {
  const { values, projectPath: name, path } = file
  const keys = Object.keys(values)
  if (!name) return keys.length > 0 ? [`${path}: all but its deny and ask rules`] : []
  return [
    line(
      `${name}:`,
      keys.filter((key) => !usedKeys.includes(key)),
      40,
    ),
    "env" in values ? `${name}: env, which only its hooks get` : [],
    "hooks" in values && !Predicate.isRecord(values.hooks) ? `${name}: hooks, which is not an object` : [],
    Arr.dedupe(Arr.getLefts(hooksIn(file))).map((hook) => `${name}: ${oneLine(hook, 300)}`),
    unusedRules(file, name, hasNetwork),
  ].flat()
}

const unusedFields = (kind: keyof typeof usedFields, all: ReadonlyArray<Pick<MarkdownDocument, "fields">>) => {
  const keys = all.flatMap(({ fields }) => Object.keys(fields))
  const unused = keys.filter((key) => ![...described, ...usedFields[kind]].includes(key))
  const counted = unused.map((key) => `${key} (${plural(keys.filter((each) => each === key).length, "file")})`)
  return line(`${kind}: in the front matter,`, counted, 40)
}

/** A skill is a folder. People often save one as a file beside those. */
const looseSkillFiles = (folder: string) =>
  Effect.flatMap(visibleNames(folder), (names) => Effect.filter(names, (name) => isA("File", join(folder, name))))

/** The files of agents whose name an earlier file has taken. */
const shadowedAgents = Effect.map(loadMarkdownFolder(".claude/agents"), ({ files }) => {
  const names = files.map(({ name, fields }) => (fields.name || name).toLowerCase())
  return files.filter(({ source }, index) => source === "project" && names.indexOf(names[index] ?? "") < index)
})

export const claudeStatus = Effect.gen(function* () {
  const { root } = yield* Workspace
  const { network } = (yield* Settings).sandbox
  const files = yield* readClaudeSettings
  const { waiting } = yield* sortByTrust(files)
  const fields = yield* Effect.forEach([".claude/agents", COMMANDS, ".claude/rules"] as const, (folder) =>
    Effect.map(loadMarkdownFolder(folder), ({ files }) =>
      unusedFields(
        folder,
        files.filter(({ source }) => source === "project"),
      ),
    ),
  )
  const skills = (yield* findSkills).skills.filter(({ source }) => source === "project")
  return {
    problems: [
      ...waiting.map(({ warning }) => warning),
      ...files
        .filter(({ isBroken }) => isBroken)
        .map(({ path }) => `${path} is not a JSON object, so none of it is used.`),
    ],
    unused: [
      files.flatMap((file) => unusedSettings(file, network)),
      ...fields,
      unusedFields("skills", skills),
      line(
        ".claude/skills: files that are in no skill's folder:",
        yield* looseSkillFiles(join(root, ".claude/skills")),
      ),
      line(
        ".claude/agents: files whose name is taken:",
        (yield* shadowedAgents).map(({ name }) => name),
      ),
      line(
        ".claude:",
        (yield* visibleNames(join(root, ".claude"))).filter((name) => !usedEntries.test(name)),
        40,
      ),
    ].flat(),
  }
})
