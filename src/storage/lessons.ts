import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import { Fact, Rule } from "../domain/Knowledge.ts"
import { document, journal } from "./records.ts"

const Texts = Schema.Array(Schema.String)

/** A generation's number, and its rules and lessons as one list. */
export const LessonsInUse = Schema.Struct({ generation: Schema.Number, lessons: Texts })
export type LessonsInUse = typeof LessonsInUse.Type

const file = document("lessons.json", LessonsInUse)

/** It is read at the start of each task, as another process may have changed it. */
export const lessonsInUse = Effect.map(file.read, (stored): LessonsInUse => stored ?? { generation: 0, lessons: [] })

export const writeLessonsInUse = file.write

export const GENERATIONS = "generations"

/** The part of a generation that is the user's. */
export const UserRules = Schema.Struct({
  /** The texts of the rules, which the optimizer never removes. */
  pinned: Texts,
  /** Their checks and sources. Format 1 began without these. */
  rules: Schema.optional(Schema.Array(Rule)),
})

export const rulesOf = ({ pinned, rules = [] }: typeof UserRules.Type): Array<Rule> =>
  pinned.map((text) => rules.find((rule) => rule.text === text) ?? { text })

export const readRules = (generation: number) =>
  generation === 0
    ? Effect.succeed([])
    : Effect.map(document(`${GENERATIONS}/${generation}.json`, UserRules).read, (found) =>
        found ? rulesOf(found) : [],
      )

/** One line for each time that a rule sent work back. */
export const sentBack = journal("sent-back.jsonl", Schema.Struct({ rule: Schema.String, time: Schema.String }))

const factsFile = document("facts.json", Schema.Struct({ facts: Schema.Array(Fact) }))

/** The facts from this user's tasks, oldest first. Some may rest on files that have changed. */
export const readFacts = Effect.map(factsFile.read, (stored) => stored?.facts ?? [])

export const updateFacts = (change: (facts: ReadonlyArray<Fact>) => ReadonlyArray<Fact>) =>
  factsFile.update((stored) => ({ facts: change(stored?.facts ?? []) }))

/** How this user stands to the exported blocks in the repository. */
const Sharing = Schema.Struct({
  /** What they exported, and to which file. */
  exported: Schema.Array(Schema.Struct({ file: Schema.String, text: Schema.String })),
  /** Entries that are not to be used: the user forgot them, they failed, or the agent wrote them. */
  dropped: Texts,
  /** The hashes of the checks that `loop trust` has seen. */
  trusted: Texts,
})
export type Sharing = typeof Sharing.Type

const sharingFile = document("sharing.json", Sharing)
const nothingShared: Sharing = { exported: [], dropped: [], trusted: [] }

export const readSharing = Effect.map(sharingFile.read, (stored) => stored ?? nothingShared)

export const updateSharing = (change: (sharing: Sharing) => Partial<Sharing>) =>
  sharingFile.update((stored = nothingShared) => ({ ...stored, ...change(stored) }))

/** Takes entries of exported blocks out of use. The next export removes them from the file. */
export const dropShared = (texts: ReadonlyArray<string>) =>
  updateSharing(({ dropped }) => ({ dropped: [...new Set([...dropped, ...texts])] }))
