// How each agent is started. `files` go under its temporary home. No agent is told which file to change.
const WINDOW = 8192

const events = (output) =>
  output.split("\n").flatMap((line) => {
    try {
      return [JSON.parse(line)]
    } catch {
      return []
    }
  })

export const agents = {
  loop: ({ bin, task, model, url }) => ({
    argv: [process.execPath, bin, "run", task.text, "-m", `ollama/${model}`, "--base-url", url, "--json"],
    report: (output) => {
      const result = events(output).findLast((event) => event?.type === "result")
      return { claimed: result?.status === "passed", status: result?.status ?? null }
    },
  }),

  aider: ({ bin, task, model, url }) => {
    const name = `ollama_chat/${model}`
    const metadata = { max_input_tokens: WINDOW, litellm_provider: "ollama_chat", mode: "chat" }
    return {
      argv: [
        ...[bin, "--model", name, "--yes-always", "--message", task.text, "--test-cmd", task.test, "--auto-test"],
        ...["--map-tokens", "1024", "--no-auto-commits", "--no-gitignore", "--no-pretty", "--no-detect-urls"],
        ...["--no-check-update", "--no-analytics", "--no-show-release-notes", "--no-show-model-warnings"],
      ],
      env: { OLLAMA_API_BASE: url, LITELLM_LOCAL_MODEL_COST_MAP: "True" },
      files: {
        ".aider.model.settings.yml": [{ name, use_repo_map: true, extra_params: { num_ctx: WINDOW } }],
        ".aider.model.metadata.json": { [name]: metadata },
        // With no fresh copy of this list, aider tries to download one.
        ".aider/caches/model_prices_and_context_window.json": { [name]: metadata },
      },
    }
  },

  pi: ({ bin, task, model, url }) => {
    const models = [{ id: model, contextWindow: WINDOW, maxTokens: 400 }]
    const compat = { supportsDeveloperRole: false, supportsReasoningEffort: false }
    const ollama = { baseUrl: `${url}/v1`, api: "openai-completions", apiKey: "none", compat, models }
    return {
      argv: [bin, "--provider", "ollama", "--model", model, "-p", task.text],
      env: { PI_OFFLINE: "1", PI_SKIP_VERSION_CHECK: "1", PI_TELEMETRY: "0" },
      files: {
        ".pi/agent/models.json": { providers: { ollama } },
        // Its default reserve is larger than this whole window.
        ".pi/agent/settings.json": { compaction: { reserveTokens: 1024, keepRecentTokens: 3000 } },
      },
    }
  },
}
