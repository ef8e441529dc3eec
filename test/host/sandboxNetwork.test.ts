import { execFileSync } from "node:child_process"
import dns from "node:dns"
import { once } from "node:events"
import { readFileSync } from "node:fs"
import { createServer } from "node:http"
import { connect } from "node:net"
import { describe, expect, it } from "@effect/vitest"
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import { onTestFinished, vi } from "vitest"
import { Environment } from "../../src/domain/Environment.ts"
import { SettingsSchema } from "../../src/domain/Settings.ts"
import { diagnose, refusedPorts } from "../../src/host/sandbox/diagnose.ts"
import { openHttpProxy } from "../../src/host/sandbox/network/httpProxy.ts"
import { makePermits } from "../../src/host/sandbox/network/permits.ts"
import { Shell } from "../../src/host/shell/Shell.ts"
import { User } from "../../src/host/User.ts"
import { replaySettings } from "../../src/learning/replay/Replayer.ts"
import { call } from "../../src/sdk/testing/scripted.ts"
import { runSuite } from "../../src/task/tests/runSuite.ts"
import { start } from "../app/ui/support.ts"
import { isRunning, uniqueSleep } from "../support/cli.ts"
import { runScripted, useTool, withProject } from "../support/layers.ts"
import { needs } from "../support/needs.ts"
import { makeProject } from "../support/project.ts"

const sh = (command, rest = {}) => Effect.map(useTool("shell", { command, ...rest }), ({ text }) => text)
const get = (url) => sh(`curl -sS ${url}`)

/** A server on loopback. Gives its port. */
const listen = async (
  handler = (_, response) => response.end("served"),
  prepare = (server) => server,
  address = "127.0.0.1",
) => {
  const server = prepare(createServer(handler)).listen(0, address)
  onTestFinished(() => void server.close().closeAllConnections())
  await once(server, "listening")
  return server.address().port
}

/** Outside the sandbox, every name leads to loopback. */
const resolveToLoopback = () => {
  const { lookup } = dns
  const spy = vi.spyOn(dns, "lookup").mockImplementation((_, ...rest) => lookup("127.0.0.1", ...rest))
  onTestFinished(() => spy.mockRestore())
}

const answering = (answer, asked = []) =>
  Effect.provideService(User, { approve: ({ subject }) => Effect.sync(() => asked.push(subject) && answer) })
const inProject = (files, options, body) => Effect.runPromise(withProject(files, body, options))

