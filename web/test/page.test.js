// The page in Chromium, made by the built footfall. SCREENSHOTS names a folder to leave pictures in.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { after, before, test } from "node:test";
import { fileURLToPath, pathToFileURL } from "node:url";
import { chromium } from "playwright-core";

const root = fileURLToPath(new URL("../..", import.meta.url));
const build = process.env.FOOTFALL_BUILD ?? path.join(root, "build");
const folder = fs.mkdtempSync(path.join(os.tmpdir(), "footfall-page-"));
const MARKUP = "</script><img src=x onerror=alert(1)><!--<script>";
let browser;

function run(program, ...words) {
  // A page keeps some variables, so it gets none of this machine's.
  const env = { PATH: "/usr/bin:/bin", OMP_MADE_UP: MARKUP };
  return execFileSync(program, words, { cwd: folder, env, stdio: "pipe" });
}
const footfall = (...words) => run(path.join(build, "bin/footfall"), ...words);
const write = (name, text) => fs.writeFileSync(path.join(folder, name), text);

// Fails the test if the page raises an error, opens a dialog, or asks for anything but itself.
async function open(context, name, colorScheme = "light") {
  const page = await browser.newPage({ colorScheme, offline: true, viewport: { width: 1200, height: 900 } });
  const url = pathToFileURL(path.join(folder, name)).href;
  const faults = [];
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("console", (message) => faults.push(message.text()));
  page.on("dialog", (dialog) => faults.push(dialog.message()));
  page.on("request", (request) => request.url() === url || faults.push(request.url()));
  await page.goto(url);
  context.after(() => assert.deepEqual(faults, []));
  return page;
}

const sectionsOf = (page) => page.locator("section").evaluateAll((all) => all.map(({ id }) => id));

before(async () => {
  const executablePath = process.env.CHROMIUM ?? execFileSync("sh", ["-c", "command -v chromium"]).toString().trim();
  browser = await chromium.launch({ executablePath, args: ["--disable-quic"] });
  footfall("run", "--cache", "L1=32K:8,L2=1M:16,L3=32M:16", "-o", "blur.html", "-o", "blur.json", "-o", "blur.ffr",
    "--", path.join(build, "examples/blur"));
});

after(async () => {
  await browser?.close();
  fs.rmSync(folder, { recursive: true });
});

test("has every section, in light and in dark", async (context) => {
  const backgrounds = new Set();
  for (const scheme of ["light", "dark"]) {
    const page = await open(context, "blur.html", scheme);
    assert.deepEqual(await sectionsOf(page), ["findings", "caches", "objects", "heat-map", "working-set", "miss-curve",
      "reuse", "functions", "lines", "instructions", "call-paths", "source", "about"]);
    const background = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
    backgrounds.add(await background());
    const pictures = process.env.SCREENSHOTS;
    if (pictures) await page.screenshot({ path: path.join(pictures, `${scheme}.png`), fullPage: true });
    await page.getByRole("button", { name: "Light or dark" }).press("Enter");
    backgrounds.add(await background());
  }
  assert.equal(backgrounds.size, 2);
});

test("a finding leads to its line of source, with the report's counts", async (context) => {
  const page = await open(context, "blur.html");
  const { findings: [finding], lines: [line] } = JSON.parse(fs.readFileSync(path.join(folder, "blur.json"))).memory;
  assert.ok((await page.locator("#findings li").first().innerText()).includes(finding.message));
  assert.match(await page.locator("#findings").innerText(),
    /Waiting for memory: about \d+%[^]* to [\d.]+ times as fast/);
  await page.getByRole("link", { name: "Show the source" }).first().press("Enter");
  const cells = await page.locator(":target > *").allTextContents();
  const source = fs.readFileSync(path.join(root, "examples/blur.c"), "utf8").split("\n");
  assert.deepEqual(cells.slice(-2), [String(finding.line), source[finding.line - 1]]);
  assert.equal(cells[3], line.misses.L1.toLocaleString("en-US"));
});

