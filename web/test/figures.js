// Every figure equals the JSON's, also where the page had to be cut, and every cut is said.
import assert from "node:assert/strict";
import fs from "node:fs";
import { commas, numberIn, pageTest, rowsOf, textOf } from "./browsers.js";
import * as inputs from "./inputs.js";

const sum = (values) => values.reduce((all, value) => all + value, 0);
const column = async (page, table, title) => (await rowsOf(page, table)).map((row) => row[title]);
const sortBy = (page, section, title) =>
  page.locator(`#${section} th`).getByRole("button", { name: title, exact: true }).first().press("Enter");
const greatest = (rows, value) => rows.reduce((best, row) => (value(row) > value(best) ? row : best));
const kibibytes = (text) => parseFloat(text) * (text.includes("MiB") ? 1024 : 1);

pageTest("the working set of each phase is its own, at any zoom", async (open) => {
  const page = await open(inputs.phases);
  const chart = page.locator("#working-set .chart");
  await chart.scrollIntoViewIfNeeded();
  const window = await page.getByLabel("Window").inputValue();
  const sizes = [];
  for (const phase of [0, 1, 2]) {
    const { x, y, width } = await chart.boundingBox();
    const across = (part) => x + 62 + ((phase + part) / 3) * (width - 74);
    await page.mouse.move(across(0.3), y + 100);
    await page.mouse.down();
    await page.mouse.move(across(0.8), y + 100, { steps: 2 });
    await page.mouse.up();
    sizes.push(await textOf(page, "#working-set .readout b"));
    assert.equal(await page.getByLabel("Window").inputValue(), window);
    await chart.press("0");
  }
  assert.deepEqual(sizes, ["64 KiB", "1 MiB", "256 KiB"]);
  await page.getByLabel("Window").selectOption("1,024 accesses");
  assert.match(await textOf(page, "#working-set .readout b"), /^8(\.06)? KiB$/); // 128 lines, or parts of 129
});

pageTest("each of twelve threads can be chosen, and has its own size", async (open) => {
  const page = await open(inputs.twelveThreads);
  const chooser = page.getByLabel("Thread", { exact: true });
  const names = (await chooser.locator("option").allInnerTexts()).map((text) => text.split(":")[0]);
  assert.deepEqual(names, ["main thread", ...Array.from({ length: 11 }, (_, i) => `thread ${i + 2}`)]);
  assert.deepEqual((await column(page, "threads", "Thread")).sort(), [...names].sort());
  for (const index of names.keys()) {
    await chooser.selectOption({ index });
    const size = kibibytes(await textOf(page, "#working-set .readout b"));
    assert.ok(size >= 64 * (index + 1) && size <= 64 * (index + 1) + 1, `${names[index]} has ${size} KiB`);
  }
  assert.match(await textOf(page, "#findings li"), /false-sharing 12 threads/);
  assert.equal((await column(page, "contended writes", "Contended writes"))[0],
    commas(inputs.twelveThreads().json.memory.false_sharing[0].contended_writes));
});

pageTest("the miss curve is the JSON's, and an object's part is its own", async (open) => {
  const { miss_curve: whole, objects } = inputs.phases().json.memory;
  const page = await open(inputs.phases, { address: "#miss-curve/medium" });
  const readouts = await page.locator("#miss-curve").evaluate((section) => {
    const slider = section.querySelector("input");
    return Array.from({ length: Number(slider.max) + 1 }, (_, i) => {
      slider.value = i;
      slider.dispatchEvent(new Event("input"));
      return section.querySelector(".readout").textContent;
    });
  });
  const own = objects.find(({ name }) => name === "medium").miss_curve;
  let measured = 0;
  whole.filter(({ lines }) => lines >= 16).forEach(({ lines, misses }, i) => {
    const [, all, least, most = least] = /miss ([\d,]+) times(?:.*those, (?:between )?([\d,]+)(?: and ([\d,]+))?)?/
      .exec(readouts[i]);
    assert.equal(numberIn(all), misses);
    assert.ok(!most || numberIn(most) <= misses, readouts[i]);
    const point = own.find((one) => one.lines === lines);
    if (point && ++measured) assert.deepEqual([least, most], [commas(point.misses), commas(point.misses)]);
  });
  assert.ok(measured >= 3);
  // It is swept 64 times, and has 4,096 lines.
  assert.match(readouts.find((text) => text.includes("of 128 KiB")), /those, 262,144 /);
  assert.match(readouts.at(-1), /those, 4,096 /);
});

