// What `convert` writes, read by speedscope's own importers in Chromium.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { test } from "node:test";
import { fileURLToPath, pathToFileURL } from "node:url";
import { launchers } from "./browsers.js";

const root = fileURLToPath(new URL("../..", import.meta.url));
const footfall = path.join(process.env.FOOTFALL_BUILD ?? path.join(root, "build"), "bin/footfall");
const viewer = pathToFileURL(path.join(root, "web/node_modules/speedscope/dist/release/index.html")).href;

test("speedscope finds the same weights in each export", async (context) => {
  const browser = await launchers.chromium("--enable-unsafe-swiftshader");
  const folder = fs.mkdtempSync(path.join(os.tmpdir(), "footfall-exports-"));
  context.after(async () => {
    await browser.close();
    fs.rmSync(folder, { recursive: true });
  });
  for (const format of ["speedscope", "folded", "pprof"]) {
    const file = path.join(folder, format);
    execFileSync(footfall, ["convert", path.join(root, "tests/data/made-up-xctrace.xml"), "--to", format, "-o", file]);
    const page = await browser.newPage({ offline: true });
    await page.goto(viewer);
    await page.locator("input[type=file]").setInputFiles(file);
    await page.getByText("Sandwich").click();
    const cells = async (name) => (await page.getByRole("row").filter({ hasText: name }).innerText()).match(/\(.*?%\)/g);
    assert.deepEqual([await cells("main"), await cells("solve")], [["(100%)", "(<0.01%)"], ["(75%)", "(75%)"]], format);
  }
});
