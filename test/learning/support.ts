import { createHash } from "node:crypto"
import { existsSync, lstatSync, readdirSync, readFileSync } from "node:fs"
import { join } from "node:path"
import { simulatedModel } from "../../src/app/demo/simulated.ts"

/** Every file under a folder, `.git` included, with a hash of its bytes. */
export const fingerprint = (folder) =>
  Object.fromEntries(
    readdirSync(folder, { recursive: true }).map((name) => {
      const path = join(folder, name)
      return [name, lstatSync(path).isFile() ? createHash("sha1").update(readFileSync(path)).digest("hex") : "-"]
    }),
  )

export const stateFolder = ({ loopHome }) => join(loopHome, "projects", readdirSync(join(loopHome, "projects"))[0])

export const copiesLeft = (project) => {
  const folder = join(stateFolder(project), "replays")
  return existsSync(folder) ? readdirSync(folder) : []
}

/** The demo's simulated model as scripts for `modelServer`. With `deaf`, the agent never reads its lessons. */
export const simulatedScripts = ({ deaf = false, luck = undefined } = {}) => {
  const promptOf = ({ messages: [system, ...messages] }) => ({
    system: deaf ? "" : system.content,
    messages: messages.map(({ role, content }) => ({ role, text: content ?? "" })),
  })
  return Object.fromEntries(
    Object.entries(simulatedModel).map(([role, reply]) => [role, (body) => reply(promptOf(body), luck)]),
  )
}
