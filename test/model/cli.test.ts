import { createHash, createHmac } from "node:crypto"
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { describe, expect, it } from "vitest"
import { verdict } from "../../src/sdk/testing/scripted.ts"
import { loop } from "../support/cli.ts"
import { makeProject } from "../support/project.ts"
import { serve } from "../support/server.ts"
import { formats, KEY, mockService, status } from "./mock/service.ts"

const calling = (name, input) => ({ thought: "Hmm.", calls: [{ id: "a", name, arguments: JSON.stringify(input) }] })

const allFiles = (folder) =>
  readdirSync(folder, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => readFileSync(join(entry.parentPath, entry.name), "latin1"))

describe("loop run", () => {
  it.each(Object.keys(formats))("does a judged task through %s, and its key shows nowhere", async (provider) => {
    const project = makeProject()
    const { env, model, requests } = await mockService(provider, [
      status(500, `No luck for ${KEY}`, { "retry-after-ms": "1" }),
      calling("shell", { command: "env | tee seen.txt" }),
      { text: "Done." },
      { text: verdict(9) },
    ])
    const run = await loop(project, ["run", "look", "-m", model, "--json", "--debug", "--yes"], { env })

    expect(run.json()).toMatchObject({ status: "passed", output: "Done.", score: 9 })
    expect(project.read("seen.txt")).toContain("PATH=")
    const bodies = requests.map(({ body, url }) => url + JSON.stringify(body))
    expect(
      [run.stdout, run.stderr, project.read("seen.txt"), ...bodies, ...allFiles(project.loopHome)].join(),
    ).not.toContain(KEY)
  })

  it("falls back to another provider in mid-task, and has a third one judge", async () => {
    const project = makeProject({ "a.txt": "contents" })
    const first = await mockService("openai", [calling("read", { path: "a.txt" }), status(429, "insufficient_quota")])
    const second = await mockService("google", [{ text: "Done." }])
    const judge = await mockService("anthropic", [{ text: verdict(9) }])
    project.userConfig(`fallback_model: ${second.model}`)
    const run = await loop(project, ["run", "look", "-j", judge.model], {
      env: { ...first.env, ...second.env, ...judge.env },
    })

    expect(run).toMatchObject({ code: 0, stdout: "Done.\n", stderr: expect.stringContaining("Switching to google/") })
    expect(second.requests[0].history.at(-1).result.text).toContain("contents")
    expect(run.stderr).toMatch(/cost: \$0\.00\d\d \| cache: 2400 read, 100 written/)
  })

  it("leaves a task with echo unjudged, and learns nothing from it", async () => {
    const project = makeProject()
    const run = await loop(project, ["run", "say this", "-m", "echo", "--success", "it is said", "--json"])
    expect(run.json()).toMatchObject({
      status: "finished",
      output: expect.stringContaining("say this"),
      score: null,
      cost: 0,
      exitCode: 0,
    })
    expect((await loop(project, ["history", "--json"])).json()).toEqual([])
  })

  it("exits 2 with the choices where there is no model", async () => {
    const run = await loop(makeProject(), ["run", "hi"])
    expect(run).toMatchObject({ code: 2, stderr: expect.stringMatching(/OPENAI_API_KEY.*Ollama.*-m local.*-m echo/s) })
  })
})

describe("loop status", () => {
  it("shows the model that would be detected", async () => {
    const url = await serve((_, response) => response.end(JSON.stringify({ models: [{ name: "coder" }] })))
    const run = await loop(makeProject(), ["status", "--json"], {
      env: { LOOP_PROBE: "on", OLLAMA_HOST: url, LM_STUDIO_BASE_URL: url },
    })
    expect(run.json().models).toEqual({ agent: "ollama/coder", judge: "ollama/coder", reflection: "ollama/coder" })
  })
})

describe("Bedrock without a bearer token", () => {
  const sha256 = (text) => createHash("sha256").update(text).digest("hex")

  /** Signature Version 4, worked out from the request as it arrived. */
  const signatureOf = ({ url, headers, body }, secret) => {
    const [, scope, names] = /Credential=\w+\/(.*), SignedHeaders=(.*),/.exec(headers.authorization)
    const lines = names.split(";").map((name) => `${name}:${headers[name]}\n`)
    const canonical = ["POST", url.replaceAll("%", "%25"), "", lines.join(""), names, sha256(JSON.stringify(body))]
    const signed = ["AWS4-HMAC-SHA256", headers["x-amz-date"], scope, sha256(canonical.join("\n"))].join("\n")
    const hmac = (key, text) => createHmac("sha256", key).update(text).digest()
    return [...scope.split("/"), signed].reduce(hmac, `AWS4${secret}`).toString("hex")
  }

  const runWith = async (files, env, replies) => {
    const project = makeProject()
    mkdirSync(join(project.home, ".aws"))
    for (const [name, text] of Object.entries(files)) writeFileSync(join(project.home, ".aws", name), text)
    const { url, requests } = await mockService("bedrock", replies, { strict: false })
    const args = ["run", "hi", "--no-judge", "-m", "bedrock/us.amazon.nova-pro-v1:0", "--base-url", url]
    return { ...(await loop(project, args, { env: { ...env, AWS_EC2_METADATA_DISABLED: "true" } })), requests }
  }

  it("signs with a profile's credentials and region, and hides its session token", async () => {
    const files = {
      credentials: `[work]\naws_access_key_id = FAKEID\naws_secret_access_key = fake\naws_session_token = ${KEY}\n`,
      config: "[profile work]\nregion = ap-south-1\n",
    }
    const { requests, stderr } = await runWith(files, { AWS_PROFILE: "work" }, [status(403, `Bad token ${KEY}`)])
    expect(requests[0].headers.authorization).toMatch(/FAKEID\/\d{8}\/ap-south-1\/bedrock\//)
    expect(requests[0].headers.authorization).toContain(`Signature=${signatureOf(requests[0], "fake")}`)
    expect(stderr).toContain("Bad token [masked secret]. Check the AWS credentials")
  })

  it("signs with credentials from variables", async () => {
    const env = { AWS_ACCESS_KEY_ID: "FAKEID", AWS_SECRET_ACCESS_KEY: "fake" }
    const { requests, stdout } = await runWith({}, env, [{ text: "Hello." }])
    expect(stdout).toBe("Hello.\n")
    expect(requests[0].headers.authorization).toContain(`Signature=${signatureOf(requests[0], "fake")}`)
  })
})
