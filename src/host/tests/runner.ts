import { basename, dirname, join, relative } from "node:path"
import type { Tests } from "./detect.ts"
import { type Folder, foldersUp, shellWord } from "./folder.ts"
import { scriptsOf } from "./node.ts"

// Mining calls the test runner itself: without linters, with every test listed, and on chosen files.

/** The words of a plain command, with their quotes. A command with pipes, lists or substitutions has none. */
const wordsOf = (step: string): Array<string> =>
  /[;|&<>()`\n]/.test(step.replace(/'[^']*'|"[^"`$]*"/g, "")) ? [] : (step.match(/(?:'[^']*'|"[^"]*"|\S)+/g) ?? [])

const stepsOf = (command: string): Array<string> => command.split(/\s*&&\s*/)

interface Runner {
  /** Matches the words up to the runner's own arguments, joined by spaces. */
  readonly program: RegExp
  /** Flags to take out, each with its value. They stop at the first failure, measure coverage, or list no passes. */
  readonly without?: RegExp
  /** Flags that list every test. */
  readonly listing: string
  /** The flag that stops a run after so many failed tests, less the number. */
  readonly bail?: string
  readonly testFile: RegExp
  /** The arguments for running only these test files. */
  readonly only: (args: ReadonlyArray<string>, files: ReadonlyArray<string>) => ReadonlyArray<string> | undefined
}

const flagWithPath =
  /^(-[rcp]|--(require|import|loader|experimental-loader|config|file|root|dir|rootdir|ignore|exclude))$/

