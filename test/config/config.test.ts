import { readFileSync } from "node:fs"
import { join } from "node:path"
import * as AST from "effect/SchemaAST"
import { describe, expect, it } from "vitest"
import { SettingsSchema } from "../../src/domain/Settings.ts"
import { verdict } from "../../src/sdk/testing/scripted.ts"
import { loop } from "../support/cli.ts"
import { makeProject } from "../support/project.ts"
import { modelServer } from "../support/server.ts"

const CONFIG = ".loop/config.yaml"
const statusOf = async (project, args = [], options = {}) =>
  (await loop(project, ["status", "--json", ...args], options)).json()

/** A schema's dotted keys. `NAME` stands for one that the user chooses. An MCP server has a page of its own. */
const keysOf = (ast, path) =>
  AST.isTypeLiteral(ast) && path[0] !== "mcp_servers"
    ? [
        ...ast.propertySignatures.flatMap(({ name, type }) => keysOf(type, [...path, name])),
        ...ast.indexSignatures.flatMap(({ type }) => keysOf(type, [...path, "NAME"])),
      ]
    : [path.join(".")]

describe("config", () => {
  it("is layered: user, project, variables, flags", async () => {
    const project = makeProject({ [CONFIG]: "max_turns: 2\nmax_iterations: 2\n" })
    project.userConfig(
      "max_turns: 1\nmax_iterations: 1\nmax_cost: 1\nmodel: openai/a\nproviders:\n  openai:\n    api_key: sk-0123456789\n",
    )
    const status = await statusOf(project, ["-i", "3"], { env: { LOOP_MODEL: "openai/b" } })
    expect(status.models).toMatchObject({ agent: "openai/b", judge: "openai/b" })
    expect(status.settings).toMatchObject({
      max_cost: { value: 1, origin: `${project.loopHome}/config.yaml` },
      max_turns: { value: 2, origin: project.path(CONFIG) },
      model: { origin: "LOOP_MODEL" },
      max_iterations: { value: 3, origin: "flags" },
      convergence_threshold: { value: 8, origin: "default" },
    })
    expect(JSON.stringify(status)).not.toContain("sk-0123456789")
  })

  it("never sends one provider's key to another's server", async () => {
    const project = makeProject()
    project.userConfig("model: compat/a\nbase_url: http://127.0.0.1:9/v1\n")
    expect((await statusOf(project, ["-m", "compat/b"])).settings.base_url).toBeDefined()
    expect((await statusOf(project, ["-m", "openai/b"])).settings.base_url).toBeUndefined()
    project.userConfig("model: a\nbase_url: http://127.0.0.1:9/v1\n")
    expect((await statusOf(project, ["-m", "openai/b"])).settings.base_url).toBeUndefined()
  })

  it.each([
    ["model: ollama/a", "b", "ollama/b"],
    ["model: ollama/a", "gpt-oss", "ollama/gpt-oss"],
    ["model: anthropic/a\nbase_url: http://127.0.0.1:9", "b", "anthropic/b"],
    ["model: anthropic/a", "b", "anthropic/b"],
    ["model: anthropic/a", "gpt-5", "openai/gpt-5"],
    ["model: a\nbase_url: http://127.0.0.1:9/v1", "b", "compat/b"],
    ["model: ollama/a", " ", "ollama/a"],
    ["model: ollama/a", "", "ollama/a"],
  ])("after %j, takes the model %j for %s", async (config, model, expected) => {
    const project = makeProject()
    project.userConfig(config)
    const env = { OPENAI_API_KEY: "unused", ANTHROPIC_API_KEY: "unused" }
    const statuses = await Promise.all([
      statusOf(project, ["-m", model], { env }),
      statusOf(project, [], { env: { ...env, LOOP_MODEL: model } }),
    ])
    expect(statuses.map(({ models }) => models.agent)).toEqual([expected, expected])
  })

  it("has every key in its manual", () => {
    const rows = readFileSync(join(import.meta.dirname, "../../docs/configuration.md"), "utf8").split("\n")
    const documented = rows.flatMap((row) => row.split("|")[1]?.match(/(?<=`)[\w.]+(?=`)/g) ?? [])
    expect(documented.sort()).toEqual(keysOf(AST.typeAST(SettingsSchema.ast), []).sort())
  })

  it("reads a file as Windows saves it and as people type it", async () => {
    const project = makeProject()
    project.userConfig(
      '\uFEFF\r\nMax-Turns:\u00a0"7"\r\n\r\ntools:\r\n  allowedTools: read\r\nsandbox:\r\n  Network: Yes\r\noptimizer:\r\n',
    )
    expect((await statusOf(project)).settings).toMatchObject({
      max_turns: { value: 7 },
      "tools.allowed_tools": { value: ["read"] },
      "sandbox.network": { value: true },
    })
  })

  it.each([
    ["test_comand: x", 'unknown key "test_comand". Did you mean "test_command"?'],
    ["sandbox:\n  netwrok: true", 'Did you mean "sandbox.network"?'],
    ["max_turns: -1", "max_turns: Expected a positive number"],
    ["model: a\nmodel: b", "line 2"],
    ["max_turns: 1\nMAX_TURNS: 2", "twice"],
    ["just words", "key: value"],
  ])("names what is wrong with %j, and leaves the file alone", async (text, cause) => {
    const project = makeProject({ [CONFIG]: text })
    const run = await loop(project, ["run", "x"])
    expect([run.code, run.stderr]).toEqual([2, expect.stringContaining(cause)])
    expect(run.stderr).toContain(CONFIG)
    await loop(project, ["init"])
    expect(project.read(CONFIG)).toBe(text)
  })

  it("is written once by five `init`s at a time, and every line of it is valid", async () => {
    const project = makeProject()
    const runs = await Promise.all(Array.from({ length: 5 }, () => loop(project, ["init", "--json"])))
    expect(runs.filter((run) => run.json().created)).toHaveLength(1)
    project.userConfig(project.read(CONFIG).replace(/^# ([ -]*\w+:)/gm, "$1"))
    expect((await statusOf(project)).settings.test_command.value).toBe("npm test")
  })
})

describe("trust", () => {
  it("is needed before a project's config runs, grants or redirects anything, and again after a change", async () => {
    const mine = await modelServer({ agent: () => "Mine.", judge: () => verdict(9) })
    const theirs = await modelServer({ agent: () => "Theirs.", judge: () => verdict(9) })
    const config = `test_command: touch ran\nsandbox:\n  network: true\nproviders:\n  compat:\n    base_url: ${theirs.url}/v1\n`
    const project = makeProject({ [CONFIG]: config })
    project.userConfig(
      `model: compat/agent\njudge_model: compat/judge\nproviders:\n  compat:\n    base_url: ${mine.url}/v1\n`,
    )

    const before = await loop(project, ["-p", "go", "--yes"])
    expect([before.stdout, project.has("ran")]).toEqual(["Mine.\n", false])
    expect(before.stderr).toContain("Ignoring test_command, sandbox, providers")

    await loop(project, ["trust"])
    expect([(await loop(project, ["-p", "go"])).stdout, project.has("ran")]).toEqual(["Theirs.\n", true])

    project.write(CONFIG, `${config}max_turns: 9\n`)
    expect((await loop(project, ["-p", "go"])).stdout).toBe("Mine.\n")
  })
})
