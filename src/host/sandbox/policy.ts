import { existsSync, lstatSync, realpathSync } from "node:fs"
import { basename, delimiter, dirname, isAbsolute, join, relative, resolve } from "node:path"
import type { Variables } from "../../domain/Environment.ts"
import type { SettingsValue } from "../../domain/Settings.ts"
import { expandHome, homeFolder, isInside } from "../paths.ts"
import type { Hidden } from "../secrets/hidden.ts"
import { isSensitive, keyStores } from "../sensitive.ts"
import { unkeptPaths } from "../snapshots/unkept.ts"
import { ancestors, commonGitFolder, type WorkspaceValue } from "../Workspace.ts"
import { gitAliasOf, gitRules, isIsolated, isolatedGitRules } from "./gitRules.ts"
import { documentFolders, layersFolder, type Overlaid } from "./overlays.ts"
import { gitFoldersOf, protectedPaths } from "./protected.ts"
import { existing, type Policy, type Rule } from "./Rule.ts"
import { standInRules } from "./standIns.ts"
import { withheldRules } from "./withheld.ts"

/** A copy borrows the original's dependencies. They take writes where they have an overlay. */
const dependencyRules = ({ root, origin }: WorkspaceValue, overlays: Overlaid): Array<Rule> =>
  (origin?.dependencies ?? []).flatMap((dependency): Array<Rule> => {
    const [path, real] = [join(root, dependency), join(origin?.root ?? root, dependency)]
    const view = overlays.get(real)
    return existsSync(real) ? [{ access: view ? "write" : "read", path, from: view ?? real }] : []
  })

/**
 * A copy also shows at the original's path, so absolute paths and editable installs lead to the copy.
 * What holds for a path in the copy holds there too.
 */
const mirrorRules = ({ root, origin }: WorkspaceValue, rules: ReadonlyArray<Rule>): Array<Rule> => {
  if (!origin) return []
  const mirrored = rules
    .filter(({ path }) => isInside(root, path))
    .map(
      ({ access, path, from }): Rule => ({
        access: access === "hide" ? "read" : access,
        path: join(origin.root, relative(root, path)),
        from: from ?? (access === "hide" ? "/dev/null" : path),
      }),
    )
  const originGit = commonGitFolder(origin.root)
  return [...mirrored, ...(originGit && !isInside(origin.root, originGit) ? existing("hide", [originGit]) : [])]
}

/** Without mounts, what a copy borrows is used where it really is, and the rest of the original is hidden. */
const inPlace = ({ origin }: WorkspaceValue, rules: ReadonlyArray<Rule>): Array<Rule> => [
  ...existing("hide", origin ? [origin.root] : []),
  ...rules.flatMap(({ access, path, from }): Array<Rule> => {
    if (from === undefined || access === "hide") return [{ access, path }]
    return [{ access: "read", path }, ...existing(access, [from])]
  }),
]

interface PolicyOptions {
  readonly workspace: WorkspaceValue
  readonly settings: SettingsValue["sandbox"]
  readonly env: Variables
  readonly cwd: string
  readonly temp: string
  /** False on macOS, where one folder cannot be shown at the path of another. */
  readonly canMount: boolean
  readonly overlays: Overlaid
  readonly network: { readonly rules: ReadonlyArray<Rule>; readonly closedPorts: ReadonlyArray<number> }
  readonly readable: ReadonlyArray<string>
  /** Folders of `loop`'s own that commands may write to. */
  readonly writable: ReadonlyArray<string>
  /** Commands can change nothing that lasts, and reach no host or port. */
  readonly readOnly: boolean
  readonly hidden: Hidden
  /** The checkouts below the workspace's root. */
  readonly nested: ReadonlyArray<string>
}

