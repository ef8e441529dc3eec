import type { Variables } from "../../domain/Environment.ts"
import type { SetupError } from "../../domain/errors.ts"
import { ProgramMissing } from "../exec.ts"

export interface System {
  readonly platform: string
  readonly env: Variables
  /** A file's text, or undefined if there is no such file. */
  readonly read: (path: string) => string | undefined
}

const commands = (...lines: Array<string>) => lines.map((line) => `\n  ${line}`).join("")

const installers: ReadonlyArray<readonly [RegExp, string]> = [
  [/fedora|rhel/, "sudo dnf install bubblewrap util-linux"],
  [/arch/, "sudo pacman -S bubblewrap"],
  [/suse/, "sudo zypper install bubblewrap"],
  [/alpine/, "sudo apk add bubblewrap util-linux bash"],
]

const installCommand = ({ read }: System): string => {
  const family = (read("/etc/os-release")?.match(/^ID(_LIKE)?=.*/gm) ?? []).join()
  return installers.find(([name]) => name.test(family))?.[1] ?? "sudo apt install bubblewrap"
}

const appArmorRule = [
  "echo 'abi <abi/4.0>, profile bwrap /usr/bin/bwrap flags=(unconfined) { userns, }' | sudo tee /etc/apparmor.d/bwrap",
  "sudo apparmor_parser -r /etc/apparmor.d/bwrap",
]

const dockerOptions = ["seccomp", "apparmor", "systempaths"]
  .map((name) => `--security-opt ${name}=unconfined`)
  .join(" ")

/** From what went wrong on trying the sandbox to its cause, with the commands that fix it on this system. */
export const whyNoSandbox = (error: SetupError, system: System): string => {
  const { platform, env, read } = system
  const isSet = (name: string, value: string) => read(`/proc/sys/${name}`)?.trim() === value
  const said = `No sandbox: ${error.message.replace(/\.?$/, ".")}`
  const isMissing = error instanceof ProgramMissing
  const install = isMissing ? [installCommand(system)] : []

  if (platform === "darwin")
    return `${said} macOS allows no sandbox inside another, so start loop from a plain terminal.`
  if (platform !== "linux") return `${said} On Windows, run loop inside WSL 2.`
  if (["/.dockerenv", "/run/.containerenv"].some((path) => read(path) !== undefined) || env.KUBERNETES_SERVICE_HOST) {
    const nested = commands(...install, `docker run ${dockerOptions} …`)
    return `${said} This is a container. If it holds nothing that commands must not touch, declare it the boundary:${commands("export LOOP_SANDBOX=container")}\nOr let a sandbox start inside it:${nested}`
  }
  if (/Microsoft/.test(read("/proc/sys/kernel/osrelease") ?? ""))
    return `${said} WSL 1 has no namespaces. In PowerShell, move to WSL 2:${commands(`wsl --set-version ${env.WSL_DISTRO_NAME ?? "Ubuntu"} 2`)}`
  if (isSet("kernel/apparmor_restrict_unprivileged_userns", "1")) {
    const cause = `${said} AppArmor bars user namespaces here, as on Ubuntu since 24.04.`
    return env.GITHUB_ACTIONS
      ? `${cause} Run this in an earlier step:${commands(...install, "sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0")}`
      : `${cause} Allow them for bubblewrap alone:${commands(...install, ...appArmorRule)}`
  }
  const switches = [
    ...(isSet("kernel/unprivileged_userns_clone", "0") ? ["sudo sysctl -w kernel.unprivileged_userns_clone=1"] : []),
    ...(isSet("user/max_user_namespaces", "0") ? ["sudo sysctl -w user.max_user_namespaces=15000"] : []),
  ]
  if (switches.length > 0)
    return `${said} User namespaces are turned off. To fix it:${commands(...install, ...switches)}`
  return isMissing ? `${said} Install it with \`${install}\`.` : said
}
