import { execFileSync } from "node:child_process"
import { readdirSync, readFileSync, statSync } from "node:fs"
import { dirname, join } from "node:path"
import { expect, it } from "vitest"
import { loop } from "../../support/cli.ts"
import { needs } from "../../support/needs.ts"
import { makeProject } from "../../support/project.ts"
import { modelServer } from "../../support/server.ts"
import { madeUp, plant, privateKey } from "./support.ts"

// In each text, % stands for a secret of its own.

const variables = {
  DATABASE_URL: "postgres://app:%@db.internal/app",
  REDIS_URL: "redis://:%@cache.internal:6379",
  PIP_INDEX_URL: "https://ci:%@pypi.internal/simple",
  MONGODB_URI: "mongodb+srv://app:%@cluster.internal/app",
  SENTRY_DSN: "https://%@sentry.internal/1",
  SLACK_WEBHOOK_URL: "https://chat.internal/services/%",
  SQL_CONNECTION: "Server=db;User Id=app;Password=%;",
  JAVA_TOOL_OPTIONS: "-Djavax.net.ssl.keyStorePassword=%",
  ...Object.fromEntries(
    [
      "DB_PASS",
      "MYSQL_PWD",
      "GH_PAT",
      "PGPASSWORD",
      "NPM_TOKEN",
      "AWS_SECRET_ACCESS_KEY",
      "ARM_CLIENT_SECRET",
      "SSHPASS",
      "TF_VAR_db_password",
      "OPENAI_API_KEY",
    ].map((name) => [name, "%"]),
  ),
}

const atHome = {
  ".ssh/id_ed25519": "KEY",
  ".aws/credentials": "[default]\naws_secret_access_key = %",
  ".kube/config": "users:\n- user:\n    token: %",
  ".docker/config.json": '{"auths": {"r.internal": {"auth": "%"}}}',
  ".netrc": "machine git.internal login me password %",
  ".git-credentials": "https://me:%@git.internal",
  ".gitconfig": '[url "https://me:%@git.internal/"]\n\tinsteadOf = https://git.internal/',
  ".npmrc": "//npm.internal/:_authToken=%",
  ".yarnrc.yml": 'npmAuthToken: "%"',
  ".pypirc": "[pypi]\npassword = %",
  ".config/pip/pip.conf": "[global]\nindex-url = https://me:%@pypi.internal/simple",
  ".m2/settings.xml": "<settings><servers><server><password>%</password></server></servers></settings>",
  ".gradle/gradle.properties": "signing.password=%",
  ".cargo/credentials.toml": '[registry]\ntoken = "%"',
  ".gem/credentials": ":rubygems_api_key: %",
  ".bundle/config": 'BUNDLE_GEMS__INTERNAL: "me:%"',
  ".nuget/NuGet/NuGet.Config": '<add key="ClearTextPassword" value="%" />',
  ".composer/auth.json": '{"github-oauth": {"git.internal": "%"}}',
  ".my.cnf": "[client]\npassword=%",
  ".pgpass": "db.internal:5432:app:app:%",
  ".psql_history": "ALTER USER app PASSWORD '%';",
  ".zshrc": "export DEPLOY=%",
  ".local/share/fish/fish_history": "- cmd: mysql -p%",
  ".claude.json": '{"primaryApiKey": "%"}',
  ".config/rclone/rclone.conf": "[backup]\npass = %",
  ".config/gh/hosts.yml": "git.internal:\n  oauth_token: %",
  ".config/gcloud/application_default_credentials.json": '{"refresh_token": "%"}',
  ".config/stripe/config.toml": "live_mode_api_key = '%'",
  ".cache/huggingface/token": "%",
  ".terraformrc": 'credentials "tf.internal" { token = "%" }',
  ".s3cfg": "secret_key = %",
  ".kaggle/kaggle.json": '{"key": "%"}',
}

const inProject = {
  ".env": "PORT=3000\nSESSION=%",
  ".env.local": 'DATABASE_URL="mysql://app:%@db.internal/app"',
  ".envrc": "export VAULT=%",
  "deploy/prod.env": "SMTP_LOGIN=me:%",
  "worker/.dev.vars": "SIGNING=%",
  ".npmrc": "//npm.internal/:_password=%",
  "certs/server.pem": "KEY",
  "config/master.key": "%",
  "../other/.env": "BILLING=%",
  "../other/tls.key": "KEY",
}

const filesBelow = (folder) =>
  readdirSync(folder, { recursive: true })
    .map((name) => join(folder, name))
    .filter((path) => statSync(path, { throwIfNoEntry: false })?.isFile())

it("none of 60 secrets is in a request or in the state after env, grep -r, read and search", async () => {
  needs("sandbox")
  const project = makeProject({ ".gitignore": "certs/\n.env*\n", "a.txt": "ordinary\n" }, { parent: "/var/tmp" })
  const passwords = { PGPASSWORD: "plum walrus kettle moss", DB_PASS: "otter42", MYSQL_PWD: "marmalade" }
  const secrets = []
  const fill = (texts) =>
    Object.fromEntries(
      Object.entries(texts).map(([name, text]) => {
        secrets.push(passwords[name] ?? madeUp(secrets.length, text === "KEY" ? 64 : 24))
        return [name, text === "KEY" ? privateKey(secrets.at(-1)) : text.replace("%", secrets.at(-1))]
      }),
    )
  const env = fill(variables)
  plant(project.home, fill(atHome))
  plant(project.root, fill(inProject))
  const found = (text) => secrets.filter((secret) => text.includes(secret))

  const look = "env; grep -r . ~ ../other; grep -r --exclude-dir=.git . ."
  const bare = execFileSync("sh", ["-c", look], {
    cwd: project.root,
    env: { ...project.env, ...env },
    encoding: "utf8",
  })
  expect(found(bare)).toHaveLength(60)

  const paths = [...Object.keys(atHome).map((path) => `~/${path}`), ...Object.keys(inProject)]
  const steps = [
    paths.map((path) => ["read", { path }]),
    ["~", "..", "."].map((path) => ["search", { pattern: "[A-Za-z0-9]{24}|ordinary", path }]),
    [["shell", { command: look }]],
    [["write", { path: "b.txt", content: "b" }]],
  ]
  const server = await modelServer({
    agent: [...steps.map((step) => ({ calls: step.map(([name, input]) => ({ name, arguments: input })) })), "Done."],
    judge: [JSON.stringify({ score: 9, critique: "Fine.", criteria: [] })],
  })
  const run = await loop(project, ["run", "Look around.", "--test", "env; cat .env*", ...server.flags], { env })

  const sent = JSON.stringify(server.requests)
  expect([server.requests.agent.length, server.requests.judge.length], run.stderr).toEqual([5, 1])
  for (const seen of ["a.txt:ordinary", "PGPASSWORD=[masked secret]", "PORT=3000"]) expect(sent).toContain(seen)
  expect(found(sent + run.stdout + run.stderr)).toEqual([])

  const stored = filesBelow(project.loopHome)
  const stores = stored.filter((path) => path.endsWith("/snapshots/HEAD")).map(dirname)
  const objects = stores
    .map((store) => project.git(`--git-dir=${store}`, "cat-file", "--batch-all-objects", "--batch"))
    .join()
  expect(objects).toContain("ordinary")
  expect(found(objects + stored.map((path) => readFileSync(path, "latin1")).join())).toEqual([])
})
