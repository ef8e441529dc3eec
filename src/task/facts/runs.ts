import * as Either from "effect/Either"
import { parse } from "shell-quote"
import type { Action } from "../../domain/Episode.ts"
import { argumentsOf } from "../../domain/Message.ts"
import { basename } from "../../domain/path.ts"
import { shellWord } from "../../host/tests/folder.ts"
import { isTestFile } from "../judge/evidence.ts"

// Reads what a task ran, and how each command went, from its tool calls.

/** Simple commands that each had to succeed, as in `cd web && npm test`. Each is a list of words. */
export type Chain = ReadonlyArray<ReadonlyArray<string>>

export interface Run {
  readonly chain: Chain
  /** `unclear`: a pipe or a later command hid its exit code, and its output does not tell. */
  readonly outcome: "worked" | "failed" | "unclear"
  /** Why it could not even start on its job, in `loop`'s own words. */
  readonly obstacle: string | undefined
  /** Its output speaks of tests that failed. */
  readonly testsFailed: boolean
  readonly seconds: number | undefined
  /** How many times the agent had edited files by then. */
  readonly edits: number
}

const among = (list: string) => {
  const words = new Set(list.split(" "))
  return (word = "") => words.has(word)
}

const looksAround = among(
  "cat diff echo env file find git grep head less ls nl printf pwd readlink rg sed set sleep sort stat tail tee test tree true type uniq wc which command awk cut [",
)
const branches = among("if for while until case !")
const setsUp = among("cd source . export unset")
const editsFiles =
  /\b(sed|perl)\s+-\w*i|(^|[\s;&|])(mv|cp|rm|mkdir|touch|chmod|ln|patch|tee)\s|<<|(?<![\d&>=-])>>?\s*(?![&>]|\/dev\/|\/tmp\/)\S|\bgit\s+(apply|checkout|restore|stash|reset)\b/

/** A word that can say nothing to a model. A fact holds no other, so it cannot smuggle in an instruction. */
const plainWord = /^[\w./:=@+,*$[\]-]+$/
const MAX_WORDS = 16
export const MAX_COMMAND_LENGTH = 160

export const commandOf = (chain: Chain): string =>
  chain.map((words) => words.map((word) => (/[*$]/.test(word) ? word : shellWord(word))).join(" ")).join(" && ")

interface Part {
  /** The operator before it. */
  readonly after: string
  readonly words: Array<string>
  /** It writes to a file of the project, or is a script that is given in the line. */
  edits: boolean
}

