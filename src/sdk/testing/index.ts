export { memoryStorage } from "../../storage/memory.ts"
export { memoryFileSystem } from "./memoryFileSystem.ts"
export { call, type Script, type ScriptedReply, scriptedModel, verdict } from "./scripted.ts"
export { type TestOptions, testLayer } from "./testLayer.ts"
