/** `test` is the command that was detected, if there is one. */
export const configTemplate = (
  test: string | undefined,
) => `# loop's settings. Every key is optional, and \`loop status\` shows those in force.
# In a project, keys that run a command, grant something or name an endpoint apply after \`loop trust\`.

# The agent's model, as provider/model. The judge and reflection follow it unless they are named.
# model: openai/gpt-6.1-sol
# judge_model: openai/gpt-6-luna

# loop runs the tests after each round that changed files. A failure that the task brought vetoes the round.
# ${test ? "This command was detected, and is used unless you set another." : "Without this key, the command is detected."}
# test_command: ${JSON.stringify(test ?? "npm test")}

# Rounds, and the score out of 10 that passes.
# max_iterations: 5
# convergence_threshold: 8

# Limits for one task.
# max_turns: 80
# max_cost: 5

# providers:
#   compat:
#     base_url: http://localhost:8080/v1
#     model: my-model
#     context_window: 32768

# tools:
#   allowed_tools: [read, search, glob]

# sandbox:
#   network: false
#   allow: [npm install]

# Commands of your own, before_tool, after_tool or after_task.
# hooks:
#   after_tool:
#     - command: npx prettier --write "$LOOP_PATH"
#       tools: [edit, write]

# optimizer:
#   enabled: true
`
