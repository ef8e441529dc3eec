import { once } from "node:events"
import { createServer } from "node:http"
import { json } from "node:stream/consumers"
import { onTestFinished } from "vitest"
import { playScript, replyParts } from "../../src/sdk/testing/scripted.ts"

/** An HTTP server on loopback that lasts until the test ends. `handle` gets the JSON body, the response and the request. */
export const serve = async (handle) => {
  const server = createServer(async (request, response) =>
    handle(await json(request).catch(() => undefined), response, request),
  )
  await once(server.listen(0, "127.0.0.1"), "listening")
  onTestFinished(() => {
    server.closeAllConnections()
    server.close()
  })
  return `http://127.0.0.1:${server.address().port}`
}

export const sendEvents = (response, events) => {
  response.writeHead(200, { "content-type": "text/event-stream" })
  response.end(events.map((event) => `data: ${typeof event === "string" ? event : JSON.stringify(event)}\n\n`).join(""))
}

const chatChunk = (part, index) => {
  if (part.type === "text") return { choices: [{ delta: { content: part.delta } }] }
  if (part.type === "finish")
    return {
      choices: [{ delta: {}, finish_reason: part.reason }],
      usage: { prompt_tokens: 100, completion_tokens: 10 },
    }
  return {
    choices: [
      {
        delta: {
          tool_calls: [{ index, id: `call_${index}`, function: { name: part.name, arguments: part.arguments } }],
        },
      },
    ],
  }
}

/**
 * A scripted Chat Completions server. Each role is a model of that name, and `flags` points `loop` at them.
 * A script's functions get the request's body. A reply that is itself a function gets the raw response to write.
 */
export const modelServer = async (scripts) => {
  const requests = { agent: [], judge: [], reflection: [] }
  const players = Object.fromEntries(Object.keys(requests).map((role) => [role, playScript(scripts[role])]))
  const url = await serve(async (body, response) => {
    if (!(body?.model in players)) return response.writeHead(404).end()
    requests[body.model].push(body)
    const reply = await players[body.model](body)
    if (typeof reply === "function") return reply(response)
    if (reply instanceof Error)
      return response.writeHead(400).end(JSON.stringify({ error: { message: reply.message } }))
    sendEvents(response, [...replyParts(reply).map(chatChunk), "[DONE]"])
  })
  return {
    url,
    requests,
    flags: ["-m", "compat/agent", "-j", "compat/judge", "-r", "compat/reflection", "--base-url", `${url}/v1`],
  }
}
