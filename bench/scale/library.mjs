// One judged task through the library: node bench/scale/library.mjs BASE_URL OPTIONS_AS_JSON
import { runLoop } from "../../dist/index.js"

const models = { model: "compat/agent", judgeModel: "compat/judge", baseUrl: process.argv[2] }
const { status, reason } = await runLoop({ task: "Do it.", ...models, ...JSON.parse(process.argv[3]) })
console.log(status, reason)
