/** Words that look like code: in backticks, called, or with a dot, slash, underscore, digit or capital inside. */
const namesIn = (text: string): Array<string> =>
  [...text.matchAll(/(`?)([\w$]+(?:[./-][\w$]+)*)(\(?)/g)].flatMap(([, quoted, word = "", called]) =>
    word.length > 3 && /[a-z]/i.test(word) && (quoted || called || /[./_\d]|[a-z][A-Z]/.test(word)) ? word : [],
  )

/** Finds lessons that are one task's answer: they name something that it asks for, and that no other task has met. */
export const makeSingleTaskCheck = () => {
  const askedFor = new Set<string>()
  /** The one group that has met a name, or null once there are more. */
  const metBy = new Map<string, string | null>()

  const noteRun = (group: string, text: string): void => {
    for (const name of namesIn(text)) metBy.set(name, metBy.has(name) && metBy.get(name) !== group ? null : group)
  }
  const noteTask = (group: string, text: string): void => {
    noteRun(group, text)
    for (const name of namesIn(text)) askedFor.add(name)
  }
  const isAboutOneTask = (lesson: string): boolean =>
    namesIn(lesson).some((name) => askedFor.has(name) && metBy.get(name) !== null)

  return { noteTask, noteRun, isAboutOneTask }
}
