// Which sections each kind of report has, and that what comes from a trace stays text.
import assert from "node:assert/strict";
import fs from "node:fs";
import { commas, pageTest, rowsOf, sectionsOf, textOf } from "./browsers.js";
import * as inputs from "./inputs.js";

const { input, MARKUP } = inputs;

pageTest("has every section, in light and in dark", async (open) => {
  const page = await open(inputs.blur);
  assert.deepEqual(await sectionsOf(page), ["findings", "caches", "objects", "heat-map", "working-set", "miss-curve",
    "reuse", "functions", "lines", "instructions", "call-paths", "source", "about"]);
  const background = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
  const first = await background();
  await page.getByRole("button", { name: "Light or dark" }).press("Enter");
  assert.notEqual(await background(), first);
});

pageTest("follows the system's colour scheme", async (open, browser) => {
  const page = await open(inputs.damaged);
  const theme = () => page.evaluate(() => document.documentElement.dataset.theme);
  assert.equal(await theme(), "light");
  if (browser !== "chromium") return; // Playwright cannot set Firefox's scheme.
  await page.emulateMedia({ colorScheme: "dark" });
  await page.reload();
  const dark = await theme();
  await page.emulateMedia({ colorScheme: "light" });
  assert.equal(dark, "dark");
});

pageTest("a type is drawn against cache lines, and a change is set beside the recording", async (open) => {
  const { types: [type], what_if: [answer] } = inputs.fields().json.memory;
  const page = await open(inputs.fields);
  const drawn = await page.locator("#types .bytes span").allInnerTexts();
  assert.deepEqual([...new Set(drawn)], type.fields.map(({ name }) => name));
  assert.deepEqual((await rowsOf(page, "fields")).slice(0, type.fields.length).map((row) => row.Reads),
    type.fields.map(({ reads }) => commas(reads)));
  assert.ok((await textOf(page, "#what-if")).includes(commas(answer.misses.L1)));
  assert.match(await textOf(page, "#findings li code"), /^footfall report fields.ffr --what-if 'split/);
});

pageTest("names, paths and source stay text, and only source code is read", async (open) => {
  const page = await open(inputs.marked);
  await page.getByLabel("Filter lines").fill("notes");
  for (const [where, text] of [["h1", MARKUP], ["#source", MARKUP], ["#source", inputs.MARKED_FILE], ["#about", MARKUP],
    ["#objects", "<img src=x onerror=alert(3)>"], ["#lines", "notes.txt:1"]]) {
    assert.ok((await textOf(page, where)).includes(text), `${where} lacks ${text}`);
  }
  assert.equal(await page.locator("img").count(), 0);
  assert.ok(!fs.readFileSync(inputs.marked().html, "utf8").includes("made-up secret"));
  assert.ok((await textOf(await open(inputs.smallProfile), "#sampled-threads")).includes(MARKUP));
  assert.ok((await textOf(await open(inputs.twoThreads), "#system-calls")).includes(MARKUP));
});

const nothing = input(() => inputs.damaged() && ["report", "t.csv", "--skip", "5"]);

pageTest("shows what a lesser input has, and what it lost", async (open) => {
  const page = await open(inputs.damaged);
  assert.match(await textOf(page, "#losses"), /t.csv:2: expected an address/);
  assert.doesNotMatch(await page.locator("main").evaluate((main) => new XMLSerializer().serializeToString(main)),
    /NaN|undefined|Infinity/);
  assert.deepEqual(await sectionsOf(await open(nothing)), ["losses", "about"]);
  assert.deepEqual(await sectionsOf(await open(inputs.basic)),
    ["caches", "working-set", "miss-curve", "reuse", "functions", "lines", "source", "about"]);
});

const runs = [
  [input(() => ["run", "--", "true"]), /No fault stands out/],
  [input(() => ["run", "--limit", "1000", "--", "true"]), /in this part of the run/],
  [input(() => ["run", "--", "sh", "-c", "kill -TERM $$"], { status: 143 }), /may not be the whole run/],
  [input(() => ["run", "--", "sh", "-c", "sh -c 'kill -SEGV $$'; true"]), /may not be the whole run/],
];

pageTest("only a whole run is said to have no fault", async (open) => {
  for (const [run, words] of runs) assert.match(await textOf(await open(run), "#findings"), words);
  assert.match(await textOf(await open(runs[3][0]), "#losses"), /SIGSEGV/);
});

const basicScript = input(() => ["run", "--basic", "--", "sh", "-c", "/bin/true; /bin/true; true"]);

pageTest("a sum over processes is called one", async (open) => {
  assert.doesNotMatch(await textOf(await open(runs[0][0]), "#caches"), /summed/);
  assert.match(await textOf(await open(inputs.script), "#caches"), /summed over 3 processes/);
  assert.match(await textOf(await open(basicScript), "#caches"), /touched, summed over processes/);
});

pageTest("says that a sample is one, gives margins, and has no curves", async (open) => {
  const page = await open(inputs.quick);
  assert.match(await textOf(page, "#findings"), /This is a sample: \d+ bursts? with about/);
  assert.match(await textOf(page, "#objects"), /± \d+ points/);
  assert.match(await textOf(page, "#caches"), /Unclassified/);
  assert.deepEqual((await sectionsOf(page)).filter((id) => ["working-set", "miss-curve", "reuse"].includes(id)), []);
});

pageTest("shows counted and simulated regions, and the spread of repeats", async (open) => {
  const page = await open(inputs.repeats);
  assert.deepEqual(await sectionsOf(page), ["counters", "regions", "about"]);
  assert.match(await textOf(page, "#counters"), /Mean of 3 runs[^]*<img src=x.*unavailable[^]*doctor --events/);
  const { min, median, max } = inputs.repeats().json.counters["page-faults"].spread;
  const faults = (await rowsOf(page, "counters")).find((row) => row.Event === "page-faults");
  assert.deepEqual([faults.Least, faults.Median, faults.Most], [min, median, max].map(commas));
  assert.match(await textOf(page, "#regions"), /by columns\s+3\s/);
  assert.match(await textOf(await open(inputs.regions), "#regions"),
    /by rows\s+3\s+7.63 MiB\s+[\d.]+ .s\s+[\d,]+\s+[13],[05]00,0\d\d\s/);
});

pageTest("shows a processor's counters and their ratios", async (open) => {
  const { counters, derived } = inputs.hardware().json;
  const page = await open(inputs.hardware);
  assert.deepEqual((await rowsOf(page, "counters")).slice(1).map((row) => [row.Event, row.Count]),
    Object.entries(counters).map(([name, { value }]) => [name, commas(value)]));
  assert.deepEqual(await page.locator("#counters .figures p").allInnerTexts(),
    [`${derived.instructions_per_cycle.toFixed(2)} instructions per cycle`, "100% branch miss rate"]);
});

pageTest("shows a branch trace's functions, loops and branches, from Intel PT too", async (open) => {
  for (const trace of [inputs.branches, inputs.intelPt]) {
    const page = await open(trace);
    assert.deepEqual(await sectionsOf(page), ["branches", "loops", "unpredictable", "about"]);
    assert.equal((await rowsOf(page, "traced functions")).find((row) => row.Function === "leaf").Calls, "3,001");
    assert.match(await textOf(page, "#loops"), /flows.cpp:\d+\s+30\s+100\s/);
    const { packets } = trace().json.branches;
    assert.equal((await textOf(page, "#branches")).includes(`${commas(packets?.TNT ?? 0)} TNT`), trace === inputs.intelPt);
  }
});

pageTest("shows the data, levels and contended lines of memory samples", async (open) => {
  const page = await open(inputs.accesses, { address: "#contended-lines/0x404040" });
  const cells = async (table, ...titles) => (await rowsOf(page, table)).map((row) => titles.map((title) => row[title]));
  assert.deepEqual((await cells("sampled data", "Object or page", "Samples", "Latency", "Mean cycles", "Main level"))[0],
    ["counts", "48", "35.8%", "288", "L3 HITM"]);
  assert.deepEqual(await cells("levels", "Served by", "Samples", "Mean cycles"),
    [["RAM", "40", "620"], ["L3 HITM", "48", "288"]]);
  assert.deepEqual(await cells("accesses to the cache line", "Data", "Function", "HITM", "Stores"),
    [["counts+0", "bump", "31", "13"], ["counts+8", "bump", "17", "0"]]);
});

pageTest("shows ranks side by side, and an estimate as one", async (open) => {
  const [first] = inputs.ranks().json.ranks.spread;
  const page = await open(inputs.ranks);
  assert.deepEqual(Object.values((await rowsOf(page, "spread between ranks"))[0]).slice(0, 6),
    [first.name, ...["total", "min", "median", "max"].map((key) => commas(first[key])), "2"]);
  assert.equal(await page.locator("#ranks .chart rect").count(), 3);
  await open(inputs.estimate);
  assert.deepEqual(await sectionsOf(page), ["losses", "estimate", "about"]);
  assert.match(await textOf(page, "#estimate"), /would miss about [\d,]+ ± [\d,]+ times/);
});
