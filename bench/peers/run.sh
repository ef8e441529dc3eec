#!/usr/bin/env bash
# `npm run bench`. It needs root, iproute2, bubblewrap and micromamba, and installs the peers into PEERS_DIR.
# With --install it stops there.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
folder=${PEERS_DIR:-${TMPDIR:-/tmp}/loop-peers}
mkdir -p "$folder/bin" && cd "$folder"

# With an empty environment, loopback alone and its own process ids, nothing leaves a run or outlives it.
confined() {
  env -i PATH="$folder/bin:/usr/bin:/bin:/usr/sbin" unshare --net --pid --fork --mount-proc --kill-child \
    bash -c 'ip link set lo up && "$@"; exit $?' confined "$@"
}
add() { [ -d "$1" ] || npm install --silent --prefix "$1" --ignore-scripts "$2@latest"; }

add codex @openai/codex
add pi @earendil-works/pi-coding-agent
add claude @anthropic-ai/claude-code
add tokenizer gpt-tokenizer
[ -d node22 ] || micromamba create -q -y -p "$folder/node22" -c conda-forge nodejs=22 ripgrep fd-find >&2
ln -sf "$(command -v node)" "$folder"/node22/bin/{rg,fd} bin/
(cd claude/node_modules/@anthropic-ai/claude-code && confined sh -c "$(node -p 'require("./package.json").scripts.postinstall')" >&2)

[ "${1:-}" = --install ] && exit
confined node "$here/main.mjs" "$folder"
for peer in codex pi claude; do npm ls --prefix "$peer" --depth=0 --parseable --long | tail -1 | cut -d: -f2; done
