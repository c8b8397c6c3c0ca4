// Uses the dashboard in Chromium, and leaves a screenshot of each colour scheme.
import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { chromium } from "playwright-core";

const [url, screenshots] = process.argv.slice(2);
const executablePath = process.env.PATH.split(":").map((folder) => join(folder, "chromium")).find(existsSync);
// No name resolves, so the browser itself calls nobody.
const args = ["--disable-gpu", "--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"];
const browser = await chromium.launch({ executablePath, args });
try {
  const page = await browser.newPage({ viewport: { width: 1400, height: 1000 } });
  page.setDefaultTimeout(120_000);
  const trouble = [];
  page.on("pageerror", (error) => trouble.push(error));
  page.on("dialog", (dialog) => trouble.push(dialog.message()));
  page.on("console", (message) => message.type() === "error" && trouble.push(message.text()));
  page.on("request", (request) => request.url().startsWith(url) || trouble.push(request.url()));
  const shows = (selector, hasText) => page.locator(selector, { hasText }).first().waitFor();
  const focused = () => page.evaluate(() => document.activeElement.ariaLabel ?? document.activeElement.textContent);
  await page.goto(url);

  await shows("#fleets tbody tr:first-child", /broken.*FailedStart.*exited with code 3/);
  await shows("#decisions tr", /example2 → 31 in use/);
  await shows("#nodes tr", "192.0.2.1");
  await shows("#servers .note", /The first 100 of 12\d/);
  await shows("#failures td", "<img src=x onerror=alert(1)>");
  assert.equal(await page.locator("img").count(), 0);
  await page.waitForFunction(() => document.querySelector("#latency path").getAttribute("d"));

  // By keyboard alone. The focus must survive the updates.
  while ((await focused()) !== "example") await page.keyboard.press("Tab");
  await page.waitForResponse(/overview/);
  await page.waitForResponse(/overview/);
  await page.keyboard.press("Enter");
  await page.waitForFunction(() => document.querySelectorAll("#servers tbody tr").length === 3);
  while ((await focused()) !== "Allocations a second") await page.keyboard.press("Shift+Tab");
  for (let steps = 0; !/Allocated 0.2/.test(await page.textContent("#rate .readout")); steps++) {
    assert(steps < 120, "the allocation is not on the chart");
    await page.keyboard.press("ArrowLeft");
  }
  await page.keyboard.press("/");
  await page.keyboard.press("End");
  await page.keyboard.type(" allocated");
  await page.waitForFunction(() => document.querySelectorAll("#servers tbody tr").length === 1);

  const backgrounds = new Set();
  for (const colorScheme of ["light", "dark"]) {
    await page.emulateMedia({ colorScheme });
    backgrounds.add(await page.evaluate(() => getComputedStyle(document.body).backgroundColor));
    await page.screenshot({ path: join(screenshots, `dashboard-${colorScheme}.png`), fullPage: true });
  }
  assert.equal(backgrounds.size, 2);
  assert.deepEqual(trouble, []);

  await page.route(/overview/, (route) => route.abort());
  await shows("#status", "does not answer");
} finally {
  await browser.close();
}
