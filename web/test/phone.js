// The page at 390 pixels.
import assert from "node:assert/strict";
import { pageTest, PHONE, textOf } from "./browsers.js";
import * as inputs from "./inputs.js";

const isInView = (locator) => locator.evaluate((element) => {
  const { left, right, top, bottom } = element.getBoundingClientRect();
  return left >= 0 && right <= innerWidth && top >= 0 && bottom <= innerHeight && right - left > 0;
});

// Playwright can touch only in Chromium.
const tap = (locator, browser, position) =>
  (browser === "chromium" ? locator.tap({ position }) : locator.click({ position }));

pageTest("nothing is wider than a phone, and the axes' labels keep their size and stay apart", async (open) => {
  for (const input of [inputs.templates, inputs.twelveThreads, inputs.queue, inputs.accesses]) {
    const page = await open(input, { size: PHONE });
    await page.evaluate(() => new Promise((resolve) => requestAnimationFrame(() => requestAnimationFrame(resolve))));
    assert.deepEqual(await page.evaluate(() => {
      const faults = document.documentElement.scrollWidth > innerWidth ? ["the page"] : [];
      for (const chart of document.querySelectorAll(".chart > svg")) {
        const labels = [...chart.querySelectorAll(":scope > text")].map((text) => [text, text.getBoundingClientRect()]);
        const meet = (a, b) => a !== b && a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
        faults.push(...labels.filter(([, box]) => box.height < 11 || box.left < 0 || box.right > innerWidth ||
          labels.some(([, other]) => meet(box, other))).map(([text]) => text.textContent));
      }
      return faults;
    }), []);
  }
});

pageTest("on a phone, a finding shows its code, a row its cost, and a tap a value", async (open, browser) => {
  const page = await open(inputs.blur, { size: PHONE });
  await tap(page.getByRole("link", { name: "Show the source" }).first(), browser);
  assert.ok(await isInView(page.locator("#source .target .code")));
  for (const section of ["objects", "functions", "lines", "instructions"]) {
    const row = page.locator(`#${section} tbody tr`).first();
    await row.locator("td").first().scrollIntoViewIfNeeded();
    assert.ok(await isInView(row.locator(".number").first()), section);
  }
  for (const [section, control] of [["working-set", ".chart"], ["miss-curve", ".chart"], ["reuse", ".chart"],
    ["heat-map", ".heat"], ["call-paths", ".flame"]]) {
    const before = await textOf(page, `#${section} .readout`);
    await tap(page.locator(`#${section} ${control}`), browser, { x: 230, y: 50 });
    assert.notEqual(await textOf(page, `#${section} .readout`), before, section);
  }
  await open(inputs.twoThreads, { size: PHONE });
  await tap(page.locator(".lanes canvas"), browser, { x: 230, y: 22 + 18 * 1.5 });
  assert.match(await textOf(page, "#timeline .readout"), /in CPU 1: t8 8/);
});

pageTest("a long name leaves the figures of a readout in view", async (open) => {
  const page = await open(inputs.templates, { size: PHONE, address: "#call-paths/metric=1&find=_M_realloc_insert" });
  await page.locator("#call-paths").getByRole("button", { name: "Next match" }).press("Enter");
  await page.locator("#call-paths .readout").scrollIntoViewIfNeeded();
  assert.ok((await textOf(page, "#call-paths .whole")).length > 300);
  assert.match(await textOf(page, "#call-paths .readout b"), /^[\d,]+ L1 misses \([\d.]+%\)$/);
  assert.ok(await isInView(page.locator("#call-paths .readout b")));
});

pageTest("a long name keeps the focus while the readout stays the same", async (open) => {
  const page = await open(inputs.templates, { size: PHONE, address: "#call-paths/metric=1&find=_M_realloc_insert" });
  await page.locator("#call-paths").getByRole("button", { name: "Next match" }).press("Enter");
  await page.locator("#call-paths .whole").focus();
  assert.equal(await page.evaluate(() => {
    document.querySelector(".flame").dispatchEvent(new PointerEvent("pointerleave", { pointerType: "mouse" }));
    return document.activeElement.className;
  }), "whole");
});
