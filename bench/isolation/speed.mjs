// Times snapshots and isolation against git itself: node bench/isolation/speed.mjs [FILES] [TRIALS]
import { rmSync } from "node:fs"
import { join } from "node:path"
import { base, call, env, git, letDiskSettle, makeRepository, median, root, startTask, write } from "../support.mjs"

const [files = 50_000, trials = 5] = process.argv.slice(2).map(Number)

const timed = (work) => {
  const began = performance.now()
  work()
  return performance.now() - began
}

const finished = async (run) => {
  const { code, stdout, stderr } = await run.done
  if (code !== 0 || stdout.includes('"failed":true')) throw new Error(`The task failed: ${stdout}${stderr}`)
}

/** From the launch until the model has the result of its first command, which it asks for at once. */
const timeIsolatedStart = async () => {
  await letDiskSettle()
  const run = await startTask(["--isolate"], [call("shell", { command: "test -f src/d0/f0.txt" })])
  await finished(run)
  return run.requests[1]
}

/** From the model's answer to the start of the tests. */
const timeSnapshot = async () => {
  const change = call("write", { path: "src/d0/f0.txt", content: `${Math.random()}\n` })
  const run = await startTask(["--test", "true"], [change])
  let testing
  run.child.stdout.on("data", (chunk) => {
    if (chunk.includes('"type":"testing"')) testing = performance.now() - run.began
  })
  await finished(run)
  return testing - run.requests[1]
}

const timeWorktreeAdd = async () => {
  await letDiskSettle()
  const path = join(base, "worktree")
  const time = timed(() => git("worktree", "add", "-q", "--detach", path))
  git("worktree", "remove", "--force", path)
  return time
}

const report = (name, pairs) => {
  const [ours, gits] = [0, 1].map((side) => median(pairs.map((pair) => pair[side])).toFixed(0))
  const ratios = pairs.map(([own, other]) => own / other)
  const range = `${Math.min(...ratios).toFixed(2)}-${Math.max(...ratios).toFixed(2)}`
  console.log(`${name}: ${ours} ms / ${gits} ms, median ratio ${median(ratios).toFixed(2)} (${range})`)
}

makeRepository(files)
write("src/d0/f0.txt", "uncommitted\n")
write(".git/info/exclude", "out\n")
const [firsts, starts, builts, snapshots] = [[], [], [], []]
for (let trial = 0; trial < trials; trial++) {
  rmSync(join(env.LOOP_HOME, "projects"), { recursive: true, force: true })
  const [first, worktreeAdd, later] = [await timeIsolatedStart(), await timeWorktreeAdd(), await timeIsolatedStart()]
  firsts.push([first, worktreeAdd])
  starts.push([later, worktreeAdd])
  for (let n = 0; n < files / 25; n++) write(`out/d${Math.floor(n / 50)}/f${n}.o`, "output\n".repeat(1000))
  builts.push([await timeIsolatedStart(), worktreeAdd])
  rmSync(join(root, "out"), { recursive: true })
  git("status")
  snapshots.push([await timeSnapshot(), timed(() => git("status"))])
  console.error(`trial ${trial + 1}, ms: ${[first, later, worktreeAdd, ...snapshots[trial]].map(Math.round).join(" ")}`)
}
report("isolated start, a project's first task / git worktree add", firsts)
report("isolated start, later / git worktree add", starts)
report("isolated start, with build output / git worktree add", builts)
report("snapshot after one change / git status", snapshots)
