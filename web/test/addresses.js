// Everything leads somewhere and has an address, and Back undoes a step.
import assert from "node:assert/strict";
import { commas, go, pageTest, rowsOf, textOf } from "./browsers.js";
import * as inputs from "./inputs.js";

const focused = (page) => page.evaluate(() => document.activeElement.textContent);
const address = (page) => page.evaluate(() => decodeURIComponent(location.hash));

pageTest("a finding leads to its line of source, and Back returns the focus", async (open) => {
  const { findings: [finding], user_lines: [line] } = inputs.blur().json.memory;
  const page = await open(inputs.blur, { address: "#findings/1" });
  assert.ok((await textOf(page, "#findings .target")).includes(finding.message));
  await page.getByRole("link", { name: "Show the source" }).first().press("Enter");
  assert.equal(await address(page), `#source/blur.c:${finding.line}`);
  const cells = await page.locator("#source .target > *").allTextContents();
  assert.deepEqual([cells[1], cells[2], cells[5]],
    [String(finding.line), inputs.sourceOf("examples/blur.c")[finding.line - 1], commas(line.misses.L1)]);
  await go(page, -1);
  assert.deepEqual([await address(page), await focused(page)], ["#findings/1", "Show the source"]);
  assert.ok(await page.evaluate(() => scrollY < 200));
});

pageTest("a finding in library code leads to the user's own line", async (open) => {
  const page = await open(inputs.libraryFault);
  await page.getByRole("link", { name: "Show the source" }).first().click();
  assert.match(await textOf(page, "#source .target .code"), /std::accumulate/);
});

pageTest("every link leads to something, in a fresh page too", async (open) => {
  for (const input of [inputs.templates, inputs.accesses, inputs.queue]) {
    const page = await open(input);
    const dead = await page.evaluate(() => {
      history.pushState = () => undefined; // A browser limits how fast steps may come.
      for (const opener of document.querySelectorAll("tbody tr:first-child .opener")) opener.click();
      const links = new Map([...document.querySelectorAll("main a")].map((link) => [link.hash, link]));
      return [...links].filter(([hash, link]) => {
        document.body.append(link);
        link.click();
        return document.querySelector(".target")?.closest("section").id !== hash.slice(1).split("/")[0];
      }).map(([hash]) => hash).concat(links.size < 3 ? ["too few links"] : []);
    });
    assert.deepEqual(dead, []);
  }
  for (const [key, words] of [["functions/main", /^main/], ["types/Particle", /64 bytes/],
    ["objects/particles (slow.c:16)", /^particles/]]) {
    assert.match(await textOf(await open(inputs.fields, { address: `#${key}` }), ".target"), words);
  }
});

pageTest("an address that names nothing opens its section", async (open) => {
  for (const key of ["functions/%zz", "call-paths/path=1e9&metric=-1", "working-set/thread=none", "types/none"]) {
    const page = await open(inputs.fields, { address: `#${key}` });
    assert.equal(await page.evaluate(() => document.activeElement.closest("section").id), key.split("/")[0]);
  }
});

pageTest("sorting keeps rows open, and Back undoes each step", async (open) => {
  const page = await open(inputs.blur);
  const section = page.locator("#functions");
  const state = async () => [(await rowsOf(page, "functions"))[0].Function,
    await section.locator("[aria-expanded=true]").allInnerTexts(), await focused(page)];
  await section.getByRole("button", { name: "blur_down_columns" }).press("Enter");
  assert.equal(await address(page), "#functions/blur_down_columns");
  await section.getByRole("button", { name: "L3 misses" }).first().press("Enter");
  assert.deepEqual(await state(), ["blur_along_rows", ["blur_down_columns"], "L3 misses"]);
  await go(page, -1);
  assert.deepEqual(await state(), ["blur_down_columns", ["blur_down_columns"], "L3 misses"]);
  await go(page, -1);
  assert.deepEqual(await state(), ["blur_down_columns", [], "blur_down_columns"]);
  await go(page, 2);
  assert.deepEqual((await state()).slice(0, 2), ["blur_along_rows", ["blur_down_columns"]]);
});

