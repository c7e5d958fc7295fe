import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { TOKEN, toolSpan } from "../collector/support.ts";
import { CLIENT_SECRET, useProvider } from "./openid-provider.ts";
import { useOperator } from "./operator.ts";
import { button, dialog, eventually, POISON, rowsOf, textOf } from "./support.ts";

const { open } = useOperator();

test("the token or a one-time link logs in, and the address survives it", async (context) => {
  const { page, shows, operate } = await open(context, { as: null, allowed: /401/ });
  await page.goto("/traces?has=vetoes");
  await page.getByLabel("Operator token").fill("wrong");
  await page.keyboard.press("Enter");
  await shows("That is not an operator's token");
  await page.getByLabel("Operator token").fill(TOKEN);
  await page.keyboard.press("Enter");
  await page.getByRole("button", { name: "Vetoed", pressed: true }).waitFor();

  const { path } = await (await operate("POST", "/api/login-links")).json();
  for (const heading of ["Keys", "Log in"]) {
    await button(page, "Log out").click();
    await shows("Operator token");
    await page.goto(`${path}?next=/keys`);
    await textOf(page.locator("h1")).toBe(heading);
  }
});

test("a key survives Enter twice, is shown once, shows its use, and is refused once revoked", async (context) => {
  const { page, post, shows, get } = await open(context);
  await page.goto("/keys/");
  await page.getByLabel("Name").fill("production");
  await page.keyboard.press("Enter");
  await page.keyboard.press("Enter");
  await textOf(dialog(page).locator("pre")).toMatch(/^belay_\w+$/);
  await page.keyboard.press("Enter");
  const key = await dialog(page).locator("pre").innerText();
  await textOf(page.locator("tbody td").nth(5)).toBe("Never");
  const sendWithKey = async () =>
    (await post("/v1/traces", { resourceSpans: [] }, { authorization: `Bearer ${key}` })).ok;
  expect(await sendWithKey()).toBe(true);
  await textOf(page.locator("tbody td").nth(5)).not.toBe("Never");
  await button(page, "Close").click();
  await dialog(page).waitFor({ state: "detached" });
  await eventually(() => page.content()).not.toContain(key);
  expect((await get("/api/keys")).keys).toHaveLength(1);
  await button(page, "Revoke").click();
  await button(page, "Revoke key").click();
  await shows(/^revoked$/);
  await eventually(sendWithKey).toBe(false);
});

test("an admin adds a person and revokes them, which the log shows and exports", async (context) => {
  const { page, visit } = await open(context);
  await page.goto("/people");
  await page.getByLabel("Name").fill("<b>Dana</b>");
  await page.getByLabel("Role").selectOption("approver");
  await button(page, "Add operator").click();
  const hers = await visit(await dialog(page).locator("pre").innerText(), { allowed: /401/ });
  await hers.goto("/");
  await textOf(hers.locator(".whoami")).toMatch(/<b>Dana<\/b>\s+approver/);

  await button(page, "Close").click();
  await button(page, "Revoke").click();
  await button(page, "Revoke operator").click();
  await textOf(hers.getByRole("alert")).toContain("expired or was revoked");

  await page.getByRole("link", { name: "Audit log" }).click();
  await eventually(() => rowsOf(page)).toEqual([
    expect.stringMatching(/operator.revoke\s+<b>Dana<\/b>/),
    expect.stringMatching(/operator.create.*role: approver/s),
  ]);
  await page.getByRole("searchbox").fill("revoke");
  await eventually(() => rowsOf(page)).toHaveLength(1);
  const [file] = await Promise.all([page.waitForEvent("download"), button(page, "Export CSV").click()]);
  expect(
    readFileSync(await file.path(), "utf8")
      .trim()
      .split("\n"),
  ).toEqual([expect.stringContaining('"action"'), expect.stringContaining('"operator.revoke","<b>Dana</b>"')]);
});

test.for([
  ["viewer", []],
  ["approver", ["Approve", "Deny", "Resolve"]],
  ["admin", ["Approve", "Audit log", "Deny", "Keys", "People", "Resolve", "a rule's switch"]],
])("the role %s is offered only what it can do", async ([role, expected], context) => {
  const { page, hold, send } = await open(context, { as: role });
  await Promise.all([hold(), send([toolSpan("read", { result: POISON })])]);
  const link = (name) => page.getByRole("link", { name, exact: true });
  const offered = [];
  for (const [path, controls] of Object.entries({
    approvals: {
      Approve: button(page, "Approve"),
      Deny: button(page, "Deny"),
      Keys: link("Keys"),
      People: link("People"),
    },
    findings: { Resolve: page.locator("tbody :is(button, input)"), "Audit log": link("Audit log") },
    rules: { "a rule's switch": page.getByRole("switch", { disabled: false }) },
  })) {
    await page.goto(`/${path}`);
    await page.locator("tbody tr, article").first().waitFor();
    for (const [name, control] of Object.entries(controls)) if (await control.count()) offered.push(name);
  }
  expect(offered.sort()).toEqual(expected);
  await page.goto("/people");
  await textOf(page.locator("h1")).toBe(role === "admin" ? "People" : "This page is for admins");
});

