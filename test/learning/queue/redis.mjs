import { spawn } from "node:child_process"
import { once } from "node:events"
import { createServer } from "node:net"

const freePort = async () => {
  const probe = createServer()
  await once(probe.listen(0, "127.0.0.1"), "listening")
  const { port } = probe.address()
  await new Promise((resolve) => probe.close(resolve))
  return port
}

/** A redis-server on a free loopback port, which stores nothing. */
export const spawnRedis = async (folder, password) => {
  const port = await freePort()
  const options = ["--port", port, "--bind", "127.0.0.1", "--save", "", "--dir", folder, "--requirepass", password]
  const child = spawn("redis-server", options, { stdio: ["ignore", "pipe", "inherit"] })
  await new Promise((resolve, reject) => {
    child.stdout.on("data", (text) => /Ready to accept/.test(text) && resolve())
    child.on("error", reject).on("exit", () => reject(new Error("redis-server did not start")))
  })
  return { child, port, url: `redis://:${encodeURIComponent(password)}@127.0.0.1:${port}` }
}
