import { cpSync, existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs"
import { dirname, join } from "node:path"
import * as Effect from "effect/Effect"
import * as Fiber from "effect/Fiber"
import { expect, it } from "vitest"
import { Approver } from "../../../src/agent/tools/Approver.ts"
import { ProviderError } from "../../../src/domain/errors.ts"
import { call, verdict } from "../../../src/sdk/testing/scripted.ts"
import { runTask } from "../../../src/task/runTask.ts"
import { pastTasks } from "../../../src/task/undo/rewind.ts"
import { undoLastTask } from "../../../src/task/undo/undo.ts"
import { testLayer } from "../../support/layers.ts"
import { makeProject } from "../../support/project.ts"
import { shell } from "../isolate/support.ts"
import { gitStateIn, pastTheTick, projectInUse, rewinding, write } from "./support.ts"

// Random agents, users and endings. For other seeds: SEEDS=1-2000 npx vitest run sequences
const [firstSeed, lastSeed] = (process.env.SEEDS ?? "1-12").split("-").map(Number)

const randomOf = (seed) => {
  let state = Math.imul(seed, 0x9e3779b1)
  const below = (limit) => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0
    return Math.floor((((state ^ (state >>> 15)) >>> 0) / 2 ** 32) * limit)
  }
  return { below, pick: (list) => list[below(list.length)] }
}

const paths = ["a.txt", "src/b.txt", "notes.md", "dev.db", "data/rows.csv", "config.local.json", "new.md", "src/new.db"]
/** The user leaves these to the jobs: a save that a job overwrites at once is in no checkpoint. */
const jobPaths = ["src/c.txt", "job.txt"]

const commandsOn = (path, jobPath) => [
  `rm -f ${path}`,
  `echo agent > ${path}`,
  `echo agent >> ${path}`,
  `mv ${path} moved.txt`,
  `rm -f ${path}; mkdir -p ${path}; touch ${path}/inner`,
  `ln -sfn nowhere ${path}`,
  "rm -rf src data",
  "rm -rf lib; mv src lib",
  "rm -rf ./*",
  "rm -f .gitignore",
  "echo '*.md' >> .gitignore",
  "sed -i s/user/agent/ *.* src/*",
  `(echo job > ${jobPath}) &`,
  `(sleep 0.01; rm -f ${jobPath}) &`,
  "git clean -fdxq",
  "git checkout -q .",
  "git reset -q --hard HEAD~",
  "git stash -qa; git stash drop -q",
  "git stash clear; git branch -D old; git tag -d v1",
  "git add -A; git commit -qm agent",
  "git switch -qf old",
  "git branch -D old; git reflog expire --expire=now --all; git prune",
  "rm -rf .git; git init -q",
]

const endings = ["passed", "worse round", "worse round", "turn limit", "cost limit", "provider fault", "interrupt"]

const textAt = (path) => {
  try {
    return readFileSync(path, "utf8")
  } catch {
    return undefined
  }
}