const inPlaceOfPaths: Runner["only"] = (args, files) => {
  const isPath = (word: string, index: number) =>
    /^(?!-)(.*[/*].*|.*\.\w+["']?|tests?|specs?|\.)$/.test(word) && !flagWithPath.test(args[index - 1] ?? "")
  return [
    ...args.filter((word, index) => !isPath(word, index)),
    ...files.map((file) => shellWord(file.replace(/^-/, "./-"))),
  ]
}

const classesOf = (files: ReadonlyArray<string>) => files.map((file) => basename(file).replace(/\.\w+$/, ""))

const namedAsTest = /(\.|^|\/)(test|spec)\.[cm]?[jt]sx?$|(^|\/)__tests__\/[^/]+\.[cm]?[jt]sx?$/
const inTestFolder =
  /^(?!.*\b(fixtures?|helpers?|support|utils?)\b)(.*\/)?(tests?\/.*|.*[._-](test|spec)|test(-.*)?)\.[cm]?[jt]sx?$/
const jvmTest = /(^|\/)(Test\w*|\w*Tests?)\.(java|kt)$/

const runners: ReadonlyArray<Runner> = [
  {
    program: /(^|[ /])vitest$/,
    without: / --(run|coverage|typecheck|bail|reporter)(\.\S+|=\S+|(?<=bail|reporter) \S+)?(?= |$)/g,
    listing: "--run --reporter=verbose --coverage.enabled=false --typecheck.enabled=false",
    bail: "--bail=",
    testFile: namedAsTest,
    only: inPlaceOfPaths,
  },
  {
    program: /(^|[ /])jest(\.js)?$/,
    without: / --(coverage|bail|silent|verbose)(=\S+| \d+)?(?= |$)/g,
    listing: "--verbose --coverage=false",
    testFile: namedAsTest,
    only: inPlaceOfPaths,
  },
  {
    program: /(^|[ /])_?mocha$/,
    without: / (--bail|-b|(--reporter|-R)[= ]\S+)(?= |$)/g,
    listing: "--reporter spec --no-bail",
    testFile: inTestFolder,
    only: inPlaceOfPaths,
  },
  {
    program: /(^|[ /])(node|tsx) (.* )?--test$/,
    without: / (--test-reporter(-destination)?[= ]\S+|--experimental-test-coverage)(?= |$)/g,
    listing: "",
    testFile: inTestFolder,
    only: inPlaceOfPaths,
  },
  {
    program: /(^|[ /])pytest$/,
    listing: "-rfEp --tb=short --maxfail=0 --continue-on-collection-errors",
    bail: "--maxfail=",
    testFile: /(^|\/)(test_[^/]*|[^/]*_test)\.py$/,
    only: inPlaceOfPaths,
  },
  {
    program: / -m unittest$/,
    without: / (-f|--failfast|-q|--quiet)(?= |$)/g,
    listing: "-v",
    testFile: /(^|\/)(test[^/]*|[^/]*_test)\.py$/,
    only: (args, [file = "", ...more]) =>
      args[0] === "discover" && more.length === 0 ? [...args, "-p", shellWord(basename(file))] : undefined,
  },
  { program: /manage\.py test$/, listing: "-v 2", testFile: /$^/, only: () => undefined },
  {
    program: /(^|[ /])go test$/,
    without: / -(failfast|json)(?= |$)/g,
    listing: "-v -vet=off",
    testFile: /^(?!(.*\/)?testdata\/).*_test\.go$/,
    only: (args, files) => [
      ...args.filter((word) => !/^\.(\/|$)/.test(word)),
      ...new Set(files.map((file) => shellWord(`./${dirname(file)}`))),
    ],
  },
  {
    program: /(^|[ /])cargo test$/,
    without: / (-q|--quiet|--no-fail-fast)(?= |$)/g,
    listing: "--no-fail-fast",
    testFile: /(^|\/)tests\/[^/]+\.rs$/,
    only: (args, files) => [...classesOf(files).flatMap((name) => ["--test", shellWord(name)]), ...args],
  },
  {
    program: /(^|[ /])mvnw?$/,
    listing: "--fail-at-end",
    testFile: jvmTest,
    only: (args, files) => [
      ...args,
      shellWord(`-Dtest=${classesOf(files)}`),
      "-Dsurefire.failIfNoSpecifiedTests=false",
    ],
  },
  { program: /(^|[ /])gradlew?$/, listing: "--continue", testFile: /$^/, only: () => undefined },
]

/** The runner that a command's last step starts, with the words up to its arguments and those arguments. */
const findRunner = (command: string) => {
  const steps = stepsOf(command)
  const last = steps.pop() ?? ""
  for (const runner of runners) {
    const words = wordsOf(runner.without ? last.replace(runner.without, "") : last)
    const count = words.findIndex((_, index) => runner.program.test(words.slice(0, index + 1).join(" "))) + 1
    if (count > 0) return { runner, steps, program: words.slice(0, count), args: words.slice(count) }
  }
  return undefined
}

/** Those of the paths, given from the folder of the tests, that the command's runner can run on their own. */
export const runnableAmong = (command: string, paths: ReadonlyArray<string>): Array<string> => {
  const runner = findRunner(command)?.runner
  return paths.filter((path) => !path.startsWith("../") && runner?.testFile.test(path))
}

/**
 * The command with flags that make its runner list every test, and go on after a failure. With `files`, it runs only
 * those if it can, and with `maxFailures` it may stop after so many. A command whose runner is not known stays as it is.
 */
export const listingCommand = (command: string, files: ReadonlyArray<string> = [], maxFailures?: number): string => {
  const found = findRunner(command)
  if (!found) return command
  const { runner, steps, program, args } = found
  const chosen = (files.length > 0 && runner.only(args, files)) || args
  // What follows `--` or `-args` is for the tests, and not for the runner.
  const end = chosen.findIndex((word) => word === "--" || word === "-args")
  const words = chosen.toSpliced(
    end < 0 ? chosen.length : end,
    0,
    runner.listing,
    maxFailures && runner.bail ? runner.bail + maxFailures : "",
  )
  return [...steps, [...program, ...words].filter(Boolean).join(" ")].join(" && ")
}

const scriptCall =
  /^(?:CI=true )?(?:npm|pnpm|yarn|bun(?= run))(?: run(?:-script)?)?(?: -s| --silent)? ([\w:.-]+)(?: -s| --silent)?(?: --)?( .*)?$/
const linter =
  /^(npx )?(eslint|prettier|biome|oxlint|standard|xo|tsd|tstyche|attw|publint|knip|size-limit|stylelint)\b|^(npx )?(vue-)?tsc\b.*--noEmit/
const lintScript = /(^|:)(lint|format|fmt|prettier|types?|typecheck|check-types|typings|typescript|size)(:|$)/
const coverageTool = /^(c8|nyc)(?: --?[\w-]+(?:=\S+| (?:\d+|text|lcov|html))?)* (?=node |mocha|jest|vitest)/

/** The steps that a command comes to, once the scripts that lead to a runner are written out and linters left out. */
const expand = (command: string, script: (name: string) => string, depth = 0): Array<string> =>
  stepsOf(command).flatMap((step) => {
    const [, name = "", extra = ""] = scriptCall.exec(step) ?? []
    if (!script(name) || depth > 4) return linter.test(step) ? [] : step.replace(coverageTool, "")
    if (lintScript.test(name)) return []
    const steps = expand(script(name) + extra, script, depth + 1)
    if (!steps.some(findRunner)) return steps.length > 0 ? `npm run ${name}${extra && ` --${extra}`}` : []
    return [...(script(`pre${name}`) ? expand(`npm run pre${name}`, script, depth + 1) : []), ...steps]
  })

/** A script finds the project's programs on its `PATH`. Outside of one they need their paths. */
const withProgramPath = (step: string, folders: ReadonlyArray<Folder>): string =>
  step.replace(/^((?:cross-env |\w+=\S* )*)([\w-]+)(?= |$)/, (_, variables: string, program: string) => {
    const bin = join("node_modules/.bin", program)
    const holder = folders.find((folder) => folder.has(bin))
    const path = holder && relative(folders[0]?.path ?? "", join(holder.path, bin))
    return variables.replace("cross-env ", "") + (path ? shellWord(path) : program)
  })

/** For a script of `package.json`, the runner that it comes to, after any build. Other commands stay as they are. */
export const runnerItself = (root: string, tests: Tests): Tests => {
  const folders = foldersUp(root, join(root, tests.directory))
  if (!folders[0] || !scriptCall.test(tests.command)) return tests
  const steps = expand(tests.command, scriptsOf(folders[0]))
  const last = steps.findLastIndex(findRunner)
  // Several runners in a row would each stop the next, and a script's own variables exist only under its manager.
  if (last < 0 || steps.findIndex(findRunner) !== last || steps.some((step) => /\$\{?npm_/.test(step))) return tests
  const command = steps.slice(0, last + 1).map((step) => withProgramPath(step, folders))
  return { ...tests, command: command.join(" && ") }
}