test("an address that is no page gets a page that says so, and the API keeps its JSON", async (context) => {
  const { page } = await open(context, { allowed: /404/ });
  expect((await page.goto("/approval")).status()).toBe(404);
  await textOf(page.locator("h1")).toBe("No such page");
  expect(await (await page.goto("/api/approval")).json()).toMatchObject({ error: { code: "not_found" } });
});

async function withProvider(context, accounts, flags = [], configuration) {
  const provider = await useProvider(accounts);
  const args = ["--oidc-issuer", provider.issuer, "--oidc-client-id", "belay", ...flags];
  const serve = { args, env: { BELAY_OIDC_CLIENT_SECRET: CLIENT_SECRET } };
  const opened = await open(context, { as: null, serve, allowed: /^http:\/\/localhost:|401/ });
  provider.register(opened.url, configuration);
  const { page } = opened;
  /** Answers with who is then logged in, or else with what the page says. */
  async function signIn(account) {
    await page.context().clearCookies();
    await page.goto("/traces?has=vetoes");
    await page.getByRole("button", { name: "Sign in with localhost" }).click();
    await page.getByLabel("Account").fill(account);
    await page.keyboard.press("Enter");
    return (await page.locator(".whoami, .login [role=alert]").innerText()).replace(/\s+/g, " ");
  }
  return { ...opened, signIn, provider };
}

const verified = (email) => ({ email, email_verified: true });
const NO_ROLE = expect.stringContaining("has no role here");

test("an account at the provider gives no role until an admin names it", async (context) => {
  const accounts = {
    1: { ...verified("Dana@example.com"), groups: ["admin"] },
    2: { email: "dana@example.com", email_verified: false },
    3: verified("dana@example.com"),
    4: {},
  };
  const { page, signIn, operate, url } = await withProvider(context, accounts);
  expect(await signIn("1")).toEqual(NO_ROLE);
  await operate("POST", "/api/operators", { name: "Dana", role: "approver", email: "dana@Example.com" });
  await operate("POST", "/api/operators", { name: "Eli", role: "viewer", subject: "4" });
  expect(await signIn("2")).toEqual(NO_ROLE);
  expect(await signIn("4")).toBe("Eli viewer");
  const back = page.waitForRequest(/oidc\/callback\?/);
  expect(await signIn("1")).toBe("Dana approver");
  expect(page.url()).toBe(`${url}/traces?has=vetoes`);

  // The way back works once, and only in the browser that set out.
  await page.context().clearCookies();
  await page.goto((await back).url());
  await textOf(page.getByRole("alert")).toContain("began in another browser");
  // The address has passed to another account.
  expect(await signIn("3")).toEqual(NO_ROLE);
  expect(await signIn("cancel")).toContain("cancelled");
});

test("groups give the highest of their roles, at each sign-in, and never undo a revocation", async (context) => {
  const accounts = {
    1: { ...verified("dana@example.com"), groups: ["staff", "finance team"] },
    2: { preferred_username: "operator", groups: "staff" },
  };
  const flags = ["--oidc-role", "approver=finance team", "viewer=staff"];
  const { page, signIn, operate, get, url } = await withProvider(context, accounts, flags, {
    clientAuthMethods: ["client_secret_basic"],
  });
  expect(await signIn("2")).toBe("operator (2) viewer");
  const [{ name, value }] = await page.context().cookies(url);
  accounts[2].groups = [];
  expect(await signIn("2")).toEqual(NO_ROLE);
  expect((await fetch(`${url}/api/stats`, { headers: { cookie: `${name}=${value}` } })).status).toBe(401);

  expect(await signIn("1")).toBe("dana@example.com approver");
  accounts[1].groups = ["staff"];
  expect(await signIn("1")).toBe("dana@example.com viewer");
  await operate("DELETE", "/api/operators/dana@example.com");
  await textOf(page.locator("h1")).toBe("Log in");
  expect(await signIn("1")).toEqual(NO_ROLE);
  const actions = (await get("/api/audit?q=dana")).entries.map(({ action }) => action);
  expect(actions).toEqual(["operator.revoke", "operator.change_role", "operator.join"]);
});

test("a provider that is down is reported, and tokens still log in", async (context) => {
  const { page, provider } = await withProvider(context, {});
  provider.server.close();
  await page.goto("/keys");
  await page.getByRole("button", { name: "Sign in with" }).click();
  await textOf(page.getByRole("alert")).toContain("could not complete the sign-in");
  await page.getByLabel("Operator token").fill(TOKEN);
  await page.keyboard.press("Enter");
  await textOf(page.locator("h1")).toBe("Keys");
});
