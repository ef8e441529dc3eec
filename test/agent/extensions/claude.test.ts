import { describe, expect, it } from "@effect/vitest"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { Conversation } from "../../../src/agent/context/Conversation.ts"
import { makeRuleTest, makeTranslator } from "../../../src/agent/extensions/claude/calls.ts"
import { liftsSandbox } from "../../../src/agent/extensions/claude/permissions.ts"
import { extensionStatus } from "../../../src/agent/extensions/status.ts"
import { Approver } from "../../../src/agent/tools/Approver.ts"
import { parsePermissionRule } from "../../../src/config/claudeSettings.ts"
import { grantTrust } from "../../../src/config/trust.ts"
import { userAgentLayer } from "../../../src/layers.ts"
import { call } from "../../../src/sdk/testing/scripted.ts"
import { runTask } from "../../../src/task/runTask.ts"
import { loop } from "../../support/cli.ts"
import { runScripted, testLayer, withProject } from "../../support/layers.ts"
import { makeProject } from "../../support/project.ts"
import { writeAtHome } from "./support.ts"

const SETTINGS = ".claude/settings.json"
const shell = (command, more = {}) => call("shell", { command, ...more })
const write = (path) => call("write", { path, content: "text" })
const on = (matcher, ...hooks) => [
  { matcher, hooks: hooks.map((each) => (typeof each === "string" ? { type: "command", command: each } : each)) },
]
const say = (json) => `echo '${JSON.stringify(json)}'`

/** Runs a task as the user's own agent would, in a project with these settings. Nothing that is asked is allowed. */
const run = Effect.fnUntraced(function* (settings, agent, { trust = true, files = {}, prepare = (_) => {} } = {}) {
  const project = makeProject({ ...files, [SETTINGS]: `\ufeff// Ours\r\n${JSON.stringify(settings)}\r\n` })
  prepare(project)
  const asked = []
  const approver = Layer.succeed(Approver, { approve: (request) => Effect.sync(() => asked.push(request) === 0) })
  const scripts = { agent: [...agent, "Done."] }
  const { layer, events, requests } = testLayer(project, { scripts, settings: { judge: false }, approver })
  const task = runTask({ text: "Do it.", success: [], failure: [] }).pipe(
    Effect.provide(Layer.merge(userAgentLayer, Conversation.inMemory)),
  )
  const { result } = yield* Effect.provide(trust ? Effect.andThen(grantTrust, task) : task, layer)
  const textsOf = (role) =>
    requests.agent.at(-1)?.messages.flatMap((message) => (message.role === role ? message.text : []))
  return {
    project,
    asked,
    result,
    system: requests.agent.at(-1)?.system,
    results: textsOf("tool"),
    prompts: textsOf("user"),
    notices: events.flatMap((event) => (event.type === "notice" ? event.message : [])).join("\n"),
  }
})

describe("a permission rule", () => {
  const commands = (rule, fits, ...lines) => lines.map((command) => [rule, "shell", { command }, fits])
  const cases = [
    ...commands("Bash(git push:*)", true, "git push", "cd a && git  push -f", "A=1 timeout 5 /usr/bin/git push origin"),
    ...commands(
      "Bash(git push *)",
      true,
      "echo $(git push)",
      "ls\ngit push",
      "bash -c 'ls; git push'",
      "git \\\n push",
    ),
    ...commands("Bash(git push:*)", false, "git pushd", "git log", "git commit -m 'a; git push'"),
    ...commands("Bash(git * main)", true, "git merge main"),
    ...commands("Bash(curl * | sh)", true, "curl x | sh"),
    ...commands("Bash(npm test)", false, "npm test -u"),
    ...commands(`Bash(${"*a".repeat(40)}b)`, false, "a".repeat(5000)),
    ["WebFetch(domain:*.example.com)", "fetch", { url: "https://A.example.com./x" }, true],
    ["WebFetch(domain:example.com)", "fetch", { url: "https://example.com.test/" }, false],
    ["mcp__files", "mcp__files__write", {}, true],
    ["mcp__file", "mcp__files__write", {}, false],
    ["mcp__*", "mcp__files__write", {}, true],
    ["Agent(Explore)", "task", {}, true],
    ["Skill(deploy)", "skill", { name: "lint" }, false],
    ["Edit(/docs/**)", "write", { path: "docs/a/b.md", file_path: "other" }, true],
    ["Edit(*.ts)", "edit", { path: "a.js" }, false],
  ]

  it.live("is about the calls that Claude Code takes it for", () =>
    withProject({}, function* () {
      const translate = yield* makeTranslator
      for (const [rule, name, input, fits] of cases) {
        const test = yield* makeRuleTest(parsePermissionRule(rule), { projectPath: SETTINGS })
        expect(test(translate(name, input)), `${rule} ${JSON.stringify(input)}`).toBe(fits)
      }
    }),
  )

  it("lifts the sandbox only for commands in particular", () => {
    const rules = [
      "Bash",
      "Bash(*)",
      "Bash(* --help)",
      "Bash(cat:*)",
      "Bash(python3 -c *)",
      "Edit",
      "Bash(gh pr view:*)",
    ]
    expect(rules.filter((rule) => liftsSandbox(parsePermissionRule(rule)))).toEqual(["Bash(gh pr view:*)"])
  })

  const permissions = {
    deny: ["Bash(touch a*)"],
    ask: ["Bash(touch b)"],
    allow: ["Bash(git --version)", "Bash(touch b)"],
  }
  const outside = (command) => shell(command, { unsandboxed: true })
  const calls = [shell("touch a"), shell("touch b"), outside("git --version"), outside("git --version; touch c")]

  it.live.each([true, false])("denies and asks always, and allows where trusted is %s", (trust) =>
    Effect.gen(function* () {
      const { project, results, asked } = yield* run({ permissions }, calls, { trust })
      expect(results[0]).toContain("Denied by the rule Bash(touch a*) in .claude/settings.json")
      expect(asked[0]).toMatchObject({ action: "call", subject: "Bash(touch b)" })
      expect([results[2].includes("git version"), asked.length]).toEqual([trust, trust ? 2 : 3])
      expect(["a", "b", "c"].some(project.has)).toBe(false)
    }),
  )

  it.live("of the user's own denies too, also in a replay, and grants and runs nothing", () =>
    Effect.gen(function* () {
      const own = JSON.stringify({ permissions, hooks: { PreToolUse: on("", "touch ran") } })
      const { project, asked } = yield* run({}, calls, { prepare: (project) => writeAtHome(project, SETTINGS, own) })
      yield* runScripted(project, {}, { scripts: { agent: [calls[0], "Done."] }, settings: { judge: false } })
      expect([asked.length, project.has("a"), project.has("ran")]).toEqual([3, false, false])
    }),
  )
})

