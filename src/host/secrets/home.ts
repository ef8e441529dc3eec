import { readlinkSync } from "node:fs"
import { delimiter, join, relative, resolve, sep } from "node:path"
import * as Either from "effect/Either"
import type { Variables } from "../../domain/Environment.ts"
import { isInside, namesIn } from "../paths.ts"

// No list of the places where tools keep keys is ever complete. So the home folder's dotfiles are private,
// except for toolchains and caches.

const words = (text: string) => text.trim().split(/\s+/)

/** Private even where a variable points into them, or they lie within a toolchain's folder. */
export const keyStoresAtHome = words(`
  .ssh .gnupg .aws .azure .kube .docker .netrc .pypirc .git-credentials .password-store .pgpass .vault-token
  .bash_history .zsh_history .config/git/credentials .config/gh .config/gcloud .cargo/credentials
  .cargo/credentials.toml .gem/credentials .local/share/gem/credentials .terraform.d/credentials.tfrc.json
  .cache/huggingface/token .cache/huggingface/stored_tokens .claude/.credentials.json .codex/auth.json
  .m2/settings-security.xml .composer/auth.json .config/composer/auth.json .config/pypoetry/auth.toml
  .local/share/uv/credentials .ivy2/.credentials .sbt/.credentials .hex/hex.config .pub-cache/credentials.json
  .pulumi/credentials.json .fly/config.yml .android/adbkey .local/share/keyrings Library/Keychains Library/Cookies
`)

/** Settings that a build needs and that may hold a login. A command sees them without the logins. */
export const toolConfigs = words(`
  .npmrc .yarnrc .yarnrc.yml .bunfig.toml .config/pnpm/rc .gitconfig .config/git/config .m2/settings.xml
  .gradle/gradle.properties .cargo/config.toml .bundle/config .gemrc .condarc .pip/pip.conf .config/pip/pip.conf
  .config/uv/uv.toml .config/go/env .nuget/NuGet/NuGet.Config .bazelrc
`)

/** Folders that many programs share. Each entry in them is judged by itself. */
const shared = new Set([...words(".config .local .local/share .local/state .claude"), "Library/Application Support"])

/** By name, without a leading dot, be it in the home folder or in a shared one. */
const toolchains = new Set(
  words(`
    bin lib lib64 include opt cache ccache sccache fonts fontconfig terminfo agents skills commands rules claude.md
    git gitconfig gitignore gitattributes editorconfig tool-versions asdf mise rtx proto pkgx nix nix-profile
    nix-defexpr linuxbrew npm npm-global npm-packages nvm nvmrc node-version fnm volta n nodenv node-gyp yarn pnpm
    pnpm-store bun deno corepack electron-gyp pyenv python-version venv venvs virtualenv virtualenvs pip pipx uv
    pypoetry poetry pdm hatch rye pixi conda mamba micromamba miniconda miniconda3 anaconda3 ruff tox cargo rustup
    go gvm goenv m2 gradle sdkman jdks jenv ivy2 sbt coursier konan android kotlin lein clojure gitlibs rbenv rvm
    rubies gem bundle ruby-version composer phpenv dotnet nuget ghcup cabal stack opam mix hex elan julia juliaup
    pub-cache dart flutter fvm swiftpm swiftly zig zvm nimble choosenim luarocks cpan cpanm plenv r conan conan2
    vcpkg cmake platformio espressif emsdk foundry svm wasmtime
  `),
)

const isToolchain = (name: string) => toolchains.has(name.toLowerCase().replace(/^\.|(?<=git[a-z]+)[._-].*$/g, ""))

const toolPathsByEnv = new WeakMap<Variables, Array<string>>()

/** Where the user's own tools are: on `PATH`, behind a link there, or in a variable such as `JAVA_HOME`. */
const toolPaths = (home: string, env: Variables): Array<string> => {
  const known = toolPathsByEnv.get(env)
  if (known) return known
  const named = Object.entries(env)
    .filter(([name]) => /^(\w*PATH|\w+_(HOME|ROOT|PREFIX|SDK)|GOROOT|VIRTUAL_ENV|\w*(CERTS?|CA_BUNDLE)\w*)$/.test(name))
    .filter(([name]) => !/^(XDG|LOOP|CODEX)_|CONFIG|KEY|CRED|TOKEN|SECRET/.test(name))
    .flatMap(([, value = ""]) => value.split(delimiter))
  const linked = (env.PATH ?? "")
    .split(delimiter)
    .filter((folder) => folder.startsWith(home))
    .flatMap((folder) =>
      namesIn(folder).flatMap((name) =>
        Either.getOrElse(
          Either.try(() => [resolve(folder, readlinkSync(join(folder, name)))]),
          () => [],
        ),
      ),
    )
  const paths = [...named, ...linked].filter((path) => path.startsWith(sep))
  toolPathsByEnv.set(env, paths)
  return paths
}

export const isToolConfig = (path: string, home: string): boolean => toolConfigs.includes(relative(home, path))

/** The private dotfile or folder that a path is, or lies in. */
export const privateDotfileOf = (path: string, home: string, env: Variables): string | undefined => {
  if (!path.startsWith(`${home}/.`) && !path.startsWith(`${home}/Library/Application Support/`)) return undefined
  const steps = relative(home, path).split(sep)
  const depth = steps.findIndex((step, index) => step !== "Library" && !shared.has(steps.slice(0, index + 1).join("/")))
  const name = steps[depth]
  if (name === undefined || isToolchain(name)) return undefined
  const entry = join(home, ...steps.slice(0, depth + 1))
  const isInUse = isToolConfig(entry, home) || toolPaths(home, env).some((tool) => isInside(entry, tool))
  return isInUse ? undefined : entry
}

/** Every private dotfile and folder that there is. */
export const privateDotfiles = (home: string, env: Variables): Array<string> =>
  ["", ...shared]
    .flatMap((folder) => namesIn(join(home, folder)).map((name) => join(home, folder, name)))
    .filter((path) => privateDotfileOf(path, home, env) === path)
