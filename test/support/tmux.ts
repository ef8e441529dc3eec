import { execFileSync, spawnSync } from "node:child_process"
import { writeFileSync } from "node:fs"
import { join } from "node:path"
import { expect, onTestFinished } from "vitest"
import { bin } from "./cli.ts"
import { needs } from "./needs.ts"

const quoted = (word) => `'${word.replaceAll("'", "'\\''")}'`
const patiently = { timeout: 30_000, interval: 40 }

/** Starts `loop` from a shell in a tmux server of its own. The shell shows how it exited, and then takes commands. */
export const openTerminal = (project, args, { columns = 100, rows = 30, env = {} } = {}) => {
  needs("tmux", "pgrep")
  const socket = join(project.base, `tmux-${Math.random().toString(36).slice(2, 8)}`)
  const tmux = (...words) =>
    execFileSync("tmux", ["-u", "-S", socket, "-f", "/dev/null", ...words], {
      cwd: project.root,
      env: { ...project.env, ...env, PS1: "$ " },
      encoding: "utf8",
    })
  const script = `${socket}.sh`
  writeFileSync(script, `${[process.execPath, bin, ...args].map(quoted).join(" ")}\necho "exited with $?"\n`)
  tmux("new-session", "-d", "-x", String(columns), "-y", String(rows), "sh", "-i")
  const shell = tmux("display", "-p", "#{pane_pid}").trim()
  /** The process id of `loop`, while it runs. */
  const pid = () => Number.parseInt(spawnSync("pgrep", ["-P", shell], { encoding: "utf8" }).stdout, 10)
  onTestFinished(() => {
    // On a hang-up it would tidy up, in a folder that is being removed.
    const running = pid()
    if (running > 0) spawnSync("kill", ["-KILL", String(running)])
    tmux("kill-server")
  })

  /** The scrollback and the screen. */
  const all = (...options) => tmux("capture-pane", "-p", "-S", "-", ...options).trimEnd()
  const press = (...keys) => tmux("send-keys", ...keys)
  const type = (text) => tmux("send-keys", "-l", "--", text)
  const sees = (wanted) => expect.poll(all, patiently).toMatch(wanted)
  const send = (text) => type(`${text}\r`)
  send(`clear; . ${script}`)

  return {
    tmux,
    all,
    press,
    type,
    send,
    sees,
    count: (text) => all().split(text).length - 1,
    /** Waits until the UI is up and has nothing to do. */
    isIdle: () => sees(/\n\n─+\n›( (A task|Enter).*)?\n─+\n.*\d%.*$/),
    paste: (text, { bracketed = true } = {}) => {
      writeFileSync(`${socket}.txt`, text)
      tmux("load-buffer", `${socket}.txt`)
      tmux("paste-buffer", ...(bracketed ? ["-p"] : []))
    },
    resize: (width, height) => tmux("resize-window", "-x", String(width), "-y", String(height)),
    pid,
  }
}
