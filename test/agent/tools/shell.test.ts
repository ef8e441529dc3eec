import { existsSync, statSync } from "node:fs"
import { describe, expect, it } from "@effect/vitest"
import * as Effect from "effect/Effect"
import * as fc from "effect/FastCheck"
import * as Fiber from "effect/Fiber"
import { Approver } from "../../../src/agent/tools/Approver.ts"
import { allowedByRules, prefixOf } from "../../../src/host/commandRules.ts"
import { Shell } from "../../../src/host/shell/Shell.ts"
import { User } from "../../../src/host/User.ts"
import { call } from "../../../src/sdk/testing/scripted.ts"
import { runTask } from "../../../src/task/runTask.ts"
import { isRunning, uniqueSleep } from "../../support/cli.ts"
import { runScripted, testLayer, useTool, withProject } from "../../support/layers.ts"
import { needs } from "../../support/needs.ts"
import { makeProject } from "../../support/project.ts"

const sh = (command, rest = {}) => Effect.map(useTool("shell", { command, ...rest }), ({ text }) => text)
const gone = (text) => Effect.promise(() => expect.poll(() => isRunning(text), { timeout: 10_000 }).toBe(false))

describe.each([
  ["in the sandbox", {}],
  ["with the sandbox off", { settings: { sandbox: { enabled: false } }, approver: Approver.always(true) }],
])("shell, %s", (where, options) => {
  if (where === "in the sandbox") needs("sandbox")
  const test = (name, body) => it.live(name, () => withProject({ "a.txt": "one\n" }, body, options))

  test("gives the output in order, and the exit code", function* (project) {
    expect(yield* sh("echo one; echo two >&2; printf three; exit 3")).toBe("one\ntwo\nthree\n[exit code 3]")
    expect(yield* sh("true")).toBe("(no output)\n[exit code 0]")
    yield* sh("cd /; export LEFT=over")
    expect(yield* sh('echo "$PWD$LEFT"')).toBe(`${project.root}\n[exit code 0]`)
    expect(yield* sh("echo 'unclosed")).toContain("[exit code 2]")
    expect(yield* sh("kill -9 $$")).toContain("[exit code 137]")
    expect(yield* sh("cat <<'END'\n$x \\n é\nEND")).toBe("$x \\n é\n[exit code 0]")
  })

  test("has ordinary pipes for its output", function* () {
    expect(yield* sh("echo a > /dev/stderr; echo b | tee /dev/stdout")).toBe("a\nb\nb\n[exit code 0]")
  })

  test("puts the project's environment first on PATH, even one that was just made", function* (project) {
    yield* sh("mkdir -p .venv/bin; touch .venv/pyvenv.cfg; echo 'echo own' > .venv/bin/git; chmod +x .venv/bin/git")
    expect(yield* sh("git")).toBe("own\n[exit code 0]")
    expect(yield* sh("echo $PATH")).toContain(`${project.path(".venv/bin")}:${project.env.PATH}\n`)
  })

  test("adds no variable that could change what the user's tests do", function* (project) {
    const { output } = yield* (yield* Shell).run("env -0", { mode: "tests", timeoutSeconds: 30 })
    const names = output.split("\0").map((line) => line.split("=")[0])
    expect(
      names.filter((name) => !(name in project.env) && !/^(_|npm_config_update_notifier|SHLVL|(OLD)?PWD|)$/.test(name)),
    ).toEqual([])
  })

  test("never loses output, a thousand times over", function* () {
    const outputs = yield* Effect.replicateEffect(sh("echo x"), 1000)
    expect(new Set(outputs)).toEqual(new Set(["x\n[exit code 0]"]))
  })

  test("returns while a background job runs on, and ends it with the task", function* () {
    const sleep = uniqueSleep()
    expect(yield* sh(`${sleep} & echo $! > job`)).toContain("[exit code 0]")
    expect(yield* sh("kill -0 $(cat job) && echo alive")).toContain("alive")
    yield* (yield* Shell).stopAll
    yield* gone(sleep)
  })

  test("kills a whole pipeline that times out, even one that ignores TERM", function* () {
    const sleep = uniqueSleep()
    yield* sh("true")
    const text = yield* sh(`echo so far; trap '' TERM; ${sleep} | cat`, { timeout: 1 })
    expect(text).toMatch(/^so far\n.*timed out after 1 s/s)
    yield* gone(sleep)
    expect(yield* sh("echo next")).toContain("next")
  })

  test("waits for no editor, pager, input or terminal", function* (project) {
    project.write("a.txt", "two\n")
    const git = "git -c user.name=t -c user.email=t@example.invalid"
    expect(yield* sh(`${git} commit -qa --amend && ${git} rebase -qi --root && git -p log --format=%s && cat`)).toBe(
      "start\n[exit code 0]",
    )
    expect(yield* sh("read -p Password: secret </dev/tty")).toContain("use a non-interactive form")
  })

  it.live("bounds a flood in memory and on disk, and cleans up", () =>
    withProject(
      {},
      function* () {
        const text = yield* sh("echo first; yes 0123456789 | head -c 200000000; echo; echo last")
        expect(text).toMatch(/^first\n.*\nlast\n\[exit code 0\]$/s)
        expect(text.length).toBeLessThan(50_000)
        const [, spill] = /in (\S+\.log)/.exec(text)
        expect(statSync(spill).size).toBe(10_000_000)
        expect(yield* sh(`head -1 ${spill}`)).toContain("first")
        return spill
      },
      options,
    ).pipe(Effect.tap((spill) => expect(existsSync(spill)).toBe(false))),
  )

  it.live("keeps provider keys and .env out of the environment, and masks known secrets", () =>
    withProject(
      { ".env": "DB_PASSWORD=hunter2hunter2\n" },
      function* () {
        const text = yield* sh("env; echo hunter2hunter2")
        expect(text).not.toMatch(/OPENAI_API_KEY|DB_PASSWORD|hunter2|deploy-12345/)
        expect(text).toContain("DEPLOY_TOKEN=[masked secret]")
      },
      { ...options, env: { OPENAI_API_KEY: "sk-test-12345", DEPLOY_TOKEN: "deploy-1234567" } },
    ),
  )
})

