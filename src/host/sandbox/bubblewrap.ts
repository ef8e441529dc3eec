import { statSync } from "node:fs"
import type { Policy, Rule } from "./Rule.ts"

const isHiddenFolder = (rule: Rule) => rule.access === "hide" && statSync(rule.path).isDirectory()

const mount = (rule: Rule): Array<string> => {
  const { access, path, from } = rule
  const bind = access === "write" ? "--bind" : "--ro-bind"
  if (from) return [bind, from, path]
  // It may be gone by now, as another process's worktree can be.
  if (access !== "hide") return [`${bind}-try`, path, path]
  return isHiddenFolder(rule) ? ["--tmpfs", path] : ["--dev-bind", "/dev/null", path]
}

/** Arguments for one shell's sandbox, which starts inside the shared namespaces and has the user's own ids again. */
export const bubblewrapArguments = ({ rules, links, network, cwd, temp }: Policy): Array<string> => {
  const [uid, gid] = [String(process.getuid?.()), String(process.getgid?.())]
  return [
    ["--unshare-user", "--uid", uid, "--gid", gid],
    ["--die-with-parent", "--unshare-pid", "--unshare-ipc", "--cap-drop", "ALL"],
    ["--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"],
    // These hold the sockets of Docker, D-Bus, ssh-agent and tmux, which a read-only mount leaves usable.
    ["--bind", temp, "/tmp", "--tmpfs", "/run", "--dir", `/run/user/${uid}`],
    network === "open" ? ["--ro-bind-try", "/run/systemd/resolve", "/run/systemd/resolve"] : [],
    network === "none" ? ["--unshare-net"] : [],
    links.flatMap(({ path, target }) => ["--symlink", target, path]),
    rules.flatMap(mount),
    rules.filter(isHiddenFolder).flatMap(({ path }) => ["--remount-ro", path]),
    ["--chdir", cwd, "--"],
  ].flat()
}
