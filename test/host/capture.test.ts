import { expect, it } from "vitest"
import { makeCapture } from "../../src/host/shell/capture.ts"

it.each(["", "a", "ab", "abc"])("cuts a long output between characters, with %j at its ends", (padding) => {
  const capture = makeCapture(() => "/dev/null")
  capture.add(Buffer.from(padding + "😀".repeat(90_000) + padding))
  expect(capture.text()).toMatch(new RegExp(`^${padding}😀{4999,5000}\n\\[… cut .*\n😀{4999,5000}${padding}$`, "u"))
})
