// How much the brief delays the first request: this build and another take turns, in a repository of FILES files.
// Usage: node bench/brief.mjs FILES OTHER_BIN, where OTHER_BIN is built with a `startBrief` that does nothing.
import { utimesSync } from "node:fs"
import { join } from "node:path"
import { base, bin, makeRepository, median, root, startTask, write } from "./support.mjs"

const WARM_UPS = 2
const RUNS = 31

const [files, otherBin] = process.argv.slice(2)
makeRepository(Number(files))
write("package.json", '{"scripts": {"test": "node --test"}}')
// Git reads every file that is as new as its index, which holds only just after a checkout.
const later = new Date(Date.now() + 2000)
utimesSync(join(root, ".git/index"), later, later)

const builds = [bin, otherBin].map((program, index) => ({ program, home: join(base, `home${index}`), times: [] }))
for (let run = 0; run < WARM_UPS + RUNS; run++) {
  for (const { program, home, times } of builds) {
    const { requests, done } = await startTask([], [], { program: [program], variables: { LOOP_HOME: home } })
    await done
    if (run >= WARM_UPS) times.push(requests[0])
  }
}
const [withBrief, without] = builds.map(({ times }) => median(times).toFixed(1))
console.log(`${files} files: ${withBrief} ms to the first request with the brief, ${without} without`)
