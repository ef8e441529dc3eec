import { type ChildProcess, spawn } from "node:child_process"
import { once } from "node:events"
import { setTimeout as wait } from "node:timers/promises"
import type { Transport } from "@modelcontextprotocol/sdk/shared/transport.js"
import type { Variables } from "../../../domain/Environment.ts"
import { ReadBuffer, serializeMessage } from "./mcpClient.vendor.ts"

export interface Program {
  readonly command: string
  readonly args: ReadonlyArray<string>
  readonly cwd: string
  readonly env: Variables
}

const PATIENCE_MS = 300

/**
 * The SDK's own transport shares our process group, so Ctrl-C would kill the server, and on closing it signals
 * only its child, which leaves the real server behind `npx` running. This one gives the server a group of its own.
 */
export const stdioTransport = ({ command, args, cwd, env }: Program, onStderr: (text: string) => void): Transport => {
  const buffer = new ReadBuffer()
  let child: ChildProcess | undefined
  let ended: Promise<unknown> = Promise.resolve()
  let closing: Promise<void> | undefined

  const stop = async () => {
    child?.stdin?.end()
    for (const signal of ["SIGTERM", "SIGKILL"] as const) {
      await Promise.race([ended, wait(PATIENCE_MS, undefined, { ref: false })])
      try {
        if (child?.pid) process.kill(-child.pid, signal)
      } catch {
        break // Nothing is left of the group.
      }
    }
    transport.onclose?.()
  }

  const receive = (chunk: Buffer) => {
    try {
      buffer.append(chunk)
    } catch {
      onStderr("\nIt sent a message of over 10 MB.")
      return void transport.close()
    }
    for (;;) {
      try {
        const message = buffer.readMessage()
        if (!message) return
        transport.onmessage?.(message)
      } catch {
        // Servers often log to their output by mistake. Such a line is skipped.
      }
    }
  }

  const transport: Transport = {
    start: async () => {
      child = spawn(command, args, { cwd, env, detached: true })
      ended = once(child, "close").catch(() => {})
      child.stdin?.on("error", () => {})
      child.stdout?.on("data", receive)
      child.stderr?.setEncoding("utf8").on("data", onStderr)
      child.on("exit", () => transport.close())
      await once(child, "spawn")
    },
    send: async (message) => void child?.stdin?.write(serializeMessage(message)),
    close: () => {
      closing ??= stop()
      return closing
    },
  }
  return transport
}
