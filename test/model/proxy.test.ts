import { execFileSync } from "node:child_process"
import { once } from "node:events"
import { readFileSync } from "node:fs"
import { createServer } from "node:http"
import { createServer as createTlsServer } from "node:https"
import { connect } from "node:net"
import { join } from "node:path"
import { describe, expect, it, onTestFinished } from "vitest"
import { proxyFor } from "../../src/host/proxy.ts"
import { loop } from "../support/cli.ts"
import { needs } from "../support/needs.ts"
import { makeProject } from "../support/project.ts"
import { sendEvents } from "../support/server.ts"
import { formats } from "./mock/service.ts"

describe("the choice of a proxy", () => {
  it.each([
    ["https://api.a.invalid", {}, "http://proxy.invalid:1"],
    ["https://api.a.invalid", { https_proxy: "http://lower.invalid" }, "http://lower.invalid"],
    ["http://api.a.invalid", {}, undefined],
    ["https://localhost:5", {}, undefined],
    ["https://api.a.invalid", { NO_PROXY: "b.invalid, A.invalid" }, undefined],
    ["https://api.a.invalid", { no_proxy: ".a.invalid:443" }, undefined],
    ["https://api.a.invalid", { NO_PROXY: "*" }, undefined],
    ["https://data.invalid", { NO_PROXY: "a.invalid,data.invalid:80" }, "http://proxy.invalid:1"],
  ])("for %s with %j is %s", (url, env, expected) => {
    expect(proxyFor(new URL(url), { HTTPS_PROXY: "proxy.invalid:1", ...env })).toBe(expected)
  })
})

/** On loopback, but not a name that is exempt from proxies. */
const HOST = "127.0.0.2"

const listen = async (server, host) => {
  await once(server.listen(0, host), "listening")
  onTestFinished(() => void server.close())
  return server.address().port
}

describe.runIf(process.platform === "linux")("a model behind HTTPS_PROXY", () => {
  it("is reached through a tunnel, and its certificate is still checked", async () => {
    needs("openssl")
    const project = makeProject()
    const [key, cert] = ["key.pem", "cert.pem"].map((name) => join(project.base, name))
    const request = `req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test -addext subjectAltName=IP:${HOST}`
    execFileSync("openssl", [...request.split(" "), "-keyout", key, "-out", cert], { stdio: "ignore" })
    const model = createTlsServer({ key: readFileSync(key), cert: readFileSync(cert) }, (_, response) =>
      sendEvents(response, formats.compat.events({ text: "Through." })),
    )
    const port = await listen(model, HOST)
    const tunnels = []
    const proxy = createServer().on("connect", ({ url, headers }, socket) => {
      tunnels.push([url, headers["proxy-authorization"]])
      socket.write("HTTP/1.1 200 OK\r\n\r\n")
      socket
        .on("error", () => {})
        .pipe(connect(port, HOST).on("error", () => {}))
        .pipe(socket)
    })
    const env = { HTTPS_PROXY: `http://me:hunter2@127.0.0.1:${await listen(proxy, "127.0.0.1")}` }
    const args = ["run", "hi", "--no-judge", "-m", "compat/m", "--base-url", `https://${HOST}:${port}/v1`]

    expect(await loop(project, args, { env: { ...env, NODE_EXTRA_CA_CERTS: cert } })).toMatchObject({
      code: 0,
      stdout: "Through.\n",
    })
    expect(tunnels).toEqual([[`${HOST}:${port}`, `Basic ${btoa("me:hunter2")}`]])
    const untrusted = await loop(project, args, { env })
    expect(untrusted).toMatchObject({ code: 3, stderr: expect.stringContaining("NODE_EXTRA_CA_CERTS") })
    expect(untrusted.stderr).not.toContain("hunter2")
  })
})
