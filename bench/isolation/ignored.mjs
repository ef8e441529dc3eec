// Times a task's first write beside dependencies and ignored data: node bench/isolation/ignored.mjs [OTHER_BIN]
import { randomBytes } from "node:crypto"
import { base, bin, call, makeRepository, median, startTask, write } from "../support.mjs"

const TRIALS = 11
const bins = [bin, ...process.argv.slice(2)]

makeRepository(1000)
write(".gitignore", "node_modules\ndata\nuploads\n*.db\n")
for (let n = 0; n < 30_000; n++) write(`node_modules/p${n % 1500}/lib/${n}.js`, `${n}`)
// The database and the uploads fit in a checkpoint, and the data does not.
const megabyte = randomBytes(2 ** 20)
for (let n = 0; n < 950; n++) write(`data/d${n % 10}/${n}.bin`, megabyte)
for (let n = 0; n < 500; n++) write(`uploads/${n}.jpg`, randomBytes(100_000))
write("dev.db", randomBytes(25 * 2 ** 20))

/** From the launch until the model has the result of a write, which it asks for at once. */
const timeFirstWrite = async (program, index) => {
  const change = call("write", { path: `new-${Math.random()}.txt`, content: "new\n" })
  const run = await startTask([], [change], { program: [program], variables: { LOOP_HOME: `${base}/loop-${index}` } })
  const { code, stdout, stderr } = await run.done
  if (code !== 0 || stdout.includes('"failed":true')) throw new Error(`The task failed: ${stdout}${stderr}`)
  return run.requests[1]
}

const times = bins.map(() => [])
for (let trial = 0; trial <= TRIALS; trial++) {
  for (const [index, program] of bins.entries()) times[index].push(await timeFirstWrite(program, index))
}
for (const [index, [first, ...later]] of times.entries())
  console.log(
    `${bins[index]}: a project's first task ${first.toFixed(0)} ms, a later one ${median(later).toFixed(0)} ms`,
  )