test("a type is drawn against cache lines, and a change is set beside the recording", async (context) => {
  footfall("record", "-o", "fields.ffr", "--", path.join(build, "examples/low-line-use-slow"));
  footfall("report", "fields.ffr", "--what-if", "split Particle charge", "-o", "fields.html", "-o", "fields.json");
  const { types: [type], what_if: [answer] } = JSON.parse(fs.readFileSync(path.join(folder, "fields.json"))).memory;
  const page = await open(context, "fields.html");
  const drawn = await page.locator("#types .bytes span").allInnerTexts();
  assert.deepEqual([...new Set(drawn)], type.fields.map(({ name }) => name));
  assert.ok((await page.locator("#types tbody").innerText()).includes(type.fields[0].reads.toLocaleString("en-US")));
  assert.ok((await page.locator("#what-if").innerText()).includes(answer.misses.L1.toLocaleString("en-US")));
  assert.match(await page.locator("#findings code").first().innerText(), /^footfall report fields.ffr --what-if 'split/);
  const pictures = process.env.SCREENSHOTS;
  if (pictures) await page.screenshot({ path: path.join(pictures, "types.png"), fullPage: true });
});

test("the charts work from the keyboard", async (context) => {
  const page = await open(context, "blur.html");
  const afterKeys = async (section, control, ...keys) => {
    for (const key of keys) await page.locator(`#${section} ${control}`).press(key);
    return page.locator(`#${section} .readout`).innerText();
  };
  assert.match(await afterKeys("working-set", ".chart"), /Windows of 65,536 accesses/);
  assert.match(await afterKeys("working-set", ".chart", "+", "+", "ArrowLeft"), /Windows of 16,384 accesses/);
  assert.match(await afterKeys("working-set", ".chart", "0"), /Windows of 65,536 accesses/);
  assert.match(await afterKeys("miss-curve", "input"), /of 32 KiB would miss 2,6/);
  assert.match(await afterKeys("miss-curve", "input", "End"), /of 64 MiB would miss 525,/);
  assert.notEqual(await afterKeys("reuse", ".chart"), await afterKeys("reuse", ".chart", "ArrowRight"));
  assert.match(await afterKeys("heat-map", ".heat", "PageDown", "PageDown"), /mostly (image|blurred)/);

  await page.locator("#call-paths .flame button").first().focus();
  for (let i = 0; i < 9; i++) await page.keyboard.press("ArrowDown");
  assert.match(await afterKeys("call-paths", ".flame"), /^blur_down_columns: [\d,]+ ns of stall/);
  await page.keyboard.press("Enter");
  assert.equal(await page.getByRole("button", { name: "blur_along_rows" }).count(), 0);
  await page.keyboard.press("Escape");
  assert.equal(await page.getByRole("button", { name: "blur_along_rows" }).count(), 1);
});

test("tables sort, filter and add up", async (context) => {
  const page = await open(context, "blur.html");
  const column = (number) => page.locator(`#functions tbody td:nth-child(${number})`).allInnerTexts();
  const sum = async () => (await column(4)).reduce((all, text) => all + Number(text.replaceAll(",", "")), 0);
  const { reads } = JSON.parse(fs.readFileSync(path.join(folder, "blur.json"))).memory;
  assert.equal((await column(1))[0], "blur_down_columns");
  await page.locator("#functions").getByRole("button", { name: "L3 misses" }).press("Enter");
  assert.deepEqual([(await column(1))[0], await sum()], ["blur_along_rows", reads]);
  await page.getByLabel("Filter functions").fill("DOWN_");
  assert.deepEqual([await column(1), await sum()], [["blur_down_columns", "All others"], reads]);
});

test("names, paths and source stay text, and only source code is read", async (context) => {
  const file = "<img src=x onerror=alert(2)>.c";
  write("notes.txt", "a made-up secret\n");
  write(file, `volatile long cells[1 << 16] __asm__("\\"<img src=x onerror=alert(3)>\\"");
    int main(void) {
      for (int i = 0; i < 1 << 16; i++) cells[i] = i;  // ${MARKUP}
      #line 1 "notes.txt"
      for (int i = 0; i < 1 << 16; i++) cells[i] = i;
    }`);
  run("clang", "-g", "-O1", file, "-o", "marked");
  footfall("run", "-o", "marked.html", "--", "./marked", MARKUP);
  const page = await open(context, "marked.html");
  assert.equal(await page.locator("img").count(), 0);
  await page.getByLabel("Filter lines").fill("notes");
  for (const [where, text] of [["h1", MARKUP], ["#source", MARKUP], ["#source", file], ["#about", MARKUP],
    ["#objects", "<img src=x onerror=alert(3)>"], ["#lines", "notes.txt:1"]]) {
    assert.ok((await page.locator(where).innerText()).includes(text), `${where} lacks ${text}`);
  }
  assert.ok(!fs.readFileSync(path.join(folder, "marked.html"), "utf8").includes("made-up secret"));
});

test("shows what a lesser input has, and what it lost", async (context) => {
  write("t.csv", "1,0x40,R,8\n2,oops,R,8\n");
  footfall("report", "t.csv", "-o", "one.html");
  footfall("report", "t.csv", "--skip", "5", "-o", "none.html");
  footfall("report", "blur.ffr", "--basic", "-o", "basic.html");
  const one = await open(context, "one.html");
  assert.match(await one.locator("#losses").innerText(), /t.csv:2: expected an address/);
  assert.ok(!(await one.content()).includes("NaN,"));
  assert.deepEqual(await sectionsOf(await open(context, "none.html")), ["losses", "about"]);
  assert.deepEqual(await sectionsOf(await open(context, "basic.html")),
    ["caches", "working-set", "miss-curve", "reuse", "functions", "lines", "source", "about"]);
});

test("says that a sample is one, gives margins, and has no curves", async (context) => {
  footfall("run", "--quick", "-o", "quick.html", "--", path.join(build, "examples/pointer-chasing-slow"), "6");
  const page = await open(context, "quick.html");
  assert.match(await page.locator("#findings").innerText(), /This is a sample: \d+ bursts? with about/);
  assert.match(await page.locator("#objects").innerText(), /± \d+ points/);
  assert.match(await page.locator("#caches").innerText(), /Unclassified/);
  assert.deepEqual((await sectionsOf(page)).filter((id) => ["working-set", "miss-curve", "reuse"].includes(id)), []);
});

test("shows counted and simulated regions", async (context) => {
  const example = path.join(build, "examples/regions");
  footfall("stat", "-e", `page-faults,${MARKUP.replaceAll("/", "")}`, "--repeat", "2", "-o", "stat.html", "--", example);
  footfall("run", "-o", "regions.html", "--", example);
  const counted = await open(context, "stat.html");
  assert.deepEqual(await sectionsOf(counted), ["counters", "regions", "about"]);
  assert.match(await counted.locator("#counters").innerText(),
    /Mean of 2 runs[^]*<img src=x.*unavailable[^]*doctor --events/);
  assert.match(await counted.locator("#regions").innerText(), /by columns\s+3\s/);
  const simulated = await open(context, "regions.html");
  assert.match(await simulated.locator("#regions").innerText(),
    /by rows\s+3\s+7.63 MiB\s+[\d.]+ .s\s+[\d,]+\s+[13],[05]00,0\d\d\s/);
});

test("shows a profile, whose flame graph can be searched", async (context) => {
  const xml = fs.readFileSync(path.join(root, "tests/data/made-up-xctrace.xml"), "utf8");
  write("profile.xml", xml.replace("Main Thread", MARKUP.replaceAll("<", "&lt;")));
  footfall("report", "profile.xml", "--annotate", "solve", "-o", "profile.html");
  const page = await open(context, "profile.html");
  assert.deepEqual(await sectionsOf(page), ["losses", "profile", "annotated", "flame-graph", "sampled-functions",
    "sampled-lines", "sampled-threads", "about"]);
  await page.getByLabel("Find a function").fill("SOL");
  assert.deepEqual(await page.locator(".flame .found").allInnerTexts(), ["solve"]);
  assert.equal(await page.locator("#flame-graph .readout").innerText(), "Matches hold 75.0%.");
  await page.locator("#sampled-functions summary", { hasText: "main" }).press("Enter");
  assert.match(await page.locator("#sampled-functions").innerText(), /Calls solve: 75.0%/);
  assert.ok((await page.locator("#sampled-threads").innerText()).includes(MARKUP));
});

test("shows a timeline that can be zoomed, searched and pointed at", async (context) => {
  write("make.py", `import pathlib, sys
sys.path.append(sys.argv[1])
from test_ctf import pair
for trace in pair(enter="syscall_entry_${MARKUP}"):
    trace.write(pathlib.Path("session", trace.settings["domain"]))`);
  run("/usr/bin/python3", "-B", "make.py", path.join(root, "tests/timeline"));
  footfall("report", "session", "-o", "timeline.html");
  const page = await open(context, "timeline.html");
  assert.deepEqual(await sectionsOf(page),
    ["losses", "timeline", "traced-functions", "traced-threads", "wake-ups", "system-calls", "about"]);
  assert.ok((await page.locator("#system-calls").innerText()).includes(MARKUP));
  const lanes = page.getByRole("img", { name: "Timeline" });
  const says = (words) => page.locator("#timeline .readout", { hasText: words }).waitFor();
  await says("1.95 µs from 0 ns");
  await lanes.hover({ position: { x: 600, y: 22 + 2.5 * 18 } });
  await says("t7 7: blocked, 1 µs from 350 ns");
  await lanes.press("+");
  await says("975 ns from 488 ns");
  await page.getByLabel("Find in the timeline").fill("words=<B>");
  await page.getByLabel("Find in the timeline").press("Enter");
  await says("t7 7: app:step number=-5 words=<b>, at 1,600 ns");
});

test("shows a branch trace's functions, loops and branches", async (context) => {
  run("g++", "-O2", "-g", "-std=c++20", path.join(root, "tests/programs/flows.cpp"), "-o", "flows");
  footfall("record", "--branches", "--engine", "valgrind", "--start-addr", "main", "--", "./flows", "loops");
  footfall("report", "footfall.ffr", "-o", "branches.html");
  const page = await open(context, "branches.html");
  assert.deepEqual(await sectionsOf(page), ["branches", "loops", "unpredictable", "about"]);
  assert.match(await page.locator("#branches").innerText(), /leaf\s+flows\s+3,001/);
  assert.match(await page.locator("#loops").innerText(), /flows.cpp:\d+\s+30\s+100\s/);
});

test("stays under 5 MB with thousands of long names and busy threads", async (context) => {
  const names = Array.from({ length: 2500 }, (_, i) => `f${i}_${"long".repeat(400)}`);
  write("big.c", `#include <pthread.h>
    ${names.map((name) => `long v${name}[8]; void ${name}(void) { v${name}[0]++; }`).join("\n")}
    void* work(void* unused) {
      for (int i = 0; i < 40; i++) { ${names.map((name) => `${name}();`).join("\n")} }
      return unused;
    }
    int main(void) {
      pthread_t threads[12];
      for (int i = 0; i < 12; i++) pthread_create(&threads[i], 0, work, 0);
      for (int i = 0; i < 12; i++) pthread_join(threads[i], 0);
    }`);
  run("gcc", "-g", "big.c", "-o", "big", "-pthread");
  footfall("run", "-o", "big.html", "--", "./big");
  assert.ok(fs.statSync(path.join(folder, "big.html")).size < 5e6);
  const page = await open(context, "big.html");
  assert.equal(await page.locator("#working-set option").count() > 1, true);
});

test("shows ranks side by side, and an estimate as one", async (context) => {
  for (const rank of [0, 1, 2]) {
    run("env", `PMI_RANK=${rank}`, path.join(build, "bin/footfall"), "record", "-o", "job.%r.ffr", "--",
      "seq", String(1000 * 3 ** rank));
  }
  const files = ["job.0.ffr", "job.1.ffr", "job.2.ffr"];
  footfall("report", ...files, "-o", "job.html", "-o", "job.json");
  footfall("report", "blur.ffr", "--estimate", "0.05", "-o", "estimate.html");
  const { spread } = JSON.parse(fs.readFileSync(path.join(folder, "job.json"))).ranks;
  const page = await open(context, "job.html");
  const first = page.getByRole("table", { name: "spread between ranks" }).locator("tbody tr").first().locator("td");
  assert.deepEqual((await first.allTextContents()).slice(0, 6),
    [spread[0].name, ...["total", "min", "median", "max"].map((key) => spread[0][key].toLocaleString("en-US")), "2"]);
  assert.equal(await page.locator("#ranks .chart rect").count(), 3);

  const estimate = await open(context, "estimate.html");
  assert.deepEqual(await sectionsOf(estimate), ["losses", "estimate", "about"]);
  assert.match(await estimate.locator("#estimate").textContent(), /would miss about [\d,]+ ± [\d,]+ times/);
  const pictures = process.env.SCREENSHOTS;
  if (!pictures) return;
  await page.locator("#ranks").screenshot({ path: path.join(pictures, "ranks.png") });
  await estimate.screenshot({ path: path.join(pictures, "estimate.png") });
});
