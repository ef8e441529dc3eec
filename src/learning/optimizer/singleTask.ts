const WORD = /[\w$]+(?:[./-][\w$]+)*/g
const looksLikeCode = /[./_\d]|[a-z][A-Z]/
const markBefore = /(`|\b(function|method|implement|implementing) )$/i
const markAfter = /^(\(| (function|method)\b)/i

/** The names of code in a text: words that look like it, are quoted or called, or are said to be a function. */
const namesIn = (text: string): Array<string> =>
  [...text.matchAll(WORD)].flatMap(({ 0: word, index }) => {
    const [before, after] = [text.slice(Math.max(0, index - 14), index), text.slice(index + word.length).slice(0, 10)]
    const isQuoted = /['"‘“]$/.test(before) && /^['"’”]/.test(after)
    const isName = isQuoted || looksLikeCode.test(word) || markBefore.test(before) || markAfter.test(after)
    return isName && word.length > 2 && /[a-z]/i.test(word) ? word : []
  })

/** For each name, the one group of tasks that has it, or null once there are more. */
type Owners = Map<string, string | null>

const addTo = (owners: Owners, group: string, names: ReadonlyArray<string>): void => {
  for (const name of names) owners.set(name, owners.has(name) && owners.get(name) !== group ? null : group)
}

/**
 * Finds lessons that are one task's answer. They name the function that it alone is about, or something else of its
 * text or solution that no other task has met.
 */
export const makeSingleTaskCheck = (
  tasks: ReadonlyArray<{ readonly group: string; readonly text: string; readonly solution?: string | undefined }>,
  options: { readonly withSolutions: boolean },
) => {
  const subjects: Owners = new Map()
  const met: Owners = new Map()
  const own = new Set<string>()
  for (const { group, text, solution = "" } of tasks) {
    // Other tasks may well call such a function. A lesson on how to write it is still of no use to them.
    addTo(
      subjects,
      group,
      namesIn(text).filter((name) => solution.includes(`${name}(`)),
    )
    const names = namesIn(options.withSolutions ? `${text}\n${solution}` : text)
    addTo(met, group, names)
    for (const name of names) own.add(name)
  }
  return {
    noteRun: (group: string, feedback: string): void => addTo(met, group, namesIn(feedback)),
    isAboutOneTask: (lesson: string): boolean =>
      namesIn(lesson).some((name) => Boolean(subjects.get(name)) || (own.has(name) && met.get(name) !== null)),
  }
}
