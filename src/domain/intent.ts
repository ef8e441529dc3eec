// What a task's words say of it. These are guesses, so they only choose between courses that are both safe.

// "When I save, it crashes" is a report, so a question word counts only with its verb.
const asks =
  /^\W*((what|why|how|where|when|which|who)('s| (\w+ )?(is|are|was|were|do|does|did|can|should|would))|is|are|does|do (i|we|you)|should (i|we)|explain|describe|summari[sz]e|tell me|list|show|say|translate|(write|give) (me )?an? (\w+ )?(haiku|poem|slogan|summary|message|description)|compare|review|hi|hello|thanks)\b/i
const orders =
  /(^|[.!?,:;]\s+|\b(and|then|please|you)\s+)(fix|add|change|make|implement|rename|remove|delete|update|refactor)\b/i

/** Whether a task wants an answer rather than a change. */
export const isQuestion = (text: string): boolean => {
  const start = text.slice(0, 2000)
  return (asks.test(start) || /^([^\n.]|\.\S)*\?\s*(\n|$)/.test(start)) && !orders.test(start)
}

/** Whether a task says in so many words that files are to change. */
export const ordersChange = (text: string): boolean => orders.test(text.slice(0, 2000)) || isAboutFailingTests(text)

/** Whether a task is about failing tests, so that having failed before excuses none. */
export const isAboutFailingTests = (text: string): boolean =>
  !isQuestion(text) &&
  !/\b(ignore|unrelated|leave|already)\b[^.]{0,40}\b(fail|test)/i.test(text.slice(0, 2000)) &&
  /\b(failing|broken|red) (unit )?(tests?|suite|specs?)\b|\b(tests?|suite|specs?|ci) (is |are |still )?(fail|broken|red\b)|\b(make|get) (all |the |my )*(tests?|suite|ci) (to )?(pass|green)|\bfix (the |my )?(tests?|suite|ci)\b/i.test(
    text.slice(0, 2000),
  )