describe.runIf(process.platform === "linux")("hosts", () => {
  needs("sandbox", "curl")
  it("that are listed can be reached at their port, and no others", async () => {
    resolveToLoopback()
    const [port, other] = [await listen(), await listen()]
    await inProject({}, { settings: { sandbox: { hosts: [`*.corp.test:${port}`] } } }, function* () {
      expect(yield* useTool("shell", { command: `curl -sS http://A.corp.test:${port}` })).toMatchObject({
        text: "served\n[exit code 0]",
        assisted: true,
      })
      for (const url of [`a.corp.test:${other}`, `evilcorp.test:${port}`, `127.0.0.1:${port}`])
        expect(yield* get(`http://${url}`), url).not.toContain("served")
      expect(yield* sh("curl -s quiet.test")).toContain("refused the host quiet.test")
      expect(yield* get("http://other.test")).toMatch(/refused the host other\.test.*sandbox\.hosts/)
    })
  })

  it("may be IPv4 addresses, which open at their port and no other", async () => {
    const at = async (address) => `${address}:${await listen(undefined, undefined, address)}`
    const [listed, otherPort, otherAddress] = [await at("127.0.0.2"), await at("127.0.0.2"), await at("127.0.0.3")]
    await inProject({}, { settings: { sandbox: { hosts: [listed] } } }, function* () {
      expect(yield* get(listed)).toBe("served\n[exit code 0]")
      for (const url of [otherPort, otherAddress]) expect(yield* get(url), url).toContain("Failed to connect")
    })
  })

  it("are asked for in the UI while the command waits, and the answer `always` lasts", async () => {
    const heard = []
    const port = await listen((request, response) => heard.push(request.url) && response.end("proxied"))
    const fetching = (host) => call("shell", { command: `curl -sS ${host}` })
    const { terminal } = await start(
      { agent: [...["a.test/1", "a.test/2", "b.test"].map(fetching), "Fetched."] },
      { env: { HTTP_PROXY: `http://127.0.0.1:${port}` } },
    )
    terminal.send("go")
    await terminal.sees(/connect.*a\.test.*Allow\?/s)
    terminal.type("a")
    await terminal.sees(/connect[^\n]*b\.test.*Allow\?/s)
    terminal.type("n")
    await terminal.sees("Fetched.")
    expect(heard).toEqual(["http://a.test/1", "http://a.test/2"])
  })

  it("are asked for once a command, or saved, and a refusal's words reach the model", async () => {
    resolveToLoopback()
    const url = `http://registry.test:${await listen()}`
    await inProject({}, { env: { PIP_INDEX_URL: url } }, function* () {
      const asked = []
      expect(yield* get(url).pipe(answering({ refusal: "no, use the mirror" }, asked))).toContain(
        "said: no, use the mirror",
      )
      expect(yield* get(`${url} ${url}`).pipe(answering("once", asked))).toContain("servedserved")
      expect(yield* get(url)).not.toContain("served")
      expect(yield* get(url).pipe(answering("always", asked))).toContain("served")
      expect(yield* get(url)).toContain("served")
      expect(asked).toEqual(Array(3).fill("registry.test"))
    })
  })

  it("let npm install from the user's registry, and stop it at once with nobody to ask", async () => {
    resolveToLoopback()
    let tarball = Buffer.alloc(0)
    const port = await listen((request, response) => {
      const dist = { tarball: `http://registry.test:${port}/a.tgz` }
      const versions = { "1.0.0": { name: "a", version: "1.0.0", dist } }
      response.end(
        request.url === "/a.tgz" ? tarball : JSON.stringify({ name: "a", "dist-tags": { latest: "1.0.0" }, versions }),
      )
    })
    const files = { "package.json": "{}", "package/package.json": '{"name":"a","version":"1.0.0"}' }
    await inProject(files, { env: { npm_config_registry: `http://registry.test:${port}` } }, function* (project) {
      tarball = execFileSync("tar", ["cz", "package"], { cwd: project.root })
      const install = sh("npm install a --no-audit")
      expect(yield* install).toMatch(/ENOTFOUND.*refused the host registry\.test.*sandbox\.hosts/s)
      expect(yield* install.pipe(answering("once"))).toContain("added 1 package")
      expect([project.has("node_modules/a"), project.has("../home/.npm")]).toEqual([true, false])
    })
  })

  it("are not asked for by `npm test` itself", () =>
    inProject({ "package.json": '{"scripts":{"test":"true"}}' }, {}, function* () {
      const asked = []
      yield* runSuite({ command: "npm test", directory: "" }).pipe(answering("deny", asked))
      expect(asked).toEqual([])
    }))

  it("are reached through the user's proxy, which commands do not see", async () => {
    const [origin, seen] = [await listen(), []]
    const note = ({ method, url, headers }) => seen.push([method, url, atob(headers["proxy-authorization"].slice(6))])
    const port = await listen(
      (request, response) => note(request) && response.end("proxied"),
      (server) =>
        server.on("connect", (request, client) => {
          note(request)
          client.write("HTTP/1.1 200 OK\r\n\r\n")
          client.pipe(connect(origin, "127.0.0.1")).pipe(client)
        }),
    )
    const proxy = `http://me:p%40ss@127.0.0.1:${port}`
    const options = { env: { HTTP_PROXY: proxy, https_proxy: proxy }, settings: { sandbox: { hosts: ["a.test"] } } }
    await inProject({}, options, function* () {
      expect(yield* sh("curl -s a.test/x a.test:443; curl -s b.test; env | grep -ci _proxy")).toMatch(
        /^proxiedserved0\n/,
      )
      expect(seen).toEqual([
        ["GET", "http://a.test/x", "me:p@ss"],
        ["CONNECT", "a.test:443", "me:p@ss"],
      ])
    })
  })
})

