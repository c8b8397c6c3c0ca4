// Plays Coins in two tabs, waits for a line of input, and then plays on with a third until one of them has won.
import assert from "node:assert/strict";
import { X509Certificate, createHash } from "node:crypto";
import { once } from "node:events";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { chromium } from "playwright-core";

const [url, authority, screenshots] = process.argv.slice(2);
const executablePath = process.env.PATH.split(":").map((folder) => join(folder, "chromium")).find(existsSync);
const key = new X509Certificate(readFileSync(authority)).publicKey.export({ type: "spki", format: "der" });
const args = [
  "--disable-gpu",
  "--disable-quic",
  `--ignore-certificate-errors-spki-list=${createHash("sha256").update(key).digest("base64")}`,
  // No other name resolves, so the browser itself calls nobody.
  "--host-resolver-rules=MAP 10-244-0-1.play.test 10.244.0.1, MAP localhost 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
];
const browser = await chromium.launch({ executablePath, args });
const trouble = [];

async function arrive() {
  const page = await browser.newPage({ viewport: { width: 1100, height: 700 } });
  page.setDefaultTimeout(120_000);
  const tab = { page, sockets: [], field: undefined };
  page.on("pageerror", (error) => trouble.push(error));
  page.on("console", (message) => message.type() === "error" && trouble.push(message.text()));
  page.on("websocket", (socket) => {
    tab.sockets.push(socket);
    socket.on("framereceived", ({ payload }) => (tab.field = JSON.parse(payload)));
  });
  await page.goto(url);
  await page.locator("#scores li, button:visible").first().waitFor();
  const status = await page.textContent("#status");
  assert.match(status, /You are .* at wss:/);
  return Object.assign(tab, { name: status.match(/You are (.*?),/)[1] });
}

async function score(tab) {
  const before = tab.field.players[tab.name].score;
  const box = await tab.page.locator("canvas").boundingBox();
  while (tab.field.players[tab.name].score === before) {
    // No frame follows the winning one, so the wait begins before the move.
    await Promise.all([
      tab.sockets[0].waitForEvent("framereceived"),
      tab.page.mouse.move(box.x + tab.field.coin[0] * box.width, box.y + tab.field.coin[1] * box.height),
    ]);
  }
}

try {
  const tabs = [await arrive(), await arrive()];
  for (const tab of tabs) await score(tab);
  console.log("scored");
  await once(process.stdin, "data");

  for (const tab of tabs) await score(tab);
  const third = await arrive();
  await tabs[0].page.locator("#scores li", { hasText: third.name }).waitFor();
  await tabs[0].page.screenshot({ path: join(screenshots, "coins.png") });
  assert(tabs.every(({ sockets }) => sockets.length === 1 && !sockets[0].isClosed()));
  while (tabs[0].field.winner === null) await score(tabs[0]);
  for (const { page, name } of [...tabs, third]) await page.getByText(`${tabs[0].name} wins. You were ${name},`).waitFor();
  assert.deepEqual(trouble, []);
  console.log("played on");
} finally {
  await browser.close();
}