pageTest("a line that is compiled into three functions says so, and opens to each", async (open) => {
  const page = await open(inputs.templates, { address: "#lines/templates.cpp:5" });
  assert.match(await textOf(page, "#lines .target"), /Sum of 3: /);
  const parts = await rowsOf(page, "functions that the line is compiled into");
  assert.deepEqual(parts.map((row) => [row["Compiled into"], row.Reads]).sort(),
    [["sum_all<int>", "70,000"], ["sum_all<long>", "90,000"], ["sum_all<short>", "50,000"]]);
});

pageTest("C++ names are short and distinct, with the whole one at hand", async (open) => {
  const page = await open(inputs.templates);
  await page.getByLabel("Filter functions").fill("std::");
  await page.locator("#functions").getByRole("button", { name: "Show more" }).click();
  const names = await page.locator("#functions tr:not(.rest) > td:first-child").evaluateAll((cells) =>
    cells.map((cell) => [cell.textContent, cell.title]));
  assert.ok(names.some(([, whole]) => whole.length > 300));
  assert.deepEqual(names.filter(([short]) => short.length > 80), []);
  assert.equal(new Set(names.map(([short]) => short)).size, new Set(names.map(([, whole]) => whole)).size);
  const [short, whole] = greatest(names, ([, name]) => name.length);
  await page.locator("#functions").getByRole("button", { name: short, exact: true }).click();
  assert.ok((await textOf(page, "#functions .details")).includes(whole));
});

pageTest("a table sorts, filters and adds up", async (open) => {
  const page = await open(inputs.blur);
  const { reads } = inputs.blur().json.memory;
  const state = async () => [(await column(page, "functions", "Function"))[0],
    sum((await column(page, "functions", "Reads")).map(numberIn))];
  assert.deepEqual(await state(), ["blur_down_columns", reads]);
  await sortBy(page, "functions", "L3 misses");
  assert.deepEqual(await state(), ["blur_along_rows", reads]);
  await page.getByLabel("Filter functions").fill("DOWN_");
  assert.deepEqual([await state(), (await rowsOf(page, "functions")).length], [["blur_down_columns", reads], 2]);
});

pageTest("a memory report that is cut keeps its totals, and each column's leader", async (open) => {
  const { html, json: { memory } } = inputs.crowded();
  assert.ok(fs.statSync(html).size < 5e6);
  const page = await open(inputs.crowded);
  assert.match(await textOf(page, "#functions .cut"),
    new RegExp(`holds [\\d,]+ of ${commas(memory.functions.length)} rows`));
  for (const [title, value, total] of [["Reads", (row) => row.reads, memory.reads],
    ["Writes", (row) => row.writes, memory.writes], ["L1 misses", (row) => row.misses.L1, memory.caches[0].misses],
    ["Page faults", (row) => row.page_faults, sum(memory.functions.map((row) => row.page_faults))]]) {
    for (const table of ["functions", "objects"]) {
      await sortBy(page, table, title);
      const cells = (await column(page, table, title)).map(numberIn);
      assert.deepEqual(cells.slice(0, -1), memory[table].map(value).sort((a, b) => b - a).slice(0, 12), `${table} ${title}`);
      assert.equal(sum(cells), total, `${table} ${title}`);
    }
  }
  assert.equal(await page.getByLabel("Thread", { exact: true }).locator("option").count(), 13);
});

const topThree = inputs.input(() => inputs.blur() && ["report", "blur.ffr", "--top", "3"]);

pageTest("--top cuts a page's tables, and the rest is still summed", async (open) => {
  const page = await open(topThree);
  const { functions, reads } = inputs.blur().json.memory;
  const [, kept, all] = /holds (\d+) of (\d+) rows/.exec(await textOf(page, "#functions .cut"));
  assert.ok(kept >= 3 && kept < 30 && Number(all) === functions.length, `${kept} of ${all}`);
  assert.equal(sum((await column(page, "functions", "Reads")).map(numberIn)), reads);
});