describe("ports of the user's machine", () => {
  needs("sandbox", "curl", "make")
  it("are open if listed, and named if not", async () => {
    const [open, closed] = [await listen(), await listen()]
    await inProject({}, { settings: { sandbox: { ports: [open] } } }, function* () {
      expect(yield* get(`localhost:${open} 127.0.0.1:${open}`)).toContain("servedserved")
      expect(yield* get(`localhost:${closed}`)).toMatch(new RegExp(`cannot reach port ${closed}.*sandbox\\.ports`))
    })
  })

  it.each([
    ["named", {}, (command) => ({ testCommand: command })],
    ["detected", undefined, () => ({})],
  ])("end a task after one round when its %s tests need one, with the fix as the reason", async (_, files, task) => {
    const port = await listen()
    const command = `curl -sS localhost:${port}`
    const project = makeProject(files ?? { Makefile: `test:\n\t${command}\n` })
    const scripts = { agent: [call("write", { path: "a.c", content: "a" }), "Done."] }
    const { result } = await Effect.runPromise(
      runScripted(project, task(command), { scripts, settings: { judge: false } }),
    )
    expect(result).toMatchObject({
      status: "failed",
      rounds: 1,
      reason: expect.stringMatching(`port ${port}.*sandbox.ports`),
    })
  })

  it("are closed to a replay, as hosts are", () => {
    const settings = Schema.decodeUnknownSync(SettingsSchema)({ sandbox: { hosts: ["*"], ports: [5432] } })
    expect(replaySettings(settings).sandbox).toMatchObject({ hosts: [], ports: [], network: false })
  })

  it("are offered when tests are refused one, and the tests run again", async () => {
    const port = await listen()
    await inProject({}, {}, function* () {
      const asked = []
      const tests = runSuite({ command: `curl -sS localhost:${port}`, directory: "" })
      expect((yield* tests).sandboxProblem).toContain(`port ${port}`)
      expect(yield* tests.pipe(answering("once", asked))).toMatchObject({
        exitCode: 0,
        output: "served",
        usedNetwork: true,
      })
      expect(asked).toEqual([`localhost:${port}`])
    })
  })
})

describe("a job", () => {
  needs("sandbox", "curl")
  const server = `node -e 'const s = require("http").createServer((_, r) => r.end("dev")).listen(0, "127.0.0.1", () => console.log("on", s.address().port))'`
  const text = (url) =>
    Effect.promise(() =>
      fetch(url).then(
        (reply) => reply.text(),
        () => "unreachable",
      ),
    )

  it("outlasts the task, serves the agent and the user, and can be stopped", () =>
    inProject({}, {}, function* () {
      const { jobs, stopAll } = yield* Shell
      expect(yield* sh(`${server} &`, { job: true })).toContain("Job 1 (running")
      yield* Effect.promise(() => expect.poll(() => jobs.list()[0].urls, { timeout: 20_000 }).toHaveLength(1))
      const [{ urls, log }] = jobs.list()
      yield* stopAll
      expect(yield* text(urls[0])).toBe("dev")
      expect(yield* sh(`curl -s 127.0.0.1:$(cut -c4- ${log})`)).toContain("dev")
      expect(readFileSync(log, "utf8")).toMatch(/^on \d+/)

      expect(yield* sh("stop 1", { job: true })).toContain("Job 1 (stopped)")
      expect(yield* text(urls[0])).toBe("unreachable")
      expect(yield* sh("stop 7", { job: true })).toBe("There is no job 7.")
      expect(yield* sh("echo broken; exit 3", { job: true })).toMatch(/^broken\n\nJob 2 \(exit code 3\)/)
    }))

  it("ends with the conversation", async () => {
    const sleep = uniqueSleep()
    await inProject({}, {}, function* () {
      yield* sh(`${sleep} & ${server}`, { job: true })
      yield* Effect.promise(() => expect.poll(() => isRunning(sleep), { timeout: 20_000 }).toBe(true))
    })
    await expect.poll(() => isRunning(sleep), { timeout: 10_000 }).toBe(false)
  })
})

