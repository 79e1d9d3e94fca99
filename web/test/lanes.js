// Moving in the timeline.
import assert from "node:assert/strict";
import { go, pageTest, textOf } from "./browsers.js";
import * as inputs from "./inputs.js";

const range = (page) => textOf(page, "#timeline .range");
const readout = (page) => textOf(page, "#timeline .readout");
const press = (page, name) => page.locator("#timeline").getByRole("button", { name }).click();
const rangeBecomes = (page, words) => page.locator("#timeline .range", { hasText: words }).waitFor();

// The point on the screen of a row, at a share of the time in view. A negative share is over the lane's name.
async function pointAt(page, row, share) {
  await page.locator(".lanes").scrollIntoViewIfNeeded();
  const { x, y, width } = await page.locator(".lanes canvas").boundingBox();
  return [Math.round(x + 190 + share * (width - 190)), Math.round(y + 22 + 18 * (row + 0.5))];
}

pageTest("a blocked slice names its system call and waker, and a click that slips is a click", async (open) => {
  const page = await open(inputs.twoThreads);
  await press(page, "Collapse all");
  await press(page, "Zoom in");
  const before = await range(page);
  assert.match(before, /^975 ns from 488 ns/);
  const [x, y] = await pointAt(page, 2, 0.3);
  await page.mouse.move(x, y);
  await page.mouse.down();
  await page.mouse.move(x + 4, y + 1);
  await page.mouse.up();
  await page.mouse.move(1, 1);
  assert.equal(await readout(page), `1 µs from 350 ns in t7 7: blocked in ${inputs.MARKUP}, woken by t8 8`);
  assert.equal(await range(page), before);

  await page.mouse.move(x, y);
  await page.mouse.down();
  await page.mouse.move(x + 100, y, { steps: 2 });
  await page.mouse.up();
  assert.match(await range(page), /^975 ns from 3\d\d ns/);
  await go(page, -1);
  assert.equal(await range(page), before);
});

pageTest("the wheel zooms, and scrolls the page when there is nothing to zoom", async (open) => {
  const page = await open(inputs.twoThreads);
  await page.mouse.move(...await pointAt(page, 2, 0.5));
  const top = await page.evaluate(() => scrollY);
  await page.mouse.wheel(0, -150);
  await rangeBecomes(page, /^1.38 µs/);
  await page.mouse.wheel(0, 200);
  await rangeBecomes(page, /^1.95 µs from 0 ns/);
  assert.equal(await page.evaluate(() => scrollY), top);
  await page.mouse.wheel(0, 100);
  await page.waitForFunction((before) => scrollY > before, top);
});

pageTest("lanes collapse, so that all threads of a program fit on the screen", async (open) => {
  const page = await open(inputs.queue);
  const lanes = page.locator(".lanes");
  assert.ok(await lanes.evaluate((box) => box.scrollHeight <= box.clientHeight && box.clientHeight < innerHeight - 200));
  await press(page, "Collapse all");
  const collapsed = await range(page);
  const [, count] = /(\d+) lanes, \1 rows/.exec(collapsed);
  assert.ok(Number(count) > inputs.queue().json.timeline.threads.length);
  await press(page, "Open all");
  assert.notEqual(await range(page), collapsed);
});

pageTest("a lane keeps its name in view while its rows scroll", async (open) => {
  const page = await open(inputs.queue, { size: { width: 1200, height: 400 } });
  await press(page, "Open all");
  const isNamed = await page.locator(".lanes").evaluate((box) => {
    const pen = box.querySelector("canvas").getContext("2d");
    return Array.from({ length: Math.min((box.scrollHeight - box.clientHeight) / 18, 12) }, (_, row) => {
      box.scrollTop = 18 * row;
      box.dispatchEvent(new Event("scroll"));
      const copy = new OffscreenCanvas(40, 12).getContext("2d");
      copy.drawImage(pen.canvas, -14, -26);
      return copy.getImageData(0, 0, 40, 12).data.some(Boolean);
    });
  });
  assert.ok(isNamed.length >= 4);
  assert.deepEqual(new Set(isNamed), new Set([true]));
});

pageTest("a click on a lane's name opens it, and so does Enter", async (open) => {
  const page = await open(inputs.twoThreads);
  await press(page, "Collapse all");
  await page.mouse.click(...await pointAt(page, 2, -0.1));
  assert.match(await range(page), /5 lanes, 9 rows/);
  for (const key of ["ArrowDown", "ArrowDown", "ArrowDown", "End", "ArrowLeft"]) await page.locator(".lanes").press(key);
  assert.equal(await readout(page), "20 ns from 1.45 µs in t7 7: runnable");
  await page.locator(".lanes").press("Enter");
  assert.match(await range(page), /5 lanes, 5 rows/);
});

pageTest("a search brings its match out, and wraps", async (open) => {
  const page = await open(inputs.twoThreads);
  await press(page, "Collapse all");
  const search = page.getByLabel("Find in the timeline");
  const next = async () => {
    await search.press("Enter");
    return [await readout(page), await textOf(page, "#timeline [role=status]")];
  };
  await search.fill("words=<B>");
  const mark = "At 1.6 µs in t7 7: app:step number=-5 words=<b>";
  assert.deepEqual([await next(), await next()], [[mark, ""], [mark, "Back at the first match."]]);
  assert.match(await range(page), /9 rows/);
  await search.fill("no such name");
  assert.equal((await next())[1], "Nothing has that name.");

  await open(inputs.manyThreads);
  await search.fill("rcu_preempt");
  assert.match((await next())[0], /in rcu_preempt 8: /);
  assert.ok(await page.locator(".lanes").evaluate((box) => box.scrollTop + box.clientHeight > box.scrollHeight - 20));
});
