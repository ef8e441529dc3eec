import type { Fact } from "../../domain/Knowledge.ts"
import {
  type Chain,
  commandOf,
  haveSameJob,
  isTarget,
  MAX_COMMAND_LENGTH,
  NOT_FOUND,
  type Run,
  readLine,
  runsTests,
  wayOf,
} from "./runs.ts"

// Finds facts in what a task ran. No model takes part: a fact is commands that loop saw, in a fixed sentence.

export interface Discovery extends Pick<Fact, "text" | "evidence"> {
  /** What to run. */
  readonly chain: Chain
}

const SLOW_SECONDS = 10
const MIN_SPEED_UP = 4
const MAX_STEPS = 2

const isSameWay = (a: Run) => (b: Run) => wayOf(a.chain) === wayOf(b.chain)
const hasWorked = ({ outcome }: Run) => outcome === "worked"
const targetsOf = ({ chain }: Run) => chain.at(-1)?.filter(isTarget) ?? []
/** What it installs stays installed, so the next task has no need of it. */
const installs = ({ chain }: Run) => chain.flat().some((word) => /^(install|i|ci|add|sync|venv|download)$/.test(word))

const insteadOfFailure = (chain: Chain, failure: Run): Discovery => {
  const [good, bad] = [commandOf(chain), commandOf(failure.chain)]
  const outcome = failure.obstacle ? `failed (${failure.obstacle})` : "failed"
  return {
    chain,
    text: `\`${good}\` worked, where \`${bad}\` ${outcome}.`,
    evidence: [
      { command: bad, outcome },
      { command: good, outcome: "worked" },
    ],
  }
}

/** Whether `next` got further than the failure for some other reason than an edit to the code. */
const getsPast = (failure: Run, next: Run): boolean =>
  (next.edits === failure.edits || failure.obstacle === NOT_FOUND) &&
  (hasWorked(next) || (failure.obstacle !== undefined && next.obstacle === undefined))

/** Another command did the job, and the one that failed never did. */
const otherCommand = (failure: Run, later: ReadonlyArray<Run>): Discovery | undefined => {
  if (later.filter(isSameWay(failure)).some(hasWorked)) return undefined
  // Leaving out the tests that fail is no way to run them.
  const skipsTests = (run: Run) =>
    failure.testsFailed && !failure.obstacle && targetsOf(run).join() !== targetsOf(failure).join()
  const [best] = later
    .filter((run) => haveSameJob(failure.chain, run.chain) && !installs(run) && !skipsTests(run))
    .filter((run) => getsPast(failure, run))
    .flatMap((run) => later.filter(isSameWay(run)).filter(hasWorked))
    .sort((a, b) => commandOf(a.chain).length - commandOf(b.chain).length)
  return best && insteadOfFailure(best.chain, failure)
}

/** The same command worked once another had been run. */
const stepFirst = (failure: Run, later: ReadonlyArray<Run>): Discovery | undefined => {
  const retries = later.filter(isSameWay(failure))
  const [retry] = retries
  const success = retries.find(hasWorked)
  if (!retry || !success || !getsPast(failure, retry)) return undefined
  const steps = later
    .slice(0, later.indexOf(retry))
    .filter((run) => run.outcome !== "failed" && !haveSameJob(failure.chain, run.chain))
  // With an install among them, there is no telling which step did it.
  if (steps.length === 0 || steps.length > MAX_STEPS || steps.some(installs)) return undefined
  // Each command starts in the working folder, but in one chain a `cd` would hold for the next.
  const place = ({ chain }: Run) => commandOf(chain.filter(([name]) => name === "cd"))
  if (steps.some((step) => place(step) !== "" && place(step) !== place(success))) return undefined
  const parts = [...steps, success].flatMap(({ chain }) => chain)
  const chain = parts.filter((part, index) => parts.findIndex((other) => other.join() === part.join()) === index)
  return insteadOfFailure(chain, failure)
}

