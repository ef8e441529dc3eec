import { shortHash } from "../../../host/hash.ts"
import type { Tool } from "../../tools/Tool.ts"

const MAX_NAME = 64

const portable = (name: string): string => name.replace(/[^\w-]/g, "_")

/** What the names of a server's tools start with, and what `--tools` calls them all. */
export const serverPrefix = (server: string): string => `mcp__${portable(server).slice(0, 32)}`

/** A name that every provider takes. One that is too long, or taken, ends in a hash. */
const toolName = (server: string, tool: string, taken: ReadonlySet<string>): string => {
  const name = `${serverPrefix(server)}__${portable(tool)}`
  if (name.length <= MAX_NAME && !taken.has(name)) return name
  return `${name.slice(0, MAX_NAME - 9)}_${shortHash(`${server}/${tool}`).slice(0, 8)}`
}

/** The tools of several servers, under the names that the model knows them by. */
export const uniquelyNamed = (servers: ReadonlyArray<readonly [string, ReadonlyArray<Tool>]>): Array<Tool> => {
  const taken = new Set<string>()
  return servers.flatMap(([server, tools]) =>
    tools.map((tool) => {
      const name = toolName(server, tool.name, taken)
      taken.add(name)
      return { ...tool, name }
    }),
  )
}