it("has a proxy for macOS that lets allowed hosts through, and no others", async () => {
  resolveToLoopback()
  const target = await listen()
  const permits = makePermits({ hosts: [`a.test:${target}`], ports: [] }, {})
  await Effect.gen(function* () {
    const port = yield* openHttpProxy(permits)
    const reply = async (request) => {
      const client = connect(port, "127.0.0.1")
      client.write(`${request} HTTP/1.0\r\n\r\n${request.startsWith("CONNECT") ? "GET / HTTP/1.0\r\n\r\n" : ""}`)
      return (await client.toArray()).join("")
    }
    for (const [host, expected] of [
      ["a.test", "served"],
      ["b.test", "403"],
    ])
      for (const request of [`GET http://${host}:${target}/`, `CONNECT ${host}:${target}`])
        expect(yield* Effect.promise(() => reply(request)), request).toContain(expected)
  }).pipe(Effect.scoped, Effect.provideService(Environment, {}), Effect.runPromise)
})

describe("a failure", () => {
  const problem = (output, known = {}) =>
    diagnose({ output, refusedHosts: [], isTest: true, closedPorts: [], unkept: [], ...known })

  it.each([
    [
      'go: a.b/c@v1: Get "https://proxy.golang.org/a.zip": dial tcp: lookup proxy.golang.org: no such host',
      "proxy.golang.org.",
    ],
    ["[6] Couldn't resolve host name (Could not resolve host: index.crates.io)", "host index.crates.io."],
    ["java.net.UnknownHostException: repo.maven.apache.org", "host repo.maven.apache.org."],
    ["ERROR: Could not find a version that satisfies the requirement six (from versions: none)", "refused a host"],
    ["socket.gaierror: [Errno -2] Name or service not known", "refused a host"],
    [
      "curl: (7) Failed to connect to 10.9.8.7 port 5432 after 0 ms",
      "reach 10.9.8.7:5432. To allow it, add it to sandbox.hosts",
    ],
    ["Error: connect ENETUNREACH 10.9.8.7:6379 - Local (0.0.0.0:0)", "reach 10.9.8.7:6379."],
    ['connection to server at "10.9.8.7", port 5432 failed: Network is unreachable', "reach 10.9.8.7:5432."],
  ])("is put down to the sandbox for %s", (output, expected) => {
    expect(refusedPorts(output)).toEqual([])
    expect(problem(output)).toContain(expected)
  })

  it.each([
    "AssertionError: 1 != 2",
    "getaddrinfo ENOTFOUND nowhere.invalid",
    "connect ECONNREFUSED 127.0.0.1:1",
    "FAILED test_login: 10.9.8.7 was not refused",
    "ModuleNotFoundError: No module named 'shop'",
    "FileNotFoundError: [Errno 2] No such file or directory: 'a.txt'",
    "FAILED test_zerofs.py::test_permissions",
    "FAILED test_scope.py - name resolution picked the outer variable",
    "AssertionError: expected 'ENOTFOUND' to be 'EROFS'",
    "ValueError: unknown host type",
  ])("is not put down to the sandbox for %s", (output) => expect(problem(output)).toBeUndefined())

  it("names no host where loop answered the look-ups and refused none", () =>
    expect(problem("getaddrinfo ENOTFOUND api.example.com", { sawLookUps: true })).toBeUndefined())

  it("names a host that was refused without a word to the agent, but does not blame it for a test", () => {
    const known = { sawLookUps: true, refusedHosts: ["pypi.org"] }
    expect(problem("It failed.", { ...known, isTest: false })).toContain("refused the host pypi.org")
    expect(problem("It failed.", known)).toBeUndefined()
  })

  it("names no port for a refusal that is not a connection's", () =>
    expect(refusedPorts("FAILED: the login on localhost:5432 was refused")).toEqual([]))

  it.each([
    ["12:30:22 Error 111 connecting to localhost:6379. Connection refused.", 6379],
    ['connection to server at "localhost" (::1), port 5432 failed: Connection refused', 5432],
    ["dial tcp [::1]:3306: connect: connection refused", 3306],
  ])("names its port in %s", (output, port) => expect(refusedPorts(output)).toEqual([port]))
})