const quickerCommand = (slow: Run, all: ReadonlyArray<Run>): Discovery | undefined => {
  const { seconds = 0 } = slow
  if (seconds < SLOW_SECONDS) return undefined
  const isQuick = (run: Run) => (run.seconds ?? seconds) * MIN_SPEED_UP <= seconds
  // The same command again may only have found a warm cache.
  if (all.some((run) => commandOf(run.chain) === commandOf(slow.chain) && isQuick(run))) return undefined
  const quick = all.find((run) => hasWorked(run) && isQuick(run) && haveSameJob(slow.chain, run.chain))
  if (!quick) return undefined
  const took = (run: Run) => ({ command: commandOf(run.chain), outcome: `took ${Math.ceil(run.seconds || 1)} s` })
  const [good, bad] = [took(quick), took(slow)]
  const text = `\`${good.command}\` ${good.outcome}, where \`${bad.command}\` ${bad.outcome}.`
  return { chain: quick.chain, text, evidence: [bad, good] }
}

/** Tests passed with a variable, a step or a program that the agent must have looked up, and that its prompt lacks. */
const lookedUp = (run: Run, prompt: string): Discovery | undefined => {
  const { chain } = run
  const [program = ""] = chain.at(-1) ?? []
  const steps = chain.slice(0, -1).filter((words) => words[0] !== "cd" && !runsTests([words]))
  const hasSetUp = steps.length > 0 || /[=/]/.test(program)
  if (!hasWorked(run) || !runsTests(chain) || !hasSetUp || installs(run) || prompt.includes(wayOf(chain)))
    return undefined
  const command = commandOf(chain)
  return { chain, text: `\`${command}\` ran tests, which passed.`, evidence: [{ command, outcome: "worked" }] }
}

type Worded = Pick<Fact, "text">

/** The command that a fact recommends. It is read from the text, which is all that a team's fact has. */
const recommended = ({ text }: Worded): Chain | undefined => readLine(/`([^`]+)`/.exec(text)?.[1] ?? "")[0]?.chain

/** The way of that command. A task keeps one fact for each. */
export const recommendedWay = (fact: Worded): string | undefined => {
  const chain = recommended(fact)
  return chain && wayOf(chain)
}

/** Whether the last time that a task did as a fact says, it failed. */
export const hasFailed = (fact: Worded, runs: ReadonlyArray<Run>): boolean => {
  const way = recommendedWay(fact)
  // The command that comes last may have been run by itself since, with its steps done already.
  const lastTry = runs.findLastIndex(({ chain }) => wayOf(chain) === way)
  const recovered = runs.slice(lastTry).some((run) => hasWorked(run) && way?.endsWith(`&& ${wayOf(run.chain)}`))
  return runs[lastTry]?.outcome === "failed" && !recovered
}

/** What a task had to find out, from the commands that it ran. It had been told `prompt` and the `known` facts. */
export const discover = (runs: ReadonlyArray<Run>, prompt = "", known: ReadonlyArray<Worded> = []) => {
  const afterFailures = runs.flatMap((run, index) => {
    const later = runs.slice(index + 1)
    return run.outcome === "failed" && !installs(run) ? (stepFirst(run, later) ?? otherCommand(run, later) ?? []) : []
  })
  const compared = [...afterFailures, ...runs.flatMap((run) => quickerCommand(run, runs) ?? [])]
  // One way to run the tests is enough, and an earlier task may have left one.
  const needsOne = compared.length === 0 && !known.some((fact) => runsTests(recommended(fact) ?? []))
  const found = (needsOne ? runs.flatMap((run) => lookedUp(run, prompt) ?? []).slice(-1) : compared).filter(
    (each) => each.evidence.every(({ command }) => command.length <= MAX_COMMAND_LENGTH) && !hasFailed(each, runs),
  )
  return found.filter((each, index) => found.findIndex(({ chain }) => wayOf(chain) === wayOf(each.chain)) === index)
}
