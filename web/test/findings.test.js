// What the page says of a run that is not whole, and of sums over processes.
import assert from "node:assert/strict";
import { execFileSync, spawnSync } from "node:child_process";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { after, before, test } from "node:test";
import { fileURLToPath, pathToFileURL } from "node:url";
import { chromium } from "playwright-core";

const build = process.env.FOOTFALL_BUILD ?? fileURLToPath(new URL("../../build", import.meta.url));
const folder = fs.mkdtempSync(path.join(os.tmpdir(), "footfall-findings-"));
let browser;

// The text of one section of the page of a run that ends with `status`.
async function sectionOf(id, status, ...words) {
  const file = path.join(folder, "run.html");
  const done = spawnSync(path.join(build, "bin/footfall"), ["run", "-o", file, ...words],
    { cwd: folder, env: { PATH: "/usr/bin:/bin" } });
  assert.equal(done.status, status);
  const page = await browser.newPage({ offline: true });
  await page.goto(pathToFileURL(file).href);
  return page.locator(`#${id}`).innerText();
}

before(async () => {
  const executablePath = process.env.CHROMIUM ?? execFileSync("sh", ["-c", "command -v chromium"]).toString().trim();
  browser = await chromium.launch({ executablePath, args: ["--disable-quic"] });
});

after(async () => {
  await browser?.close();
  fs.rmSync(folder, { recursive: true });
});

test("only a whole run is said to have no fault", async () => {
  assert.match(await sectionOf("findings", 0, "--", "true"), /No fault stands out/);
  assert.match(await sectionOf("findings", 0, "--limit", "1000", "--", "true"), /in this part of the run/);
  assert.match(await sectionOf("findings", 143, "--", "sh", "-c", "kill -TERM $$"), /may not be the whole run/);
  assert.match(await sectionOf("findings", 0, "--", "sh", "-c", "sh -c 'kill -SEGV $$'; true"),
    /may not be the whole run/);
});

test("a sum over processes is called one", async () => {
  assert.doesNotMatch(await sectionOf("caches", 0, "--", "true"), /summed/);
  const script = ["--", "sh", "-c", "/bin/true; /bin/true; true"];
  assert.match(await sectionOf("caches", 0, ...script), /summed over 3 processes/);
  assert.match(await sectionOf("caches", 0, "--basic", ...script), /touched, summed over processes/);
});