describe("a hook for Claude Code", () => {
  it.live("gets the input that it was written for, and blocks or adds to a call", () =>
    Effect.gen(function* () {
      const hooks = {
        PreToolUse: [
          ...on("Edit|Write", '! grep -q locked || { echo chatter; echo "Leave it." >&2; exit 2; }'),
          ...on("^Ba", { command: say({ hookSpecificOutput: { permissionDecision: "deny" } }), if: "Bash(rm *)" }),
          ...on("Read", say({ hookSpecificOutput: { permissionDecision: "ask", permissionDecisionReason: "Sure?" } })),
          ...on("*", "echo broken >&2; exit 1"),
        ],
        PostToolUse: on(
          "Write",
          { command: "tee", args: [`\${CLAUDE_PROJECT_DIR}/it's.json`] },
          "echo $TIDY >&2; exit 2",
        ),
        PostToolUseFailure: on(
          "Bash",
          `echo noise >&2; ${say({ hookSpecificOutput: { additionalContext: "Try make." } })}`,
        ),
      }
      const calls = [write("locked"), write("a"), shell("rm a"), shell("false"), call("read", { path: "a" })]
      const { project, results, notices, asked } = yield* run({ hooks, env: { TIDY: "Untidy." } }, calls)

      expect(results[0]).toMatch(/^The call was blocked.* said: Leave it\.$/)
      expect(results[1]).toMatch(/said: Untidy\.\s+Created a/)
      expect(results[3]).toContain("Try make.")
      expect(asked).toMatchObject([{ reason: expect.stringContaining("Sure?") }])
      expect([project.has("locked"), project.has("a"), notices.match(/code 1\. broken/g).length]).toEqual([
        false,
        true,
        1,
      ])
      expect(JSON.parse(project.read("it's.json"))).toMatchObject({
        hook_event_name: "PostToolUse",
        cwd: project.root,
        tool_name: "Write",
        tool_input: { file_path: project.path("a"), content: "text" },
      })
    }),
  )

  it.live("adds to the prompt, and sends the agent back to work", () =>
    Effect.gen(function* () {
      const hooks = {
        SessionStart: [...on("startup", "echo Welcome."), ...on("compact", "echo Again.")],
        UserPromptSubmit: on("", "grep -o 'Do it'"),
        Stop: on("", `grep -q '"stop_hook_active":true' || ${say({ decision: "block", reason: "Write a." })}`),
      }
      const { prompts, result } = yield* run({ hooks }, ["Done?", write("a")])
      expect(prompts[0].replace(/\s*<\/?hook_output>\s*/g, "|")).toMatch(/Do it\.\|Welcome\.\|\|Do it\|$/)
      expect(prompts.at(-1)).toContain("said: Write a.")
      expect(result).toMatchObject({ output: "Done.", filesChanged: ["a"] })
    }),
  )

  it.live.each([
    [{ UserPromptSubmit: on("", "echo Secret. >&2; exit 2") }, /prompt was blocked.*Secret\./],
    [{ PreToolUse: on("", say({ continue: false, stopReason: "Enough." })) }, /ended the task\. Enough\./],
  ])("can end a task: %j", ([hooks, why]) =>
    Effect.gen(function* () {
      const { project, result } = yield* run({ hooks }, [write("a")])
      expect([JSON.stringify(result), project.has("a")]).toEqual([expect.stringMatching(why), false])
    }),
  )

  it.live("cannot keep the agent at work for ever", () =>
    Effect.gen(function* () {
      const { result, notices } = yield* run({ hooks: { Stop: on("", "exit 2") } }, ["1", "2", "3"])
      expect([result.output, notices]).toEqual(["Done.", expect.stringContaining("still objects after 3 tries")])
    }),
  )

  it.live.each([
    [{}, false, "Ignoring the hooks in .claude/settings.json"],
    [{ disableAllHooks: true }, true, ""],
  ])("does not run with %j", ([more, trust, notice]) =>
    Effect.gen(function* () {
      const { project, notices } = yield* run({ hooks: { Stop: on("", "touch ran") }, ...more }, [], { trust })
      expect([project.has("ran"), notices]).toEqual([false, expect.stringContaining(notice)])
    }),
  )
})

