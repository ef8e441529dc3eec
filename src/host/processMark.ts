import { readFileSync } from "node:fs"

/** When a process started, where the system tells. It sets a process apart from a later one with the same id. */
const startTime = (pid: number): string => {
  try {
    const fields = readFileSync(`/proc/${pid}/stat`, "latin1").split(") ").at(-1)?.split(" ") ?? []
    return fields[0] === "Z" ? "ended" : (fields[19] ?? "")
  } catch {
    return ""
  }
}

let ownMark: string | undefined

/** Stands for this process in a file's name, so that others can tell when the file has been abandoned. */
export const processMark = (): string => {
  ownMark ??= `${process.pid}-${startTime(process.pid)}`
  return ownMark
}

/** Whether the process whose mark starts this name is still running. */
export const isRunning = (marked: string): boolean => {
  const [pid, started] = marked.split("-")
  try {
    return process.kill(Number(pid), 0) && startTime(Number(pid)) === started
  } catch {
    return false
  }
}