const heredoc = /<<-? *["']?(\w+)["']?(.*)\n(?:.*\n)*?[ \t]*\1$/gm
const keepsOutput = /\s(2>&1|[12&]?>>? ?\/(dev|tmp)\/[\w./-]+)(?=$|[\s;|&])/g

/** The simple commands of a line. A line with `||`, an `if`, a loop, a subshell or a comment has none that can be vouched for. */
const partsOf = (line: string): Array<Part> => {
  let part: Part = { after: ";", words: [], edits: false }
  const parts = [part]
  const bare = line.replace(heredoc, "> script$2").replace(keepsOutput, " ").replaceAll("\n", " ; ")
  const tokens = Either.try(() => parse(bare, (name) => `$${name}`))
  for (const token of Either.getOrElse(tokens, () => [])) {
    if (typeof token === "string") part.words.push(token)
    else if ("pattern" in token) part.words.push(token.pattern)
    else if ("op" in token && [">", ">>"].includes(token.op)) part.edits = true
    else if ("op" in token && ["&&", ";", "|"].includes(token.op)) {
      part = { after: token.op, words: [], edits: false }
      parts.push(part)
    } else return []
  }
  return parts.some(({ words }) => branches(words[0])) ? [] : parts.filter(({ words }) => words.length > 0)
}

/** The lint, build and format commands that follow a line's tests. Whether they work says nothing of the tests. */
const checksAfterTests = (parts: ReadonlyArray<Part>): Array<Part> => {
  const jobsDone = parts.map(({ words }) => (looksAround(words[0]) ? undefined : jobOf(words)))
  const tests = jobsDone.lastIndexOf("test")
  return tests < 0 ? [] : parts.filter((_, index) => index > tests && jobsDone[index] !== undefined)
}

/**
 * What each statement of a line is there to do, without its edits and its looking around. `isHidden`: the line's exit
 * code is another command's. `isLast`: not even a command after `&&` follows it. `sharesOutput`: other checks follow it.
 */
export const readLine = (line: string, folder?: string) => {
  const parts = partsOf(line).filter(({ words: [name, to] }) => !(name === "cd" && (to === "." || to === folder)))
  const checks = checksAfterTests(parts)
  const isWork = (part: Part) =>
    !(part.edits || looksAround(part.words[0]) || editsFiles.test(`${part.words.join(" ")} `) || checks.includes(part))
  const statements: Array<Array<Part>> = []
  for (const part of parts) {
    if (part.after === ";" || statements.length === 0) statements.push([])
    if (isWork(part)) statements.at(-1)?.push(part)
  }
  return statements.flatMap((own, index) => {
    const last = own.at(-1)
    if (!last || setsUp(last.words[0]) || own.some(({ after }) => after === "|")) return []
    const setUp = statements.slice(0, index).flatMap((earlier) => earlier.filter(({ words }) => setsUp(words[0])))
    const chain = [...setUp, ...own].map(({ words }) =>
      ["timeout", "time"].includes(words[0] ?? "") ? untimed(words) : words,
    )
    if (chain.flat().length > MAX_WORDS || !chain.flat().every((word) => plainWord.test(word))) return []
    const rest = parts.slice(parts.indexOf(last) + 1)
    const isHidden = rest.some(({ after }) => after !== "&&")
    return { chain, isHidden, isLast: rest.length === 0, sharesOutput: checks.length > 0 }
  })
}

const untimed = ([name, ...rest]: ReadonlyArray<string>) => rest.slice(name === "timeout" ? 1 : 0)

export const NOT_FOUND = "command not found"

const obstacles: ReadonlyArray<readonly [RegExp, string]> = [
  [/command not found|: not found$|Missing script|No rule to make target|^bash: .*No such file/im, NOT_FOUND],
  [
    /No module named|Cannot find (module|package)|MODULE_NOT_FOUND|ImportError|Failed to (resolve|load)/,
    "missing module",
  ],
  [/no required module provides|does not contain main module|go\.mod file not found|\bundefined: /, "did not build"],
  [/No such file or directory|ENOENT|could not find `Cargo\.toml`/, "missing file"],
  [/Permission denied/, "permission denied"],
  [/Could not resolve host|name resolution|EAI_AGAIN|ENETUNREACH|Network is unreachable/, "no network"],
  [/unrecognized (arguments|option)|unknown (option|flag)|bad option/i, "unknown option"],
  [/\[timed out after/, "timed out"],
]
const failingTests =
  /\b[1-9]\d* (failed|failing)\b|passed, [1-9]\d* error|^\s*(--- )?FAIL(ED)?\b|^\s*not ok\b|^[#ℹ] fail [1-9]/m
const errors = /\b[1-9]\d* errors?\b|^\s*(\w*error|npm (error|ERR!)|make.*\*\*\*)|Traceback \(most/im
const success = /\b[1-9]\d* (passed|passing)\b|^(ok|OK|PASS)\b|^[#ℹ] fail 0|BUILD SUCCESS|test result: ok/m

const outcomeOf = (
  { failed, result }: Action,
  { isHidden, isLast, sharesOutput }: ReturnType<typeof readLine>[number],
  obstacle?: string,
) => {
  if (!isHidden && (isLast || !failed)) return failed ? "failed" : "worked"
  if (failingTests.test(result) || (!sharesOutput && errors.test(result))) return "failed"
  if (success.test(result)) return "worked"
  return obstacle && !sharesOutput ? "failed" : "unclear"
}

const lineOf = (action: Action): string => {
  const { command } = argumentsOf(action)
  return action.tool === "shell" && typeof command === "string" ? command : ""
}

/** `if [ -x PATH ]; then A; else B; fi`, with PATH and A as its groups. */
const ifFileIsThere =
  /\bif (?:\[\[?|test) -[defx] ([\w./-]+)(?: \]\]?)?[;\n]\s*then\s+([^;\n]+)[;\n]\s*(?:else\s[^;\n]+[;\n]\s*)?fi\b/g

/** The paths whose presence chose a branch of the agent's commands. */
export const pathsTestedFor = (actions: ReadonlyArray<Action>): Array<string> =>
  actions.flatMap((action) => [...lineOf(action).matchAll(ifFileIsThere)].map(([, path = ""]) => path))

/**
 * The commands that the agent ran to get something done, in order. `folder` is the working folder. `present` are those
 * of `pathsTestedFor` that were there all along, which tells the branch that ran.
 */
export const runsOf = (actions: ReadonlyArray<Action>, folder: string, present: ReadonlyArray<string> = []) => {
  let edits = 0
  return actions.flatMap((action): Array<Run> => {
    const { unsandboxed, job } = argumentsOf(action)
    const line = lineOf(action).replace(
      ifFileIsThere,
      (whole, path: string, branch: string, at: number, all: string) =>
        present.includes(path) && !/\bcd /.test(all.slice(0, at).replace(`cd ${folder} `, "")) ? branch : whole,
    )
    if (action.denied || job) return []
    if (editsFiles.test(line) || (["edit", "write"].includes(action.tool) && !action.failed)) edits++
    const statements = readLine(line, folder)
    const obstacle = obstacles.find(([sign]) => sign.test(action.result))?.[1]
    return statements.map((statement, index) => {
      const { chain, isHidden } = statement
      // The output is taken for the last statement's, unless another could have written the same.
      const isAmbiguous = isHidden && statements.some((other) => other !== statement && haveSameJob(other.chain, chain))
      const isTold = index === statements.length - 1 && !isAmbiguous
      const outcome = isTold ? outcomeOf(action, statement, obstacle) : "unclear"
      return {
        chain,
        outcome,
        obstacle: outcome === "failed" ? obstacle : undefined,
        testsFailed: failingTests.test(action.result),
        // An approval's wait and other statements would count in its time.
        seconds: unsandboxed || statements.length > 1 ? undefined : (action.seconds ?? 0),
        edits,
      }
    })
  })
}

const selectsTests = among("-k -t -g -run --grep --deselect --ignore --test-name-pattern --testNamePattern --tests")
const changesOnlyOutput =
  /^(--|-[qvxs]+|-r[a-zA-Z]+|--(tb|color|reporter|maxfail)=.*|--(quiet|verbose|silent|no-header))$/

/** Whether a word picks some of the tests. */
export const isTarget = (word: string, index: number, words: ReadonlyArray<string>): boolean =>
  selectsTests(word.replace(/=.*/, "")) ||
  selectsTests(words[index - 1]) ||
  (index > 0 && !word.includes("=") && (word === "tests" || word.includes("::") || isTestFile(word)))

/** The way in which a chain does its job. Runs that differ only in which tests they pick have the same. */
export const wayOf = (chain: Chain): string =>
  chain
    .map((words) => words.filter((word, index) => !isTarget(word, index, words) && !changesOnlyOutput.test(word)))
    .map((words) => words.join(" "))
    .join(" && ")

const jobs = [
  ["test", "tests?|pytest|unittest|jest|vitest|mocha|ava|tap|tox|nox|rspec|phpunit|ctest|nextest|runtests"],
  ["lint", "lint|eslint|ruff|flake8|clippy|vet|mypy|pyright"],
  ["format", "fmt|gofmt|prettier|black"],
  ["build", "build|compile|tsc"],
].map(([name, words]) => ({ name, sign: new RegExp(`(^|[^a-z])(${words})([^a-z]|$)`, "i") }))

/** The first word that names a job decides, so `eslint test/a.js` is no test run. */
const jobOf = (words: ReadonlyArray<string>): string | undefined =>
  words
    .filter((word) => !word.includes("="))
    .flatMap((word, index) => jobs.find(({ sign }) => sign.test(index === 0 ? basename(word) : word))?.name ?? [])[0]

const saysNoJob = among("run exec npm npx pnpm yarn bun node python python3 uv poetry bash sh make go cargo .")

export const runsTests = (chain: Chain): boolean => jobOf(chain.at(-1) ?? []) === "test"

/** Whether two chains are after the same thing: both run tests, say, or both name one script. */
export const haveSameJob = (a: Chain, b: Chain): boolean => {
  const [one = [], other = []] = [a, b].map((chain) => chain.at(-1))
  const names = (words: ReadonlyArray<string>) =>
    words.filter((word) => !word.startsWith("-") && !saysNoJob(basename(word))).map((word) => basename(word))
  return (
    jobOf(one) === jobOf(other) && (jobOf(one) !== undefined || names(one).some((name) => names(other).includes(name)))
  )
}