describe("read-only commands", () => {
  const agent = [call("shell", { command: "git log --format=%s; git diff; echo x > a.txt; git branch b" }), "Done."]
  const check = (project, { requests }) => {
    expect(requests.agent[1].messages.at(-1).text).toMatch(/^start\n.*\+two\n.*Read-only file system/s)
    expect([project.read("a.txt"), project.git("branch")]).toEqual(["two\n", "* main\n"])
  }

  it.live.each([
    ["plan mode", { readOnly: true }, {}],
    ["--tools readonly", {}, { judge: false, tools: { allowed_tools: ["readonly"] } }],
  ])("run in %s, and change nothing", ([, options, settings]) => {
    needs("sandbox")
    const project = makeProject({ "a.txt": "one\n" })
    project.write("a.txt", "two\n")
    const { layer, requests } = testLayer(project, { scripts: { agent }, settings })
    return runTask({ text: "Look.", success: [], failure: [] }, options).pipe(
      Effect.provide(layer),
      Effect.map(() => check(project, { requests })),
    )
  })

  it.live("are refused where there is no sandbox, whatever was approved", () =>
    Effect.gen(function* () {
      const project = makeProject({})
      const { requests } = yield* runScripted(
        project,
        {},
        {
          scripts: { agent: [call("shell", { command: "touch made" }), "Done."] },
          settings: { sandbox: { enabled: false } },
          approver: Approver.always(true),
          run: { readOnly: true },
        },
      )
      expect(requests.agent[1].messages.at(-1).text).toContain("Not run")
      expect(project.has("made")).toBe(false)
    }),
  )
})

it.live("shows a command's output as it comes, masked, and keeps it when interrupted", () =>
  Effect.gen(function* () {
    const agent = [call("shell", { command: `echo so far $DEPLOY_TOKEN; ${uniqueSleep()}` })]
    const { layer, events } = testLayer(makeProject(), { scripts: { agent }, env: { DEPLOY_TOKEN: "deploy-1234567" } })
    const task = yield* Effect.fork(Effect.provide(runTask({ text: "Go.", success: [], failure: [] }), layer))
    const find = (type) => events.find((event) => event.type === type)
    yield* Effect.promise(() => expect.poll(() => find("tool_output"), { timeout: 20_000 }).toBeDefined())
    yield* Fiber.interrupt(task)
    expect(find("tool_output")).toMatchObject({ id: find("tool_call").id, delta: "so far [masked secret]\n" })
    expect(find("tool_result").output).toBe("so far [masked secret]\n\nInterrupted before it finished.")
  }),
)

