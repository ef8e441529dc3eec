/** `loop learned export` writes the lessons between these, for other agents. */
export const LESSONS_START = "<!-- loop:lessons:start -->"
export const LESSONS_END = "<!-- loop:lessons:end -->"

const block = new RegExp(`^${LESSONS_START}$.*?^${LESSONS_END}$\\n*`, "ms")

/** `loop` has the lessons in use already. A copy would repeat them, outlive a rollback and spoil a replay without them. */
export const withoutExportedLessons = (text: string): string => text.replace(block, "")
