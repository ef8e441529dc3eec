import { once } from "node:events"
import { createServer } from "node:http"
import { connect } from "node:net"
import { pipeline } from "node:stream"
import { describe, expect, it, onTestFinished } from "vitest"
import { call } from "../../../src/sdk/testing/scripted.ts"
import { makeProject } from "../../support/project.ts"
import { serve } from "../../support/server.ts"
import { runCalls } from "./support.ts"

const webTools = ({ tools }) => tools.filter((name) => name === "fetch" || name === "web_search")

describe("fetch", () => {
  it("is not offered without the network", async () => {
    expect(webTools(await runCalls(makeProject(), []))).toEqual([])
  })

  it("reads pages as text, within bounds, and lets no page send it to another site", async () => {
    let visitsElsewhere = 0
    const elsewhere = await serve((_, response) => response.end(String(++visitsElsewhere)))
    const html = '<nav>Menu</nav><h1>Caf\xe9</h1><script>x()</script><a href="../b">B</a><table><tr><td>1<td>2</table>'
    const pages = {
      "/moved": [302, { location: "/docs/page" }],
      "/docs/page": [200, { "content-type": "text/html; charset=latin1" }, Buffer.from(html, "latin1")],
      "/away": [302, { location: elsewhere }],
      "/circle": [302, { location: "/circle" }],
      "/long": [200, {}, Array.from({ length: 2500 }, (_, line) => `line ${line}`).join("\n")],
      "/huge": [200, {}, "x".repeat(6_000_000)],
      "/image": [200, { "content-type": "image/png" }, "PNG"],
      "/gone": [404, {}, "No such page."],
    }
    const site = await serve((_, response, { url }) =>
      response.writeHead(pages[url][0], pages[url][1]).end(pages[url][2]),
    )
    const calls = ["/moved", "/away", "/circle", "/huge", "/image", "/gone", "/long"].map((path) => ({
      url: site + path,
    }))
    const run = await runCalls(
      makeProject(),
      [...calls, { url: `${site}/long`, offset: 18_879 }, { url: "notes.txt" }].map((input) => call("fetch", input)),
      { flags: ["--network"] },
    )

    expect(webTools(run)).toEqual(["fetch"])
    expect(run.results).toEqual([
      `Café\n\nB [${site}/b]\n1 | 2 | `,
      `It redirects to another site: ${elsewhere}/`,
      expect.stringContaining("redirects more than 5 times"),
      expect.stringContaining("over 5 MB"),
      expect.stringContaining("is not text"),
      "HTTP 404\nNo such page.",
      expect.stringMatching(/line 1998\n\[… more from offset 18879 …\]$/),
      expect.stringMatching(/line 1999\n.*line 2499$/s),
      expect.stringContaining("is not a URL"),
    ])
    expect(visitsElsewhere).toBe(0)
  })
})

it("fetches through the proxy that the environment names", async () => {
  const site = new URL(await serve((_, response, { headers }) => response.end(`You asked for ${headers.host}`)))
  const proxy = createServer().on("connect", (_, socket) => {
    socket.write("HTTP/1.1 200 OK\r\n\r\n")
    pipeline(socket, connect(Number(site.port), site.hostname), socket, () => {})
  })
  await once(proxy.listen(0, "127.0.0.1"), "listening")
  onTestFinished(() => void proxy.close())
  // Nothing listens at this address, so only the proxy can answer.
  const { results } = await runCalls(makeProject(), [call("fetch", { url: `http://127.0.0.2:${site.port}/` })], {
    flags: ["--network"],
    env: { HTTP_PROXY: `http://127.0.0.1:${proxy.address().port}` },
  })
  expect(results).toEqual([`You asked for 127.0.0.2:${site.port}`])
})

describe("web_search", () => {
  it("asks the configured endpoint, and keeps its key from the model", async () => {
    const endpoint = await serve((_, response, { url, headers }) => {
      const query = new URL(url, endpoint).searchParams.get("q")
      if (query === "refused") return response.writeHead(429).end(`${headers["x-subscription-token"]} is over quota`)
      const results = [{ title: query, url: "https://example.invalid/", description: "<strong>A</strong> &amp; B" }]
      response.end(JSON.stringify(query === "nothing" ? {} : { web: { results } }))
    })
    const project = makeProject()
    project.userConfig(`web: { search_url: "${endpoint}" }`)
    const calls = ["a&b=c", "nothing", "refused"].map((query) => call("web_search", { query }))
    expect((await runCalls(project, calls, { env: { BRAVE_API_KEY: "test-key-1234" } })).results).toEqual([
      "a&b=c\nhttps://example.invalid/\nA & B",
      "Nothing was found.",
      "The search failed (HTTP 429): [masked secret] is over quota",
    ])
  })
})
