import * as Effect from "effect/Effect"
import { Environment, type Variables } from "../../domain/Environment.ts"
import { SetupError } from "../../domain/errors.ts"
import { exec } from "../../host/exec.ts"

interface Clipboard {
  /** The package to install. */
  readonly name: string
  readonly copy: string
  /** Prints the clipboard's image as a PNG. */
  readonly image: string
}

const MAX_READ_BYTES = 50_000_000
const NOT_INSTALLED = 127

/** The desktop's clipboard. Over SSH there is none: only the terminal can reach the user's. */
const desktopClipboard = (env: Variables): Clipboard | undefined => {
  if (env.WAYLAND_DISPLAY) return { name: "wl-clipboard", copy: "wl-copy", image: "wl-paste --type image/png" }
  if (process.platform === "darwin" && !env.SSH_CONNECTION) {
    // AppleScript prints data as «data PNGf» and hex digits.
    const image = "osascript -e 'the clipboard as «class PNGf»' | sed 's/.*PNGf//; s/[^0-9A-F].*//' | xxd -r -p"
    return { name: "osascript", copy: "LANG=en_US.UTF-8 pbcopy", image }
  }
  const xclip = "xclip -selection clipboard"
  return env.DISPLAY ? { name: "xclip", copy: xclip, image: `${xclip} -target image/png -out` } : undefined
}

const run = (line: string, input?: string) => exec("sh", ["-c", line], { cwd: "/", input, maxBytes: MAX_READ_BYTES })

/** Gives whether the text is known to be on the clipboard. A terminal does not say whether it took it. */
export const copyText = Effect.fnUntraced(function* (text: string) {
  const env = yield* Environment
  const line = desktopClipboard(env)?.copy ?? (env.TMUX && "tmux load-buffer -w -")
  // These programs leave a process behind to serve the text, which would hold our pipes open.
  if (line && (yield* run(`${line} >/dev/null 2>&1`, text)).exitCode === 0) return true
  process.stdout.write(`\x1b]52;c;${Buffer.from(text).toString("base64")}\x07`)
  return false
})

/** The bytes of the image on the clipboard. With no image, they are empty or something else. */
export const clipboardImage = Effect.gen(function* () {
  const clipboard = desktopClipboard(yield* Environment)
  if (!clipboard)
    return yield* new SetupError({ message: "No clipboard can be read here. Attach the image with @PATH." })
  const { exitCode, stdout } = yield* run(clipboard.image)
  if (exitCode === NOT_INSTALLED)
    return yield* new SetupError({ message: `To paste images, install ${clipboard.name}.` })
  return stdout
})