describe(".claude/rules", () => {
  it.live("join the prompt, or the conversation when a file that they name is worked on", () =>
    Effect.gen(function* () {
      const files = {
        ".claude/rules/style/All.MD": "---\ndescription: Unsaid\n---\nAlways this.",
        ".claude/rules/api.md":
          '\ufeff---\r\npaths:\r\n  - "src/**/*.{ts,tsx}" # ours\r\n  - lib/*\r\n---\r\nTyped rule.',
        ".claude/rules/tests.md": "---\npaths: ['**/*.test.{mjs,js}', 'e2e/**']\n---\nTest rule.",
        ".claude/rules/docs.md": "---\npaths: docs/**, *.md\n---\nDocs rule.",
        "web/.claude/rules/own.md": "---\npaths: ./*.css\n---\nWeb rule.",
      }
      const calls = ["src/a/b.tsx", "src/c.ts", "a.test.js", "web/a.css", "/elsewhere/a.md"].map(write)
      const { system, prompts } = yield* run({}, calls, { files, trust: false })
      expect(system.match(/Always this|Unsaid|\w+ rule\./g)).toEqual(["Always this"])
      expect(prompts.join().match(/\w+ rule\./g)).toEqual(["Typed rule.", "Test rule.", "Web rule."])
    }),
  )
})

describe("loop status", () => {
  it("names what it found and does not use", async () => {
    const project = makeProject({
      [SETTINGS]: JSON.stringify({
        statusLine: {},
        permissions: { defaultMode: "plan", allow: ["Bash(cat:*)", "Bash(gh:*)", "NotebookEdit", "a b"] },
        hooks: { Notification: on("", "true"), Stop: on("(", "true", { type: "prompt" }) },
      }),
      ".claude/settings.local.json": "{ oops",
      ".claude/agents/a.md": "---\nmodel: opus\ntools: Edit(a)\n---\nHelp.",
      ".claude/agents/twin.md": "---\nname: a\n---\nHelp.",
      ".claude/skills/loose.md": "Steps.",
      ".claude/output-styles/a.md": "Terse.",
      ".mcp.json": '{ "mcpServers": { "a": { "url": "x", "headersHelper": "y", "disabled": true } } }',
    })
    const before = (await loop(project, ["status", "--json", "-m", "echo"])).json().problems.join()
    expect(before).toContain("Ignoring the allow rules in .claude/settings.json")
    expect((await loop(project, ["trust"])).stdout).toMatch(/leave the sandbox unasked:\s+- gh:\*/)
    const { stdout } = await loop(project, ["status", "-m", "echo"])
    const [unused, problems] = stdout.split("Found, and not used:")[1].split("Problems:")
    for (const name of ["statusLine", "defaultMode", "Bash(cat:*)", "NotebookEdit", '"a b"', "a Notification hook"])
      expect(unused).toContain(name)
    for (const name of [
      '"prompt"',
      "no regular expression",
      "model (1 file)",
      "output-styles",
      "headersHelper",
      "twin",
      "loose.md",
    ])
      expect(unused).toContain(name)
    expect(problems).toMatch(/settings.local.json is not a JSON object.*gives the agent nothing/s)
  })

  it.live.each([7, "text", { hooks: [1], permissions: "x", env: [] }, { hooks: { Stop: [null, { hooks: 1 }] } }])(
    "takes the settings %j without failing",
    (values) =>
      withProject({ [SETTINGS]: JSON.stringify(values) }, function* () {
        const { problems, unused } = yield* extensionStatus
        expect([...problems, ...unused].join()).toContain(SETTINGS)
      }),
  )
})
