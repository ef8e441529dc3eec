import type { Variables } from "./Environment.ts"

/** Fills in `${NAME}` and `${NAME:-default}`, and notes the names that have no value. */
export const expander = (env: Variables, missing: Set<string>) => (text: string) =>
  text.replace(/\$\{(?:env:)?(\w+)(?::-([^}]*))?\}/g, (whole, name: string, fallback?: string) => {
    const value = fallback === undefined ? env[name] : env[name] || fallback
    if (value === undefined) missing.add(name)
    return value ?? whole
  })

/** Headers as variables, for `Secrets` to tell by their names which hold a key. */
export const headerVariables = (headers: Readonly<Record<string, string>>): Variables =>
  Object.fromEntries(
    Object.entries(headers).map(([name, value]) => [
      name.replace(/auth\w*/i, "TOKEN"),
      value.replace(/^(Bearer|Basic) /i, ""),
    ]),
  )
