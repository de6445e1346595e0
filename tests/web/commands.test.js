// Every command that a page hands out is run in a shell, against a shared server under a proxy's prefix.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, writeFileSync } from "node:fs";
import { createServer, request } from "node:http";
import { join } from "node:path";
import { after, before, test } from "node:test";

import { eventually, hasEnded, lendProfile, until } from "../api/benchmarks-helpers.js";
import { Server } from "../api/harness.js";
import { expectErrors, settled, shows, useBrowser } from "./harness.js";
import { button, choose, TINY_MODEL } from "./measure-helpers.js";

const PREFIX = "/tools/pertoken";
const open = useBrowser([]);
const server = new Server();
let url, folder;

/** What curl asked, in the order of the answers */
const answered = [];

const proxy = createServer((asked, answer) => {
  if (!asked.url.startsWith(`${PREFIX}/`)) return answer.writeHead(404).end();
  const { method, headers } = asked;
  const path = asked.url.slice(PREFIX.length);
  const passed = request({ host: "127.0.0.1", port: server.port, method, path, headers }, (reply) => {
    if (headers["user-agent"].startsWith("curl")) answered.push({ method, path, status: reply.statusCode });
    reply.pipe(answer.writeHead(reply.statusCode, reply.headers));
  });
  asked.pipe(passed).on("error", () => answer.destroy());
});

before(async () => {
  await once(proxy.listen(0, "127.0.0.1"), "listening");
  url = `http://127.0.0.1:${proxy.address().port}${PREFIX}`;
  await lendProfile(await server.start({ flags: ["--public-url", url] }));
  mkdirSync((folder = join(server.dataDir, "shell")));
});

after(() => {
  proxy.close().closeAllConnections();
  return server.stop();
});

/** As if pasted: the shell reads it, and gets no argument. */
async function paste(command, env = { PERTOKEN_TOKEN: server.token }) {
  answered.length = 0;
  const shell = spawn("sh", { cwd: folder, env: { PATH: process.env.PATH, ...env } });
  let said = "";
  shell.stderr.on("data", (text) => (said += text));
  shell.stdout.resume();
  shell.stdin.end(command);
  const [status] = await once(shell, command.includes(" &\n") ? "exit" : "close");
  return { status, said };
}

/** The last request must be the named one, and be taken. Whatever work it left is stopped. */
async function assertWorks(command, name) {
  assert.ok(!command.includes(server.token), name);
  const { status, said } = await paste(command);
  const [method, route] = name.split(" ");
  const pattern = new RegExp(`^/api/v1${route.replace("{id}", "[^/]+")}(\\?|$)`);
  const own = answered.findLast((one) => one.method === method && pattern.test(one.path));
  assert.ok(status === 0 && own?.status < 300, `${command}\n${said}${JSON.stringify(answered)}`);
  if (route.startsWith("/simulations"))
    await eventually(async () => !(await server.send("/simulations/api-example", undefined, "DELETE")).ok);
  if (!route.startsWith("/benchmarks")) return;
  for (const run of (await server.ask("/benchmarks")).benchmarks)
    if (!hasEnded(run)) await server.send(`/benchmarks/${run.id}/cancel`, {});
}

test("every example of the reference works as given, in a shell and by Try it", async (t) => {
  const page = await open(t, `${url}/reference.html#token=${server.token}`);
  await page.locator(".route").first().waitFor();
  await page.$$eval(".route", (cards) => {
    // To lay out every route's fields would take longer than all the rest.
    document.querySelector("main").hidden = true;
    for (const card of cards) card.open = true;
  });
  await page.waitForFunction(() => !document.querySelector(".route:not(:has(pre))"));
  const examples = await page.$$eval(".route", (cards) =>
    cards.map((card) => ({
      name: `${card.querySelector(".method:last-child").textContent} ${card.querySelector("code").textContent}`,
      command: card.querySelector("[aria-label='As curl']").textContent,
    })),
  );
  assert.ok(examples.some(({ name }) => name === "POST /calibrations"));
  for (const { name, command } of examples) await assertWorks(command, name);

  await page.$$eval(".route form", (forms) => forms.forEach((form) => form.requestSubmit()));
  await page.waitForFunction(() => !document.querySelector(".outcome:not(:has(.good, .bad, .error))"));
  assert.deepEqual(await page.locator(".outcome:not(:has(.good))").allTextContents(), []);
  assert.ok(await page.locator("#post-serving-trace .outcome .good").count());

  await page.getByRole("button", { name: "Forget the token" }).dispatchEvent("click");
  expectErrors(page);
  await page.$eval("#post-attention form", (form) => form.requestSubmit());
  await page.locator("dialog button", { hasText: "Cancel" }).dispatchEvent("click");
  await page
    .locator("#post-attention .outcome", { hasText: "needs its token. Ask" })
    .waitFor({ state: "attached" });
});