pageTest("a profile that is cut keeps main, every caller, and a search's whole weight", async (open) => {
  const { html, json: { profile } } = inputs.largeProfile();
  assert.ok(fs.statSync(html).size < 5e6);
  const page = await open(inputs.largeProfile, { address: "#sampled-functions/allocate" });
  const callers = page.locator("#sampled-functions .details .table").first();
  await callers.getByRole("button", { name: "Show more" }).click();
  assert.equal(new Set(await column(page, "callers", "34 callers")).size, 34);

  assert.match(await textOf(page, "#sampled-functions > .table > .cut"), new RegExp(commas(profile.functions.length)));
  await sortBy(page, "sampled-functions", "Total");
  const rows = await rowsOf(page, "sampled functions");
  assert.deepEqual([rows[0].Function, rows[0].Total], ["main", "100%"]);
  assert.equal(sum(rows.map((row) => numberIn(row.Samples))), profile.samples);

  const { total } = profile.functions.find(({ name }) => name === "scattered");
  assert.equal(((100 * total) / profile.total_weight).toFixed(1), "4.0");
  assert.match(await textOf(page, "#flame-graph .cut"), /lightest [\d,]+ paths did not fit/);
  await page.getByLabel("Find a function").fill("SCATTER");
  assert.equal(await textOf(page, "#flame-graph .matches b"), "Matches hold 4.0%, in 1 function.");
});

pageTest("a timeline that is cut keeps a thread that leads in one column", async (open) => {
  const { threads, cpus } = inputs.manyThreads().json.timeline;
  const page = await open(inputs.manyThreads);
  assert.match(await textOf(page, "#traced-threads .cut"), new RegExp(`of ${commas(threads.length)} rows`));
  assert.equal(sum((await column(page, "traced threads", "Switches")).map(numberIn)),
    sum(threads.map((row) => row.switches)));
  await page.getByLabel("Filter traced threads").fill("rcu_preempt");
  const [row, rest] = await rowsOf(page, "traced threads");
  assert.deepEqual([row.Thread, row["On CPU"], row.Switches, rest.Thread], ["rcu_preempt 8", "9 ns", "9", "17,000 others"]);
  assert.deepEqual(await column(page, "cores", "Switches"), cpus.map((cpu) => commas(cpu.switches)));
});

pageTest("what is unknown reads as unknown, and samples are no user events", async (open) => {
  const page = await open(inputs.onlyCalls);
  const [thread] = await rowsOf(page, "traced threads");
  assert.deepEqual([thread["On CPU"], thread.Migrations, thread["User events"]], ["unknown", "unknown", "5"]);
  await open(inputs.queue);
  assert.deepEqual(new Set(await column(page, "traced threads", "User events")), new Set(["none"]));
});

pageTest("the flame graphs of time add up to the threads' time", async (open) => {
  const { threads, waits } = inputs.queue().json.timeline;
  const page = await open(inputs.queue);
  const seconds = (nanoseconds) => `${Number((nanoseconds / 1e9).toPrecision(3))} s`;
  const blocked = sum(threads.map((row) => row.blocked_ns));
  const wall = blocked + sum(threads.map((row) => row.on_cpu_ns + row.runnable_ns));
  const share = (part, whole) => `${((100 * part) / whole).toFixed(1)}%`;
  assert.equal(await textOf(page, "#blocked-time .readout b"), `${seconds(blocked)} of blocked time (100%)`);
  assert.equal(await textOf(page, "#wall-time .readout b"),
    `${seconds(wall)} of wall time (100%), ${share(blocked, wall)} of it blocked,`);
  await page.locator("#blocked-time").getByLabel("Find a function").fill('"log_item"');
  const asleep = sum(waits.filter(({ stack }) => stack.includes("log_item")).map((wait) => wait.blocked_ns));
  assert.equal(await textOf(page, "#blocked-time .matches b"), `Matches hold ${share(asleep, blocked)}, in 1 function.`);
});