pageTest("the keyboard reaches the values of every chart", async (open) => {
  const page = await open(inputs.blur);
  const afterKeys = async (section, control, ...keys) => {
    for (const key of keys) await page.locator(`#${section} ${control}`).press(key);
    return textOf(page, `#${section} .readout`);
  };
  assert.match(await afterKeys("working-set", ".chart", "ArrowRight"), /From access 0: [\d.]+ .iB/);
  assert.match(await afterKeys("working-set", ".chart", "+", "ArrowRight"), /From access [1-9][\d,]+: /);
  assert.match(await afterKeys("miss-curve", "input"), /of 32 KiB would miss 2,6/);
  assert.match(await afterKeys("miss-curve", ".chart", "End"), /of 64 MiB would miss 525,/);
  assert.notEqual(await afterKeys("reuse", ".chart"), await afterKeys("reuse", ".chart", "ArrowRight"));
  assert.match(await afterKeys("heat-map", ".heat", "PageDown", "PageDown"), /mostly (image|blurred)/);

  const others = page.locator(".flame").getByRole("button", { name: "blur_along_rows" });
  await page.locator("#call-paths .flame button").first().focus();
  for (let i = 0; i < 9; i++) await page.keyboard.press("ArrowDown");
  assert.match(await afterKeys("call-paths", ".flame"), /^[\d.]+ ms of stall \([\d.]+%\) in blur_down_columns/);
  await page.keyboard.press("Enter");
  assert.equal(await others.count(), 0);
  await go(page, -1);
  assert.deepEqual([await others.count(), await focused(page)], [1, "blur_down_columns"]);
});

pageTest("a finding on a timeline leads to its wait, whose longest opens the timeline there", async (open) => {
  const { findings, waits } = inputs.queue().json.timeline;
  const finding = findings.find(({ kind }) => kind === "lock-contention");
  const page = await open(inputs.queue, { address: `#wait-findings/${findings.indexOf(finding) + 1}` });
  await page.locator(".target .leads a").first().click();
  assert.match(await textOf(page, "#waits .target"), /^work \(queue.c:8\)/);
  assert.deepEqual(await page.locator("#waits .details .stack li").evaluateAll((all) => all.map(({ title }) => title)),
    [...waits[finding.wait].stack].reverse());
  // Only root sees the wake-ups that tell who held the lock.
  assert.equal(/holder[^]*sleeps in log_item \(queue.c:5\)/.test(await textOf(page, "#waits .details")),
    waits[finding.wait].holder.length > 0);
  await page.locator("#waits .target a").click();
  const { tid, blocked_ns: length } = waits[finding.wait].longest;
  assert.match(await textOf(page, "#timeline .readout"),
    new RegExp(`^${Number((length / (length < 999.5e6 ? 1e6 : 1e9)).toPrecision(3))} m?s from .* in queue ${tid}: blocked`));
});

pageTest("the longest call, wait, wake-up and system call each open their slice", async (open) => {
  const page = await open(inputs.twoThreads);
  for (const [section, link, words] of [
    ["traced-functions", "1.3 µs", "1.3 µs from 250 ns in t7 7: 0x20"],
    ["traced-threads", "1 µs", "1 µs from 350 ns in t7 7: blocked in"],
    ["wake-ups", "1.35 µs", "50 ns from 1.35 µs in t7 7: runnable, woken by t8 8"],
    ["system-calls", "1.11 µs", "1.11 µs from 300 ns in t7 7: </script>"]]) {
    await page.locator(`#${section}`).getByRole("link", { name: link }).click();
    assert.equal((await textOf(page, "#timeline .readout")).slice(0, words.length), words);
  }
  await open(inputs.twoThreads, { address: await address(page) });
  assert.match(await textOf(page, "#timeline .readout"), /^1.11 µs from 300 ns/);
});
