const common = new Set(
  `a an the and or but not no of to in on at by for from with as is are was were be been it its this that these those there
then than so if when while which who what how why i we you my our your me us they them their do does did has have had can
could should would will just only also still even any all some more very too please fix bug wrong instead get got give
def self return func function const let var import export none nil null true false err else new assert equal test`.split(
    /\s+/,
  ),
)

const stem = (word: string) =>
  word.length <= 3
    ? word
    : word
        .replace(/ies$/, "y")
        .replace(/(?<=\w{3})(ing|ed|(?<!s)s)$/, "")
        .replace(/(?<=\w{3})e$|(?<=([^ls]))\1$/, "")

/** The words of prose or code, so that "rounded prices" meets `roundPrice` and `round_price`. */
export const termsOf = (text: string): Array<string> =>
  (text.match(/\p{Lu}?\p{Ll}+|\p{Lu}+(?!\p{Ll})|\d{2,}/gu) ?? [])
    .map((word) => word.toLowerCase())
    .filter((word) => word.length > 1 && !common.has(word))
    .map(stem)

/** Okapi BM25: how well each document matches the query, scaled so that the best has 1. */
export const relevance = (
  query: ReadonlyArray<string>,
  documents: ReadonlyArray<ReadonlyArray<string>>,
): Array<number> => {
  const wanted = new Set(query)
  const counts = documents.map((terms) => {
    const count = new Map<string, number>()
    for (const term of terms) if (wanted.has(term)) count.set(term, (count.get(term) ?? 0) + 1)
    return count
  })
  const rarity = new Map(
    [...wanted].map((term) => {
      const holders = counts.filter((count) => count.has(term)).length
      return [term, Math.log(1 + (documents.length - holders + 0.5) / (holders + 0.5))]
    }),
  )
  const meanLength = documents.reduce((sum, terms) => sum + terms.length, 0) / documents.length || 1
  const scores = counts.map((count, index) => {
    const damping = 1.2 * (0.25 + (0.75 * (documents[index]?.length ?? 0)) / meanLength)
    return [...count].reduce((sum, [term, times]) => sum + ((rarity.get(term) ?? 0) * times) / (times + damping), 0)
  })
  const best = scores.reduce((most, score) => Math.max(most, score), 0)
  return scores.map((score) => score / (best || 1))
}