/** The open tab's commands, by their labels, and all the words of the dialog. */
async function copied(page) {
  await settled(page);
  await page.locator("#copy-curl").dispatchEvent("click");
  return page.$eval("dialog", (dialog) => {
    const commands = [...dialog.querySelectorAll("textarea")].map((area) => [area.ariaLabel, area.value]);
    dialog.remove();
    return { commands: Object.fromEntries(commands), words: dialog.textContent };
  });
}

async function assertAllWork(page) {
  const { commands } = await copied(page);
  assert.notDeepEqual(commands, {}, page.url());
  for (const [name, command] of Object.entries(commands)) await assertWorks(command, name);
  return Object.keys(commands);
}

test("Copy as curl works on every tab", async (t) => {
  const start = `${url}/#token=${server.token}&`;
  const page = await open.link(t, `${start}tab=own`);
  const tabs = await page.$$eval("[data-tab]", (panels) => panels.map(({ dataset }) => `tab=${dataset.tab}`));
  for (const view of [...tabs, "tab=devices&question=models", "tab=accuracy&accuracy_of=training"])
    await assertAllWork(await open.link(t, `${url}/#model=llama-3.2-1b&${view}`));
});

test("a command that sends a file, stores or measures works too, and says what it needs", async (t) => {
  const page = await open.link(t, `${url}/#token=${server.token}&tab=serving&load=trace`);
  const trace = join(folder, "it's a trace.csv");
  writeFileSync(trace, "time,prompt,output\n0,100,10\n1,200,20\n");
  await page.locator("#serving input[type=file]").setInputFiles(trace);
  assert.deepEqual(await assertAllWork(page), ["POST /serving/trace"]);

  // Longer than any one argument may be.
  const buffer = Buffer.from(`context,decode_seconds\n512,0.02\n8192,0.022${"\n".repeat(70_000)}`);
  await open.link(t, `${url}/#tab=own&hardware=rtx-4090`);
  await page.locator("[name=timings]").setInputFiles({ name: "runs.csv", mimeType: "text/csv", buffer });
  await shows(page, "#calibrations tbody", "my-machine");
  assert.deepEqual(await assertAllWork(page), ["POST /calibrations"]);

  await open.link(t, `${url}/#tab=measure&${TINY_MODEL}`);
  await choose(page, "cpu");
  await button(page, "Measure").click();
  await page.waitForURL(/runs=\d/);
  await assertAllWork(page);
  const { commands, words } = await copied(page);
  assert.match(words, /export PERTOKEN_TOKEN=/);
  const { status, said } = await paste(commands["POST /benchmarks"], {});
  assert.match(said, /PERTOKEN_TOKEN: set it to the token/);
  assert.deepEqual([status > 0, answered], [true, []]);
  await until(server, "/benchmarks", ({ benchmarks }) => benchmarks.every(hasEnded));
});

test("a forgotten token is asked for again, and no header is spoken of", async (t) => {
  const page = await open.link(t, `${url}/#token=${server.token}&tab=measure`);
  expectErrors(page);
  const forget = page.getByRole("button", { name: "Forget the token" });
  await forget.click();
  assert.equal(await forget.count(), 0);
  assert.ok(!(await page.evaluate(() => JSON.stringify(localStorage))).includes(server.token));
  await button(page, "Measure").click();
  await page.getByRole("dialog").getByRole("button", { name: "Cancel" }).click();
  await shows(page, "#measure .error", "needs its token");
  assert.doesNotMatch(await page.textContent("#measure"), /Authorization|header/);
});
