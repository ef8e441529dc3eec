import { describe, expect, it } from "@effect/vitest"
import * as Effect from "effect/Effect"
import * as FastCheck from "effect/FastCheck"
import { Environment } from "../../../src/domain/Environment.ts"
import { MASK, Secrets } from "../../../src/host/Secrets.ts"
import { withoutLogins } from "../../../src/host/secrets/values.ts"
import { runScripted, useTool } from "../../support/layers.ts"
import { makeProject } from "../../support/project.ts"
import { asTests, madeUp, plant, privateKey, sh, textOf, withSecrets } from "./support.ts"

const secretsOf = (env) =>
  Effect.runSync(Secrets.pipe(Effect.provide(Secrets.layer), Effect.provideService(Environment, env)))
const screen = (text, env = {}) => Effect.runPromise(secretsOf(env).screen(text))

describe("a variable", () => {
  const random = madeUp("variable")

  it.each([
    ["DATABASE_URL", "postgres://app:%@db/app", "tiger7"],
    ["REDIS_URL", "redis://:%@cache:6379", random],
    ["PIP_INDEX_URL", "https://ci:%@pypi.internal/simple", "p%40ss-w0rd-here"],
    ["REPO", "https://%@git.internal/a.git", random],
    ["DB_PASS", "%", "hunter2"],
    ["MYSQL_PWD", "%", "sunshine"],
    ["GH_PAT", "%", random],
    ["PGPASSWORD", "%", "correct horse battery staple"],
    ["SQL", "Server=db;Password=%;Encrypt=true", "Tr0ub4dor_3x"],
    ["JAVA_OPTS", "-Xmx1g -Dkeystore.password=% -ea", "winter-is-coming"],
    ["ALERT_WEBHOOK", "https://chat.internal/hooks/%", random],
    ["ANTHROPIC_CUSTOM_HEADERS", "Authorization: Bearer %", random],
  ])("%s has its secret masked, and no more", async (name, form, secret) => {
    const value = form.replace("%", secret)
    expect(await screen(`${name}=${value}\n`, { [name]: value })).toBe(`${name}=${form.replace("%", MASK)}\n`)
  })

  it.each([
    ["KEYCLOAK_URL", "http://localhost:8080"],
    ["OPENAI_API_KEY", "test-key"],
    ["SECRET_KEY", "change-me-in-production"],
    ["DATABASE_URL", "postgres://postgres:postgres@localhost/app"],
    ["TOKEN_URL", "https://login.internal/oauth2/token"],
    ["MAX_TOKENS", "4096"],
    ["TOKENIZERS_PARALLELISM", "false"],
    ["SSH_AUTH_SOCK", `/tmp/ssh-${madeUp("socket", 12)}/agent.1`],
    ["PWD", `/work/${random}`],
    ["CACHE_KEY", "user_profile"],
    ["GITHUB_SHA", madeUp("sha", 40, "0123456789abcdef")],
  ])("%s is no secret", async (name, value) => {
    expect(await screen(`${name}=${value}`, { [name]: value })).toBe(`${name}=${value}`)
  })

  it("that is a plain word is masked only beside its name", async () => {
    expect(await screen("DB_PASS=sunshine\nconst sunshine = 1", { DB_PASS: "sunshine" })).toBe(
      `DB_PASS=${MASK}\nconst sunshine = 1`,
    )
  })

  it("of several lines is masked line by line", async () => {
    const lines = [madeUp(1, 40), madeUp(2, 40)]
    expect(await screen(`1\t${lines[0]}\n2\t${lines[1]}`, { SIGNING_KEY: lines.join("\n") })).toBe(
      `1\t${MASK}\n2\t${MASK}`,
    )
  })
})

