// Runs one task on the built bin, against a stand-in for a model, and puts the code that V8 compiled for it in
// dist/compiled. A user's very first run starts from that. Under another version of Node, V8 ignores it.
import { execFile } from "node:child_process"
import { once } from "node:events"
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs"
import { createServer } from "node:http"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { promisify } from "node:util"

const run = promisify(execFile)

const reply = { choices: [{ delta: { content: "Done." }, finish_reason: "stop" }] }

const answer = (request, response) =>
  request.resume().on("end", () => {
    response.writeHead(200, { "content-type": "text/event-stream" })
    response.end(`data: ${JSON.stringify(reply)}\n\ndata: [DONE]\n\n`)
  })

/** The set-up has what most do: a git repository, instructions, a config file and a model with a price. */
const runTask = async (bin, home, url) => {
  const [project, loopHome] = [join(home, "project"), join(home, "loop")]
  for (const folder of [project, loopHome]) mkdirSync(folder)
  writeFileSync(join(project, "AGENTS.md"), "Be brief.\n")
  writeFileSync(join(loopHome, "config.yaml"), `# A comment.\nmodel: groq/llama-3.3-70b-versatile\nbase_url: ${url}\n`)
  const env = { PATH: process.env.PATH, HOME: home, LOOP_HOME: loopHome, LOOP_PROBE: "off", GROQ_API_KEY: "unused" }
  const options = { cwd: project, env, timeout: 30_000 }
  await run("git", ["init", "--quiet"], options)
  const task = run(process.execPath, [bin, "run", "Say hello.", "--no-judge", "--max-turns", "2"], options)
  task.child.stdin.end()
  await task
  return join(loopHome, "cache/code")
}

export const precompile = async (dist) => {
  const home = mkdtempSync(join(tmpdir(), "loop-build-"))
  const server = createServer(answer)
  try {
    await once(server.listen(0, "127.0.0.1"), "listening")
    const code = await runTask(join(dist, "loop.cjs"), home, `http://127.0.0.1:${server.address().port}/v1`)
    mkdirSync(join(dist, "compiled"))
    // A copy would keep its mode, which lets only the user who built it read it.
    for (const name of readdirSync(code))
      writeFileSync(join(dist, "compiled", name.split("-").at(-1)), readFileSync(join(code, name)))
  } catch (error) {
    // Some build machines allow no socket, or have no git.
    console.error(`loop is built, but with no compiled code, so its first run will be slower: ${error.message}`)
  } finally {
    server.close()
    rmSync(home, { recursive: true, force: true })
  }
}
