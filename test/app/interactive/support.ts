/** A reply that a test lets go of when it is ready. */
export const gate = () => {
  let open: (reply: unknown) => void
  const reply = new Promise((resolve) => {
    open = resolve
  })
  return { reply, open }
}

/** What a request's model was last told. */
export const lastSaid = (request) => request.messages.at(-1).content

export const patiently = { timeout: 30_000 }
