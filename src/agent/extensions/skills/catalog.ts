import entries from "./catalog.json" with { type: "json" }

export interface CatalogEntry {
  readonly name: string
  readonly description: string
  /** On GitHub, as `owner/name`. */
  readonly repository: string
  readonly path: string
  readonly tags: ReadonlyArray<string>
}

export const catalog: ReadonlyArray<CatalogEntry> = entries

export const catalogEntry = (name: string): CatalogEntry | undefined =>
  catalog.find((entry) => entry.name === name.toLowerCase())

/** The entries that have every word somewhere. */
export const searchCatalog = (words: ReadonlyArray<string>): Array<CatalogEntry> => {
  const wanted = words.join(" ").toLowerCase().split(/\s+/)
  return catalog.filter(({ name, description, repository, tags }) => {
    const text = [name, description, repository, ...tags].join(" ").toLowerCase()
    return wanted.every((word) => text.includes(word))
  })
}
