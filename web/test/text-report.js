// The page has all that the text report has: each row of the text, with its names and figures, is in one row of the page.
import assert from "node:assert/strict";
import { pageTest } from "./browsers.js";
import * as inputs from "./inputs.js";

const UNITS = {
  ns: ["time", 1], us: ["time", 1e3], µs: ["time", 1e3], ms: ["time", 1e6], s: ["time", 1e9],
  B: ["size", 1], KiB: ["size", 2 ** 10], MiB: ["size", 2 ** 20], GiB: ["size", 2 ** 30],
  k: ["count", 1e3], M: ["count", 1e6], G: ["count", 1e9], "%": ["share", 1],
};
const FIGURE = /(?<![\w.,])(\d+(?:,\d{3})*(?:\.(\d+))?)(?: ?(%)| (ns|us|µs|ms|s|B|[KMG]iB|[kMG])\b)?(?![\w,]\w|\w)/g;
// The words with which the text report joins names, or says what the page says in a heading.
const JOINING_WORDS = new Set(["all", "called", "calls", "from", "thread", "threads", "woken", "stack", "line", "functions",
  "per", "used", "information"]);
// The charts are tested by their readouts, and a row for the rest sums other rows than the page's does.
const CHART = /^(Working set|Miss curve|Estimated miss curve)/;
// The page has a counter's ratio above the table, or in a column of its own.
const RATIO = / {2}([\d.]+%?) (?:CPUs used|GHz|per cycle|of [a-z]+)$/;
const REST = /^\s*([\d,]+ others?|and [\d,]+ more)\b/;

// Each with how far its rounding may have moved it. A figure with a unit has at least three digits.
function figuresOf(text) {
  return [...text.replace(/\+-|±/g, " ").matchAll(FIGURE)].map(([, digits, decimals = "", share, unit = share]) => {
    const [kind, scale] = UNITS[unit] ?? ["count", 1];
    const value = Number(digits.replaceAll(",", ""));
    const last = Math.min(10 ** -decimals.length, scale > 1 ? 10 ** (Math.floor(Math.log10(value)) - 2) : 1);
    return { kind, value: value * scale, error: unit || decimals ? (scale * last) / 2 : 0 };
  }).filter(({ value }) => value > 0);
}

// What a shortened name has beside its dots may be half of a word or number.
const withoutHalves = (line) => line.replace(/\S*\.\.\.\S*/g, (cut) => cut.replace(/\w*\.\.\.[\w.-]*/, " "));
const wordsOf = (text) =>
  (text.toLowerCase().match(/\b(0x[\da-f]+|[a-z_]\w{2,})/g) ?? []).filter((word) => !JOINING_WORDS.has(word));

// A row takes in the lines of detail under it, and a sentence the lines that it is wrapped to.
function itemsOf(text) {
  const items = [];
  for (const paragraph of text.split("\n\n").filter((one) => !CHART.test(one))) {
    for (const line of paragraph.replace(/ \|.*\|$| \[[#.-]+\]| \[\d+\](?= )/gm, "").split("\n").filter(Boolean)) {
      const [indent, hasCells] = [line.search(/\S/), /\S {2}/.test(line)];
      const continues = !hasCells && indent >= (items.at(-1)?.isRow ? 4 : 2) && !REST.test(line);
      const [text, ratio] = line.split(RATIO);
      if (continues) items.at(-1).text += line;
      else items.push({ text, isRow: hasCells && indent > 0, isHeading: hasCells && indent === 0 });
      if (ratio) items.push({ text: ratio, isRow: true });
    }
  }
  return items.filter((item) => !item.isHeading && !REST.test(item.text));
}

// Opens the first rows, which are those of the text report. A row's text includes its headings, and what it opens to.
function readPage() {
  history.pushState = () => undefined; // A browser limits how fast steps may come.
  for (const rows of ["tr:nth-child(-n + 6)", ".details tr:first-child"]) {
    for (const opener of document.querySelectorAll(`${rows} > td > .opener`)) opener.click();
  }
  const textOf = (node) => (node.children?.length ? [...node.childNodes].map(textOf).join(node.matches("td, p, b, span")
    ? "" : " | ") : node.textContent);
  const rows = [...document.querySelectorAll("tbody > tr:not(.details)")].map((row) => [
    row.closest("table").tHead, row, ...(row.nextElementSibling?.matches(".details") ? [row.nextElementSibling] : [])]);
  const others = [...document.querySelectorAll("#what-if table, .figures")].map((element) => [element]);
  return {
    rows: [...rows, ...others].map((parts) => parts.map(textOf).join(" | ")),
    prose: [...document.querySelectorAll("h1, h3, p, li, dd, th")].map(textOf).join(" | "),
  };
}

async function missingFrom(page, text) {
  const { rows, prose } = await page.evaluate(readPage);
  const parsed = (words) => ({ words: words.toLowerCase(), figures: figuresOf(words) });
  const holds = (place, figures, words) => words.every((word) => place.words.includes(word)) &&
    figures.every(({ kind, value, error }) =>
      place.figures.some((other) => other.kind === kind && Math.abs(other.value - value) <= 1.001 * (error + other.error)));
  const [places, sentences] = [rows.map(parsed), parsed(prose)];
  const items = itemsOf(text);
  assert.ok(items.length >= 3, text);
  return items.filter(({ text: whole, isRow }) => {
    const line = withoutHalves(whole);
    if (isRow) return !places.some((place) => holds(place, figuresOf(line), wordsOf(line)));
    // The page words its own sentences, but not findings, notes and warnings.
    const quoted = /^(?:\d+\. |\[\d+\] |Note: |Warning: )(.*)/.exec(line)?.[1];
    return !holds(sentences, figuresOf(quoted ?? line), wordsOf(quoted ?? ""));
  }).map((item) => item.text.replace(/ +/g, " "));
}

for (const name of ["blur", "basic", "estimate", "fields", "quick", "regions", "script", "damaged", "twelveThreads",
  "templates", "ranks", "repeats", "hardware", "smallProfile", "annotated", "accesses", "twoThreads", "onlyCalls",
  "manyThreads", "queue", "relay", "spinning", "branches", "intelPt"]) {
  pageTest(`has all that the text report has: ${name}`, async (open, browser) => {
    const page = await open(inputs[name]);
    const pictures = process.env.SCREENSHOTS;
    if (pictures) await page.screenshot({ path: `${pictures}/${name}-${browser}.png`, fullPage: true });
    assert.deepEqual(await missingFrom(page, inputs[name]().text), []);
  });
}

pageTest("the comparison with the text report notices a missing section, name or digit", async (open) => {
  const { text } = inputs.twoThreads();
  const page = await open(inputs.twoThreads);
  await page.locator("#cores").evaluate((section) => section.remove());
  const missing = await missingFrom(page, text.replace("830 ns", "840 ns").replace("app:step", "app:leap"));
  assert.deepEqual(missing.map((line) => line.trim().split(" ").slice(0, 2).join(" ")),
    ["CPU 0", "CPU 1", "t7 7", "app:leap 1"]);
});
