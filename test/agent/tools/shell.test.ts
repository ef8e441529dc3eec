import { existsSync, statSync } from "node:fs"
import { describe, expect, it } from "@effect/vitest"
import * as Effect from "effect/Effect"
import * as fc from "effect/FastCheck"
import { Approver } from "../../../src/agent/tools/Approver.ts"
import { allowedByRules } from "../../../src/host/commandRules.ts"
import { Shell } from "../../../src/host/shell/Shell.ts"
import { User } from "../../../src/host/User.ts"
import { isRunning, uniqueSleep } from "../../support/cli.ts"
import { useTool, withProject } from "../../support/layers.ts"

const sh = (command, rest = {}) => Effect.map(useTool("shell", { command, ...rest }), ({ text }) => text)
const gone = (text) => Effect.promise(() => expect.poll(() => isRunning(text), { timeout: 10_000 }).toBe(false))

describe.each([
  ["in the sandbox", {}],
  ["with the sandbox off", { settings: { sandbox: { enabled: false } }, approver: Approver.always(true) }],
])("shell, %s", (_, options) => {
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