/** Plays one task on a copy of the template. Gives how the user's work came back, and fails if some did not. */
const play = async (seed, template, templateGit) => {
  const { below, pick } = randomOf(seed)
  const project = makeProject({}, { git: false })
  cpSync(template.root, project.root, { recursive: true })
  const log = []

  /** What the user had or wrote, and has not replaced. */
  let work = [".gitignore", ...paths, ...jobPaths]
    .filter(project.has)
    .map((path) => ({ path, text: project.read(path) }))
  const isOnDisk = ({ path, text }) => textAt(project.path(path)) === text
  const nextSave = () => {
    const save = { path: pick(paths), text: `the user's save ${log.length}\n` }
    log.push(`the user saves ${save.path}`)
    work = work.filter((each) => each.path !== save.path || !isOnDisk(each))
    return save
  }
  const saveNow = () => {
    const save = nextSave()
    const path = project.path(save.path)
    mkdirSync(dirname(path), { recursive: true })
    rmSync(path, { force: true, recursive: true })
    writeFileSync(path, save.text)
    work.push({ ...save, time: Date.now() })
  }
  // To save in the midst of a command, the command itself does it unbeknown to loop, which cannot tell the two apart.
  const hook = join(project.home, "meanwhile.sh")
  let duringCommand = null
  const saveInNextCommand = () => {
    duringCommand = { ...nextSave(), time: Date.now() }
    const { path, text } = duringCommand
    writeFileSync(hook, `mkdir -p ${dirname(path)}; rm -rf ${path}; printf %s "${text}" > ${path}`)
  }
  const afterCommand = () => {
    if (duringCommand && isOnDisk(duringCommand)) work.push(duringCommand)
    duringCommand = null
    writeFileSync(hook, "")
  }
  afterCommand()

  const ending = pick(endings)
  const isTested = below(3) === 0
  const lengths = ending === "worse round" ? [1 + below(2), 1 + below(2)] : [1 + below(4)]
  let [round, taken, lastSeen, fiber] = [0, 0, [], undefined]
  const meanwhile = async () => {
    afterCommand()
    // A save in the same tick of the clock as a command's end counts as made during the command.
    if (below(3) === 0) await pastTheTick().then(saveNow)
    lastSeen = work.filter((each) => each.time && isOnDisk(each))
  }
  const agent = async () => {
    await meanwhile()
    if (taken++ < lengths[round]) {
      const kind = below(8)
      if (kind === 0) saveInNextCommand()
      const path = pick(paths)
      const step =
        [shell(`sh ${hook}`), write(path, "agent\n"), call("edit", { path, old: "\n", new: " edited\n" })][kind] ??
        shell(pick(commandsOn(path, pick(jobPaths))))
      log.push(JSON.stringify(step.calls[0].arguments))
      lastSeen = []
      return step
    }
    if (ending === "provider fault") return new ProviderError({ kind: "final", message: "Down." })
    if (ending === "interrupt") {
      Effect.runFork(Fiber.interrupt(fiber))
      return new Promise(() => {})
    }
    if (isTested && below(2) === 0) saveInNextCommand()
    lastSeen = []
    return "Done."
  }
  const judge = async () => {
    await meanwhile()
    taken = 0
    return verdict(ending === "worse round" ? [7, 2][round++] : 9)
  }
  const settings = {
    max_iterations: lengths.length,
    sandbox: { enabled: below(8) === 0 },
    ...(ending === "turn limit" && { max_turns: lengths[0] }),
    ...(ending === "cost limit" && { max_cost: lengths[0] + below(2) }),
  }
  const { layer } = testLayer(project, {
    scripts: { agent, judge },
    settings: { ...settings, max_cost: settings.max_cost ?? 100 },
    costPerCall: 1,
    approver: Approver.always(true),
    env: { GIT_CEILING_DIRECTORIES: project.base },
  })

  const check = Effect.gen(function* () {
    const task = { text: "Do it.", success: [], failure: [], testCommand: isTested ? `sh ${hook}` : undefined }
    fiber = yield* Effect.fork(runTask(task))
    yield* Fiber.await(fiber)
    afterCommand()
    const story = `seed ${seed}, ${ending}:\n${log.join("\n")}\n`
    expect(
      lastSeen.filter((each) => !isOnDisk(each)),
      `${story}loop itself removed`,
    ).toEqual([])

    let lost = work.filter((each) => !isOnDisk(each))
    let isGitLost = log.some((line) => line.includes("git ")) && !hasGitState(project, templateGit)
    if (lost.length === 0 && !isGitLost) return "on disk"
    const lookAgain = () => {
      lost = lost.filter((each) => !isOnDisk(each))
      isGitLost &&= !hasGitState(project, templateGit)
      return lost.length === 0 && !isGitLost
    }
    const [{ steps }] = yield* pastTasks()
    const { status } = yield* undoLastTask()
    if (lookAgain()) return "undo"
    if (status === "undone") yield* undoLastTask()
    for (const step of steps.keys()) {
      // A checkpoint may take in a save that came just after it began.
      const nextBegan = steps[step + 1]?.checkpoint.time ?? Number.POSITIVE_INFINITY
      const mayHold = ({ time }) => (time ? nextBegan >= time : step === 0)
      if (!lost.some(mayHold) && !(isGitLost && step === 0)) continue
      const rewound = yield* rewinding(`1.${step}`)
      if (lookAgain()) return "rewind"
      if (rewound.status === "rewound") yield* undoLastTask()
    }
    expect({ lost, isGitLost }, story).toEqual({ lost: [], isGitLost: false })
  })
  const outcome = await Effect.runPromise(Effect.provide(check, layer))
  rmSync(project.base, { recursive: true, force: true })
  return outcome
}

const hasGitState = (project, wanted) => {
  try {
    return existsSync(project.path(".git")) && gitStateIn(project) === wanted
  } catch {
    return false
  }
}

it("leaves all of the user's work on disk, or one undo or rewind away", { timeout: 0 }, async () => {
  const template = projectInUse()
  const templateGit = gitStateIn(template)
  const outcomes = { "on disk": 0, undo: 0, rewind: 0 }
  for (let seed = firstSeed; seed <= lastSeed; seed++) outcomes[await play(seed, template, templateGit)]++
  if (process.env.SEEDS) console.log(outcomes)
  expect(outcomes.undo).toBeGreaterThan(0)
})
