// Builds dist/: the launcher, the bundle that it runs, the library, one file for each heavy library, and compiled code.
import { createHash } from "node:crypto"
import { chmodSync, readFileSync, rmSync, writeFileSync } from "node:fs"
import { basename, join, resolve } from "node:path"
import { build } from "esbuild"
import { precompile } from "./precompile.mjs"
import { slimPrices } from "./slim-prices.mjs"

process.chdir(join(import.meta.dirname, ".."))
rmSync("dist", { recursive: true, force: true })

const common = {
  absWorkingDir: process.cwd(),
  bundle: true,
  platform: "node",
  format: "cjs",
  target: "node20.19",
  mainFields: ["module", "main"],
  minify: true,
  legalComments: "none",
  logLevel: "warning",
  define: { "import.meta.url": "importMetaUrl" },
}
const metaUrl = 'const importMetaUrl = require("node:url").pathToFileURL(__filename).href;'

// A module named *.vendor.ts only re-exports a library. It gets a file of its own, which is not even read until needed.
const vendors = new Set()
const vendorFile = (path) => `vendor/${basename(path, ".vendor.ts")}.cjs`
const splitVendors = {
  name: "split-vendors",
  setup: (builder) =>
    builder.onResolve({ filter: /\.vendor\.ts$/ }, ({ path, resolveDir }) => {
      vendors.add(resolve(resolveDir, path))
      return { path: `./${vendorFile(path)}`, external: true }
    }),
}

// loop offers none of the tools that OpenAI hosts. Building their schemas would take 6 ms of each start.
const noHostedTools = {
  name: "no-hosted-tools",
  setup: (builder) =>
    builder.onLoad({ filter: /ai-openai[\\/]dist[\\/]esm[\\/]OpenAiTool\.js$/ }, () => ({
      contents: "export const getProviderDefinedToolName = () => undefined",
    })),
}

await build({
  ...common,
  entryPoints: ["src/app/cli/main.ts"],
  outfile: "dist/cli.cjs",
  plugins: [splitVendors, noHostedTools],
  // Code from V8's cache cannot use import().
  supported: { "dynamic-import": false },
  // Were the launcher to wrap it, it would hold two copies of the source.
  banner: { js: `(function (require, module, exports, __filename) { "use strict"; ${metaUrl}` },
  footer: { js: "})" },
})

const library = {
  ...common,
  format: "esm",
  outdir: "dist",
  define: {},
  plugins: [splitVendors],
  banner: {
    js: 'import { createRequire as __createRequire } from "node:module"; const require = __createRequire(import.meta.url);',
  },
}
// The Promise API carries its own Effect, so it installs small. The services have to run on the caller's copy.
await build({ ...library, entryPoints: { index: "src/sdk/index.ts" } })
await build({
  ...library,
  entryPoints: { effect: "src/sdk/effect.ts", testing: "src/sdk/testing/index.ts" },
  splitting: true,
  chunkNames: "effect-[hash]",
  external: ["effect"],
})

await Promise.all(
  [...vendors].map((path) =>
    build({
      ...common,
      entryPoints: [path],
      outfile: `dist/${vendorFile(path)}`,
      banner: { js: metaUrl },
      plugins: [slimPrices],
    }),
  ),
)

// The launcher runs these from compiled code, as it does the bundle. None of them may use import().
const startUpVendors = ["prices", "tui", "yaml"].map((name) => `./vendor/${name}.cjs`)

// The launcher reads one byte a character, which is faster. esbuild escapes strings, but not regular expressions.
const escapeUnit = (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`
const hash = createHash("sha256")
for (const file of ["cli.cjs", ...startUpVendors]) {
  const source = readFileSync(`dist/${file}`, "utf8").replace(/[\u0080-\uffff]/g, escapeUnit)
  writeFileSync(`dist/${file}`, source)
  hash.update(source)
}

await build({
  ...common,
  entryPoints: ["src/app/cli/launcher.ts"],
  outfile: "dist/loop.cjs",
  define: {
    BUILD_ID: JSON.stringify(hash.digest("hex").slice(0, 12)),
    START_UP_VENDORS: JSON.stringify(startUpVendors),
  },
  banner: { js: "#!/usr/bin/env node" },
})
chmodSync("dist/loop.cjs", 0o755)

await precompile(resolve("dist"))
