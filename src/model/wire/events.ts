import * as Chunk from "effect/Chunk"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import * as Stream from "effect/Stream"
import { createParser } from "eventsource-parser"
import { messageOf, ProviderError } from "../../domain/errors.ts"
import { parseJson } from "../../domain/json.ts"
import type { Endpoint } from "../Provider.ts"
import { garbled } from "../validatePart.ts"
import { failure } from "./failures.ts"

/**
 * Turns one reply's events into parts. A reader is plain code: it throws a `ProviderError` for an error that the
 * provider reports, and anything else that it throws means that the event was garbled.
 */
export interface Reader<Event, Part> {
  readonly read: (event: Event) => ReadonlyArray<Part>
  /** What is held back until the stream is over. */
  readonly end?: () => ReadonlyArray<Part>
  /** Reads a reply that came as one JSON object, from a server that does not stream. Gives nothing if it is no reply. */
  readonly readWhole?: (body: string) => ReadonlyArray<Part> | undefined
}

const guarded = <Part>(read: () => ReadonlyArray<Part>) =>
  Effect.try({
    try: () => Chunk.unsafeFromArray(read()),
    catch: (error) => (error instanceof ProviderError ? error : garbled(messageOf(error))),
  })

/** Runs a new reader over a stream. */
export const readWith =
  <Event, Part>(makeReader: () => Reader<Event, Part>) =>
  (events: Stream.Stream<Event, ProviderError>): Stream.Stream<Part, ProviderError> =>
    Stream.suspend(() => {
      const { read, end = () => [] } = makeReader()
      // A whole chunk at a time: a step of the stream for each event would cost more than reading it.
      const parts = Stream.mapChunksEffect(events, (chunk) =>
        guarded(() => Chunk.toReadonlyArray(chunk).flatMap((event) => read(event))),
      )
      return Stream.concat(parts, Stream.flatMap(guarded(end), Stream.fromChunk))
    })

/** Runs a new reader over the data of each server-sent event. */
export const readEvents = <Part>(endpoint: Endpoint, makeReader: () => Reader<string, Part>) =>
  readWith<string, Part>(() => {
    const reader = makeReader()
    const ready: Array<string> = []
    const parser = createParser({ onEvent: ({ data }) => data && ready.push(data) })
    let opening = ""
    let json = ""
    return {
      read: (text) => {
        if (opening.length < 4000) opening += text
        if (/^\s*\{/.test(opening)) json += text
        parser.feed(text)
        return ready.splice(0).flatMap((data) => reader.read(data))
      },
      end: () => {
        // An error in plain JSON, or a web page, under a status of 200.
        if (/^\s*(\[\s*)?\{\s*"(type":\s*")?error"/.test(opening)) throw failure(endpoint, 200, opening)
        if (!/^\s*[[{<]/.test(opening)) return reader.end?.() ?? []
        const whole = Option.isSome(parseJson(json)) && reader.readWhole?.(json)
        if (whole) return whole
        const message = `${endpoint.provider} did not answer with a stream of events. Check the base URL.`
        throw new ProviderError({ kind: "final", message })
      },
    }
  })