describe("approval", () => {
  const rules = ["cd", "git status", "npm test", "ls"]

  it.each(["cd x && npm test", "git status -s | ls; ls *.js", "npm test 2>&1 >/dev/null", "ls 'a && b'"])(
    "allows %s",
    (line) => {
      expect(allowedByRules(line, rules)).toBe(true)
    },
  )

  it.each([
    "cd x && python y.py",
    "git statusx",
    "git push",
    "ls $(rm a)",
    "ls `rm a`",
    'ls "$(rm a)"',
    "ls > a",
    "ls <(rm a)",
    "ls\nrm a",
    "ls & rm a",
    "ls 'open; rm a",
    "PATH=. ls",
    "(rm a)",
    "ls # '\nrm a #'",
    "ls |& rm a",
    "ls >/dev/null2",
  ])("asks for %j", (line) => {
    expect(allowedByRules(line, rules)).toBe(false)
  })

  it.live("never allows a line in which bash would run another command", () =>
    withProject({}, function* (project) {
      const pieces = [
        "true",
        "true ",
        " ",
        "touch ran",
        ";",
        "&&",
        "|",
        "&",
        "'",
        '"',
        "\\",
        "\n",
        "#",
        "$(",
        ")",
        "`",
        ">",
        "2>&1",
        "*",
        "=",
      ]
      const lines = fc.sample(fc.array(fc.constantFrom(...pieces), { maxLength: 7, size: "max" }), {
        seed: 1,
        numRuns: 6000,
      })
      const allowed = new Set(
        lines
          .map((parts) => `true ${parts.join("")}`)
          .filter((line) => line.includes("touch") && allowedByRules(line, ["true"])),
      )
      expect(allowed.size).toBeGreaterThan(30)
      for (const line of allowed) yield* sh(line)
      expect(project.git("status", "--porcelain")).toBe("")
    }),
  )

  it.each([
    ["npm install left-pad", "npm install"],
    ["npm run build -- --watch", "npm run build"],
    ["uv pip install six", "uv pip install"],
    ["git fetch origin 2>&1", "git fetch"],
    ...[
      "git push",
      "git -c a=b log",
      "rm build",
      "uv run python a.py",
      "docker run alpine",
      "npm i; ls",
      "npm run",
    ].map((line) => [line, undefined]),
  ])("offers for %j the prefix %j", (line, prefix) => {
    expect(prefixOf(line)).toBe(prefix)
  })

  it.live("takes `always` for the prefix, and gives the model a refusal's words", () =>
    withProject({}, function* () {
      const asked = []
      const answering = (answer, command) =>
        Effect.provideService(sh(command, { unsandboxed: true }), User, {
          approve: ({ prefix }) => Effect.sync(() => asked.push(prefix) && answer),
        })
      yield* answering("always", "git log -1")
      expect(yield* answering("deny", "git log --oneline")).toContain("start")
      expect(yield* answering({ refusal: "no, use pnpm" }, "npm install")).toContain("said: no, use pnpm")
      expect(asked).toEqual(["git log", "npm install"])
    }),
  )

  it.live("is denied with nobody to ask, and remembered after `always`", () =>
    withProject({}, function* (project) {
      const outside = { command: "touch ../outside", unsandboxed: true }
      const person = (answer) => Effect.provideService(User, { approve: () => Effect.succeed(answer) })
      expect(yield* useTool("shell", outside)).toMatchObject({ denied: true })
      expect(yield* useTool("shell", outside).pipe(person("deny"))).toMatchObject({ denied: true })
      expect(project.has("../outside")).toBe(false)

      yield* useTool("shell", outside).pipe(person("always"))
      expect(project.has("../outside")).toBe(true)
      expect(yield* useTool("shell", outside)).toMatchObject({ failed: false })
      expect(yield* useTool("shell", { ...outside, command: "touch ../outside ../other" })).toMatchObject({
        denied: true,
      })
    }),
  )
})
