import { availableParallelism } from "node:os"
import { defineConfig } from "vitest/config"
import { leftOut } from "./test/support/leftOut.ts"

export default defineConfig({
  test: {
    include: ["test/**/*.test.ts"],
    reporters: ["default", leftOut],
    globalSetup: "test/support/codeCache.ts",
    // Tests spend much of their time waiting for git, shells and terminals, so even two cores keep three busy.
    maxWorkers: Math.max(3, availableParallelism() - 1),
    testTimeout: 60_000,
    hookTimeout: 120_000,
    // For tests that keep the real environment. See test/support/project.ts.
    env: { LOOP_PROBE: "off", AWS_EC2_METADATA_DISABLED: "true" },
  },
})