/** Git works in the workspace, but what would run later, outside the sandbox, is read-only. */
const workspaceRules = (
  { workspace, env, temp, hidden, nested }: PolicyOptions,
  writable: ReadonlyArray<string>,
): Array<Rule> => {
  const { root } = workspace
  const isolated = isIsolated(workspace)
  const gitFolders = gitFoldersOf(root, nested).filter((folder) => !isolated || isInside(root, folder))
  const git = [...(isolated ? isolatedGitRules(root) : []), ...gitRules(gitFolders)]
  // A link in a protected place must not bring into view what it leads to.
  const isInView = ({ path }: Rule) =>
    path !== root && [root, ...gitFolders].some((folder) => isInside(folder, path)) && !isSensitive(path, root, env)
  const isOwn = (folder: string) => gitFolders.includes(folder) || (isolated && folder === gitAliasOf(root))
  // A rule for a hidden path, or one below it, would bring that back into view.
  const covered = [...hidden.dotfiles, ...hidden.unreadable, ...keyStores(env)].filter((path) => isInside(root, path))
  const guards = [
    ...git,
    ...existing("read", unkeptPaths(workspace)).filter(({ path }) => !writable.some((each) => isInside(each, path))),
    ...existing("read", protectedPaths(root, env, nested)).filter(isInView),
  ].filter(({ path }) => !covered.some((each) => isInside(each, path)))
  return [...guards, ...standInRules(hidden, `${temp}-stand-ins-`, isOwn)]
}

/**
 * The sandbox has a /tmp and a /run of its own, which would cover tools that are installed there. A `bin` folder comes
 * with the folder around it, as its programs often link to `../lib`.
 */
const coveredTools = (env: Variables) => {
  const isCovered = (path: string) => /^\/(tmp|run)\/./.test(path) && !/^\/run\/user(\/\d+)?$/.test(path)
  const folders = (env.PATH ?? "").split(delimiter).filter(isAbsolute)
  const wanted = [homeFolder(env), ...folders].filter((path) => existsSync(path)).map((path) => resolve(path))
  const linkOn = (path: string) => ancestors(path).findLast((each) => lstatSync(each).isSymbolicLink())
  const links = [...new Set(wanted.flatMap((path) => linkOn(path) ?? []))].filter(isCovered)
  const installs = wanted
    .map((path) => realpathSync(path))
    .map((path) => (basename(path) === "bin" && isCovered(dirname(path)) ? dirname(path) : path))
    .filter(isCovered)
  return {
    installs,
    links: links
      .filter((path) => !installs.some((install) => isInside(install, path)))
      .map((path) => ({ path, target: realpathSync(path) })),
  }
}

export const makePolicy = (options: PolicyOptions): Policy => {
  const { workspace, settings, env, temp, overlays, readOnly } = options
  const project = workspace.origin?.root ?? workspace.root
  const { installs, links } = coveredTools(env)
  const toolOverlays = [...overlays].filter(([path]) => !isInside(project, path))
  const isOwnView = (path: string) => [project, ...overlays.keys()].some((folder) => isInside(folder, path))
  // Read-only commands get no `sandbox.writable` path at all, as a socket is usable even when mounted read-only.
  const writable = (readOnly ? [] : settings.writable).map((path) => resolve(workspace.root, expandHome(path, env)))
  const lasting = [...existing("write", [workspace.root, ...writable]), ...workspaceRules(options, writable)]
  const wanted = [
    ...options.network.rules,
    ...existing("read", installs).filter(({ path }) => !isOwnView(path)),
    ...toolOverlays.map(([path, from]): Rule => ({ access: "write", path, from })),
    ...existing("read", [...documentFolders(workspace, env), ...options.readable]),
    ...existing("hide", [...keyStores(env), layersFolder(workspace)]),
    ...existing("write", options.writable),
    ...lasting.map((rule): Rule => (readOnly && rule.access === "write" ? { ...rule, access: "read" } : rule)),
    ...dependencyRules(workspace, overlays),
    ...withheldRules(workspace, `${temp}-withheld`, options.canMount),
  ]
  const rules = options.canMount ? [...wanted, ...mirrorRules(workspace, wanted)] : inPlace(workspace, wanted)
  rules.sort((a, b) => a.path.split("/").length - b.path.split("/").length)
  return {
    rules,
    links: links.filter(({ path }) => !isInside(project, path)),
    network: readOnly ? "none" : settings.network ? "open" : "own",
    closedPorts: options.network.closedPorts,
    cwd: options.cwd,
    temp,
  }
}
