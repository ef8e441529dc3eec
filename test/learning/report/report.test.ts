import { execFile } from "node:child_process"
import { appendFileSync, readFileSync, statSync } from "node:fs"
import { createServer } from "node:http"
import { dirname, join } from "node:path"
import { promisify } from "node:util"
import { parseHTML } from "linkedom"
import { describe, expect, it, onTestFinished } from "vitest"
import { call } from "../../../src/sdk/testing/scripted.ts"
import { loop } from "../../support/cli.ts"
import { needs } from "../../support/needs.ts"
import { makeProject } from "../../support/project.ts"
import { modelServer } from "../../support/server.ts"
import { writeSample } from "./sample.mjs"

const report = async (project, ...flags) => {
  const data = (await loop(project, ["report", "--json", ...flags])).json()
  const page = readFileSync(data.path, "utf8")
  return { data, page, document: parseHTML(page).document, state: dirname(data.path) }
}

/** The page as Chromium has understood it. */
const openInChromium = async (project, url) => {
  const flags = [
    ...["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"],
    ...["--disable-component-update", "--disable-sync", `--user-data-dir=${join(project.base, "browser")}`],
    ...(process.getuid?.() === 0 ? ["--no-sandbox"] : []),
  ]
  const { stdout } = await promisify(execFile)("chromium", [...flags, "--dump-dom", url], { env: project.env })
  return parseHTML(stdout).document
}

describe("loop report", () => {
  it("says what to do in a new project, and writes into the repository only when asked", async () => {
    const project = makeProject()
    const path = (await loop(project, ["report"])).stdout.trim()
    expect(path.startsWith(project.loopHome)).toBe(true)
    expect(statSync(path).mode & 0o777).toBe(0o600)
    expect(readFileSync(path, "utf8")).toMatch(/No task has been recorded[\s\S]*loop optimize[\s\S]*loop eval/)
    expect(readFileSync(path, "utf8")).not.toMatch(/NaN|undefined|null/)
    expect(project.git("status", "--porcelain")).toBe("")

    expect((await report(project, "--out", "out/page.html")).data.path).toBe(project.path("out/page.html"))
    expect(await loop(project, ["report", "--out", "out"])).toMatchObject({
      code: 2,
      stderr: expect.stringContaining("--out"),
    })
  })

  it("leaves what is unknown out of its figures", async () => {
    const project = makeProject()
    const { state } = await report(project)
    const base = {
      version: 1,
      id: "e",
      time: "2026-03-02T09:00:00Z",
      task: "t",
      generation: 0,
      model: "m",
      rounds: 1,
      turns: 1,
    }
    const record = (outcome) =>
      appendFileSync(join(state, "history.jsonl"), `${JSON.stringify({ ...base, ...outcome })}\n`)

    record({ status: "error", passed: false, score: null, cost: null, time: "some day" })
    record({ status: "interrupted", passed: false, score: null, cost: null })
    expect((await report(project)).page).toMatch(/No task has a score[\s\S]*No task has a known price/)

    record({ status: "passed", passed: true, score: 9, cost: 0.5 })
    record({ status: "failed", passed: false, score: 4, cost: 0.25 })
    const { data, page } = await report(project)
    expect(data.totals).toMatchObject({ tasks: 4, decided: 2, passRate: 0.5, score: 6.5, cost: 0.75, unpriced: 2 })
    expect(page).not.toContain("NaN")
  })

  it("counts 10,000 tasks on a page that stays small", async () => {
    const project = makeProject()
    writeSample((await report(project)).state, 10_000)
    const { data, page, document } = await report(project)

    expect(data.periods.reduce((sum, { tasks }) => sum + tasks, 0)).toBe(10_000)
    expect(page.length).toBeLessThan(200_000)
    expect(document.querySelectorAll("#time svg [aria-label=rect] rect")).toHaveLength(data.periods.length)
    expect(document.querySelector("#lessons del").textContent).toBe("Run `npm test` before you finish.")
    expect(document.querySelector("#lessons").textContent).toContain("+25.0 points")
    expect(document.querySelector(".findings").textContent).toMatch(
      /better generation 3[\s\S]*no clear difference short/,
    )
  })

  it("shows what a forged experiment found: a planted difference, and none between twins", {
    timeout: 180_000,
  }, async () => {
    const project = makeProject()
    const items = Array.from({ length: 30 }, (_, n) => ({
      name: `item-${n}`,
      task: `Task ${n}`,
      test: "test -f answer.txt",
    }))
    const variants = [
      { name: "plain", prompt: "Do the task." },
      { name: "twin", prompt: "Do the task." },
      { name: "keen", prompt: "Try hard." },
    ]
    project.write("brief.yaml", JSON.stringify({ name: "study", dataset: { items }, variants }))
    // It solves five tasks in ten, or eight if it tries hard.
    const agent = ({ messages: [system, task, ...rest] }) => {
      const solves = Number(/Task (\d+)/.exec(task.content)[1]) % 10 < (system.content.includes("Try hard") ? 8 : 5)
      return solves && rest.length === 0 ? call("write", { path: "answer.txt", content: "42" }) : "Done."
    }
    const server = await modelServer({ agent })
    expect(await loop(project, ["forge", "--brief", "brief.yaml", "--output", "study", "--no-llm"])).toMatchObject({
      code: 0,
    })
    expect(await loop(project, ["eval", "study/experiment.yaml", "--no-judge", ...server.flags])).toMatchObject({
      code: 0,
    })

    const { document } = await report(project)
    expect([...document.querySelectorAll(".findings li")].map((finding) => finding.textContent)).toEqual([
      expect.stringContaining("no clear difference twin against plain: 0 points on 30 tasks"),
      expect.stringContaining("better keen against plain: +30 points on 30 tasks"),
    ])
  })

  it("shows HTML in tasks and lessons as text, and loads nothing", { timeout: 120_000 }, async () => {
    needs("chromium")
    const markup = `</title><img src=/a>"'</svg><script>document.body.remove()</script><link rel=stylesheet href=/b>&amp; `
    const project = makeProject()
    writeSample((await report(project)).state, 30, markup)
    const { page } = await report(project)
    const requested = []
    const server = createServer((request, response) => {
      requested.push(request.url)
      // Without its policy, which would hide a failure to escape.
      response.writeHead(200, { "content-type": "text/html" }).end(page.replace(/<meta http-equiv.*/, ""))
    })
    await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve))
    onTestFinished(() => void server.close())

    const document = await openInChromium(project, `http://127.0.0.1:${server.address().port}/`)

    expect(requested.filter((url) => url !== "/favicon.ico")).toEqual(["/"])
    expect(document.querySelectorAll("script, img, link")).toHaveLength(0)
    expect(document.querySelectorAll("svg")).toHaveLength(6)
    for (const place of [
      "#tasks td",
      "#lessons li",
      "ins",
      "del",
      "#experiments h3",
      "#experiments td",
      "circle title",
    ])
      expect(document.querySelector(place).textContent, place).toContain(markup.trim())
  })
})
