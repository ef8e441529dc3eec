import { existsSync, readdirSync, readFileSync } from "node:fs"
import { join } from "node:path"
import { describe, expect, it } from "@effect/vitest"
import * as Effect from "effect/Effect"
import { clearConversation, loadSession, saveSession } from "../../../src/agent/commands.ts"
import { Conversation } from "../../../src/agent/context/Conversation.ts"
import { Workspace } from "../../../src/host/Workspace.ts"
import { call } from "../../../src/sdk/testing/scripted.ts"
import { listSessions } from "../../../src/storage/sessions.ts"
import { loop, startLoop } from "../../support/cli.ts"
import { testLayer } from "../../support/layers.ts"
import { makeProject } from "../../support/project.ts"
import { modelServer, sendEvents } from "../../support/server.ts"
import { history, say } from "../support.ts"

const said = (body) => body.messages.slice(1).map(({ content }) => content)
const run = (project, server, ...args) => startLoop(project, ["run", "--no-judge", "--json", ...server.flags, ...args])

describe("loop run", () => {
  it("carries on the last conversation or a given one, and says when there is none", async () => {
    const project = makeProject()
    const server = await modelServer({ agent: () => "Done." })
    const none = await run(project, server, "zero", "--continue").done
    expect(none).toMatchObject({ code: 2, stderr: expect.stringContaining("no saved conversation") })

    const { session } = (await run(project, server, "one").done).json()
    await run(project, server, "two").done
    expect((await run(project, server, "three", "--resume", session).done).json().session).toBe(session)
    await run(project, server, "--continue", "four").done
    expect(said(server.requests.agent.at(-1))).toEqual(["one", "Done.", "three", "Done.", "four"])

    const unknown = await loop(project, ["run", "five", "--resume", "../..", ...server.flags])
    expect(unknown).toMatchObject({ code: 2, stderr: expect.stringContaining(`${session}  one`) })
  })

  it("forks a conversation that another process has open, and neither loses a line", async () => {
    const project = makeProject()
    let answer = null
    const held = new Promise((resolve) => {
      answer = resolve
    })
    const server = await modelServer({ agent: (body) => (said(body).at(-1) === "slow" ? held : "Quick.") })
    const slow = run(project, server, "slow")
    await expect.poll(() => server.requests.agent.length, { timeout: 20_000 }).toBe(1)
    const fork = await run(project, server, "meanwhile", "--continue").done
    answer("At last.")
    expect(fork.stdout).toContain("open in another process")

    await run(project, server, "next", "--resume", (await slow.done).json().session).done
    await run(project, server, "next", "--resume", fork.json().session).done
    expect(server.requests.agent.slice(2).map(said)).toEqual([
      ["slow", "At last.", "next"],
      ["slow", "meanwhile", "Quick.", "next"],
    ])
  })

  it("takes 500 turns on a 16k window, with a kill -9 on the way, and never overflows or parts a call from its result", async () => {
    const lines = Array.from({ length: 2000 }, (_, index) => `line ${index} ${"text ".repeat(index % 9)}`)
    const project = makeProject({ "book.txt": lines.join("\n") })
    project.userConfig("providers:\n  compat:\n    context_window: 16000\n")
    // A third more tokens than loop's own estimate.
    const tokens = (body) => Math.ceil(JSON.stringify([body.messages, body.tools]).length / 3)
    let turn = 0
    let current = null
    const agent = (body) => {
      if (!body.tools) return "Notes on the book."
      if (++turn === 250) current.child.kill("SIGKILL")
      if (turn > 500) return "The end."
      const limits = turn % 50 === 0 ? [2000, 2000] : turn % 3 === 0 ? [5, 30, 10] : [20]
      const tool_calls = limits.map((limit, index) => ({
        index,
        id: `call_${index}`,
        function: { name: "read", arguments: JSON.stringify({ path: "book.txt", offset: turn + index, limit }) },
      }))
      const usage = { prompt_tokens: tokens(body), completion_tokens: 10 }
      return (response) =>
        sendEvents(response, [{ choices: [{ delta: { tool_calls }, finish_reason: "tool_calls" }], usage }, "[DONE]"])
    }
    const server = await modelServer({ agent })
    current = run(project, server, "Read the book.", "-t", "600")
    expect((await current.done).code).toBe(null)
    const resumed = await run(project, server, "Go on.", "-t", "600", "--continue").done

    expect(resumed.json()).toMatchObject({ status: "finished", output: "The end.", turns: 251 })
    expect(resumed.stdout).not.toContain("another process")
    expect(Math.max(...server.requests.agent.map(tokens))).toBeLessThan(16_000)
    const turns = server.requests.agent.filter(({ tools }) => tools)
    for (const { messages } of turns) {
      const wanted = messages.flatMap(({ role, tool_calls = [] }) =>
        role === "tool" ? [] : [role, ...tool_calls.map(({ id }) => id)],
      )
      expect(messages.map(({ role, tool_call_id }) => tool_call_id ?? role).join()).toBe(wanted.join())
      expect(messages[1].content).toContain("Read the book.")
    }
    expect(new Set(turns.map(({ messages, tools }) => JSON.stringify([messages[0], tools]))).size).toBe(1)
    expect(turns[250].messages.slice(0, -1)).toEqual(turns[249].messages)

    const files = readdirSync(project.loopHome, { recursive: true }).filter((name) => /sessions\/.*\.jsonl$/.test(name))
    const saved = files.map((name) => readFileSync(join(project.loopHome, name), "utf8")).join("\n")
    expect(saved.match(/"message":\{"role":"assistant"/g)).toHaveLength(500)
  }, 120_000)

  it("resumes after a kill -9 in the middle of a command", async () => {
    const project = makeProject()
    const server = await modelServer({ agent: [call("shell", { command: "touch begun; sleep 30" }), "Back."] })
    const first = run(project, server, "Wait.")
    await expect.poll(() => project.has("begun"), { timeout: 20_000 }).toBe(true)
    first.child.kill("SIGKILL")
    await first.done
    expect((await run(project, server, "Still there?", "--continue").done).code).toBe(0)
    expect(said(server.requests.agent[1]).slice(-2)).toEqual(["Interrupted before it finished.", "Still there?"])
  })
})

describe("a saved conversation", () => {
  const inProject = (effect) =>
    Effect.suspend(() => Effect.provide(effect, testLayer(makeProject(), { scripts: { agent: () => "Done." } }).layer))
  const texts = Effect.map(history, (messages) => messages.map(({ text }) => text))

  it.live("can be named, cleared, listed and loaded", () =>
    Effect.gen(function* () {
      expect((yield* Effect.flip(saveSession("empty"))).message).toContain("nothing to save")
      expect(existsSync(join((yield* Workspace).state, "sessions"))).toBe(false)
      yield* say("First\nthing.")
      const first = yield* saveSession("my work")
      yield* clearConversation
      yield* say("Second thing.")
      expect(yield* texts).toEqual(["Second thing.", "Done."])
      expect(yield* listSessions).toMatchObject([
        { title: "Second thing." },
        { id: first, title: "First thing.", name: "my work" },
      ])

      expect((yield* Effect.flip(loadSession("other"))).message).toContain('no saved conversation "other"')
      yield* loadSession("my work")
      yield* loadSession(first)
      expect([(yield* Conversation).id, yield* texts]).toEqual([first, ["First\nthing.", "Done."]])

      yield* clearConversation
      yield* say("Third thing.")
      yield* saveSession("my work")
      expect((yield* listSessions).map(({ name }) => name)).toEqual(["my work", undefined, undefined])
    }).pipe(Effect.provide(Conversation.saved()), inProject),
  )

  it.live("keeps signed reasoning exactly, until the prefix changes", () =>
    Effect.gen(function* () {
      // Encrypted data that happens to hold the shape of a key.
      const native = { model: "some/model", data: [{ encrypted: `${"gAAAAB".repeat(50)}-sk-${"Zx9_".repeat(50)}==` }] }
      const nativeAfter = (prefix) =>
        Effect.flatMap(Conversation, ({ usePrefix, messages }) =>
          Effect.map(usePrefix(prefix), () => messages()[1].native),
        ).pipe(Effect.provide(Conversation.saved({ continue: true })))
      yield* Effect.gen(function* () {
        const { usePrefix, append } = yield* Conversation
        yield* usePrefix("one")
        yield* append({ role: "user", text: "Think." })
        yield* append({ role: "assistant", text: "Done.", calls: [], native })
      }).pipe(Effect.provide(Conversation.saved()))
      expect(yield* nativeAfter("one")).toEqual(native)
      expect(yield* nativeAfter("two")).toBeUndefined()
      expect(yield* nativeAfter("one")).toBeUndefined()
    }).pipe(inProject),
  )
})