describe("a key's shape", () => {
  it.each([
    ["ghp", "_", 36],
    ["glpat", "-", 20],
    ["npm", "_", 36],
    ["dckr_pat", "_", 27],
    ["sk_live", "_", 24],
    ["shpat", "_", 32],
    ["lin_api", "_", 40],
  ])("%s is masked under no name", async (prefix, separator, length) => {
    expect(await screen(`use "${prefix}${separator}${madeUp(prefix, length)}".`)).toBe(`use "${MASK}".`)
  })

  it("of a private key is masked in numbered lines, when cut short, and inside JSON that stays valid", async () => {
    const line = madeUp("pem", 64)
    const key = privateKey(line)
    expect(await screen(key.replace(/^/gm, "12\t").slice(0, 110))).not.toContain(line)
    expect(
      JSON.parse(secretsOf({}).mask(JSON.stringify({ key })))
        .key.split("\n")
        .slice(1, 3),
    ).toEqual([MASK, MASK])
  })

  it.each([
    `ghp_${"x".repeat(36)}`,
    ["AKIA", "IOSFODNN7", "EXAMPLE"].join(""),
    '<div class="sk-folding-cube-animation-delay">',
    "const token = await getAccessToken2(password)",
    "password: config.database.password,",
    "postgres://user:pass@localhost/db",
    `"integrity": "sha512-${madeUp("hash", 86)}=="`,
  ])("is not seen in %s", async (text) => {
    expect(await screen(text)).toBe(text)
  })

  it("costs no more than linear time in text that nearly matches", async () => {
    for (const unit of ["key=", "a://b:", "token", "sk-", "-----BEGIN PRIVATE KEY----- ", 'password="', "a1"]) {
      const text = `${unit.repeat(100_000 / unit.length)} `
      expect((await screen(text)).length).toBeGreaterThan(0)
    }
  })

  it("masks a known secret wherever it stands, and masking twice changes nothing", () => {
    const secret = madeUp("anywhere")
    const { mask } = secretsOf({ DEPLOY_TOKEN: secret })
    const holds = (before, after) => {
      const masked = mask(before + secret + after)
      return !masked.includes(secret) && mask(masked) === masked
    }
    FastCheck.assert(FastCheck.property(FastCheck.string(), FastCheck.string(), holds), { seed: 1 })
  })
})

it.each([
  [
    "//npm.internal/:_authToken=%\nregistry=https://npm.internal",
    "//npm.internal/:_authToken=\nregistry=https://npm.internal",
  ],
  ["<id>corp</id><password>%</password>", "<id>corp</id><password></password>"],
  ['[registry]\ntoken = "%"', '[registry]\ntoken = ""'],
  ["index-url = https://ci:%@pypi.internal/simple", "index-url = https://pypi.internal/simple"],
  ['<add key="ClearTextPassword" value="%" />', '<add key="ClearTextPassword" value="" />'],
  ["[user]\nsigningkey = 3AA5C34371567BD2", "[user]\nsigningkey = 3AA5C34371567BD2"],
])("a tool's config keeps all but its login: %s", (text, expected) => {
  expect(withoutLogins(text.replace("%", madeUp("login")))).toBe(expected)
})

