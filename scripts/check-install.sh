#!/usr/bin/env bash
# Installs the committed package into fresh projects, from a tarball and from a git URL, and uses it there.
# It needs the npm registry, so it is not part of `npm test`.
set -euo pipefail
repository=$(cd "$(dirname "$0")/.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

install_into() {
  mkdir "$work/$1" && cd "$work/$1"
  echo '{ "type": "module" }' > package.json
  npm install --silent "$2"
  echo "$1: $(du -sm node_modules | cut -f1) MiB installed"
  test -s node_modules/loop-agent/dist/compiled/cli
  (cd "$repository" && LOOP_TEST_BIN="$work/$1/node_modules/.bin/loop" npx vitest run test/app/cli/refine.test.ts)
}

# Strict, and with the package's own declarations checked too.
compile_and_run() {
  cp "$repository/test/sdk/consumer/$1.ts" .
  npx tsc --strict --module nodenext --target es2023 --types node "$1.ts"
  env -i PATH="$PATH" HOME="$work/home" LOOP_HOME="$work/state" node "$1.js"
}

install_into git "git+file://$repository"
install_into tarball "$work/$(cd "$work" && npm pack --silent "git+file://$repository")"

mkdir "$work/home" workspace
npm install --silent typescript@5.9 @types/node@20
compile_and_run promises
npm install --silent effect@3.22 @effect/platform@0.97 @effect/ai@0.37
compile_and_run services