describe("in a project", () => {
  const secret = madeUp("dotenv")

  it.live.each([".env", "api/.env", "ignored/prod.env"])(
    "a value of %s is masked in a log, before any command",
    (path) =>
      withSecrets(
        {
          committed: { ".gitignore": "ignored/\n" },
          untracked: { [path]: `\uFEFFSESSION=${secret}\r\n`, "debug.log": `sent ${secret}\n` },
        },
        function* () {
          expect(yield* textOf("read", { path: "debug.log" })).toContain(`sent ${MASK}`)
        },
      ),
  )

  it.live("the first request has no known secret, be it in the instructions or in the task", () =>
    Effect.gen(function* () {
      const project = makeProject({ "AGENTS.md": `Log in with ${secret}.` })
      plant(project.root, { ".env": `ADMIN_PASSWORD=${secret}\n` })
      const { requests } = yield* runScripted(
        project,
        { text: `Why: bad login ${secret}` },
        { scripts: { agent: ["Done."] }, settings: { judge: false } },
      )
      expect(JSON.stringify(requests)).toContain(`bad login ${MASK}`)
      expect(JSON.stringify(requests)).not.toContain(secret)
    }),
  )

  it.live("a secret that the user saves during a task is masked from then on", () =>
    withSecrets({ untracked: { ".env": "PORT=1\n" } }, function* (project) {
      yield* textOf("read", { path: "." })
      plant(project.root, { ".env": `SESSION=${secret}\n`, "debug.log": secret })
      expect(yield* textOf("read", { path: "debug.log" })).not.toContain(secret)
    }),
  )

  it.live("code is left alone where it repeats a .env file, and can be edited", () => {
    const sample = madeUp("sample")
    const lines = [
      '"http://localhost:8080"',
      '"test-key"',
      '"acme-storefront"',
      `"${sample}"`,
      `const token = "${madeUp("fixture")}"`,
    ]
    const dotenv = `KEYCLOAK_URL=http://localhost:8080\nOPENAI_API_KEY=test-key\nDB_PASSWORD=acme-storefront\nAPP_KEY=${sample}\n`
    return withSecrets(
      {
        committed: { "app.js": lines.join("\n"), ".env.example": `APP_KEY=${sample}\n` },
        untracked: { ".env": dotenv },
      },
      function* (project) {
        expect(yield* sh("cat app.js")).toContain(lines.join("\n"))
        expect(yield* textOf("read", { path: "app.js" })).not.toContain(MASK)
        yield* useTool("edit", { path: "app.js", old: '"test-key"', new: '"other"' })
        expect(project.read("app.js")).toContain('"other"')
      },
    )
  })

  it.live("the committed values of .env.test are fixtures, and the user's own in it are not", () => {
    const fixtures = `SMTP_PASSWORD=test_smtp_password\nAPP_SECRET=${madeUp("committed")}\n`
    const untracked = { "test/.env.test": `${fixtures}OWN_TOKEN=${secret}\n` }
    return withSecrets({ committed: { "test/.env.test": fixtures }, untracked }, function* () {
      expect(yield* sh("cat test/.env.test")).toContain(`${fixtures}OWN_TOKEN=${MASK}`)
    })
  })

  it.live("a random password in an uncommitted config is masked, but not one that the model made up", () =>
    withSecrets({ untracked: { "local.json": `{"password": "${secret}"}` } }, function* () {
      expect(yield* textOf("read", { path: "local.json" })).toContain(`{"password": "${MASK}"}`)
      const content = `const token = "${madeUp("own")}"`
      yield* useTool("write", { path: "a.test.js", content })
      expect(yield* textOf("read", { path: "a.test.js" })).toContain(content)
    }),
  )

  it.live("a mask lands in no file, by any tool", () =>
    withSecrets({ committed: { a: "one\n", b: `${MASK} two\n` } }, function* (project) {
      for (const [name, input] of [
        ["shell", { command: `cat > a <<'END'\nkey = ${MASK}\nEND` }],
        ["write", { path: "a", content: MASK }],
        ["edit", { path: "a", old: "one", new: MASK }],
        ["edit", { path: "b", old: "two", new: MASK }],
      ])
        expect(yield* useTool(name, input), name).toMatchObject({ failed: true })
      expect(project.git("status", "--short")).toBe("")
    }),
  )

  it.live("tests get the files and variables that they need, and no model's key", () =>
    withSecrets(
      {
        untracked: { ".env": `TOKEN=${secret}\n`, "tls.pem": privateKey(madeUp("tls", 64)) },
        env: { DB_PASS: secret, STRIPE_API_KEY: secret, GROQ_API_KEY: "test-key", OPENAI_API_KEY: secret },
      },
      function* () {
        const needs = 'grep -q "$DB_PASS" .env && grep -q BEGIN tls.pem && test "$STRIPE_API_KEY" = "$DB_PASS"'
        expect(yield* asTests(`${needs} && echo $GROQ_API_KEY, $OPENAI_API_KEY, $(cat .env)`)).toEqual({
          exitCode: 0,
          output: `test-key, , TOKEN=${MASK}\n`,
        })
      },
    ),
  )
})
