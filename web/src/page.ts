import { branchSections } from "./branches";
import { counters, regions } from "./counters";
import type { Section } from "./data";
import { button, html } from "./dom";
import { findings } from "./findings";
import { heatMap } from "./heat-map";
import { followAddresses, link } from "./history";
import { layouts, whatIfs } from "./layouts";
import { estimatedCurve, missCurve } from "./miss-curve";
import { learnName } from "./names";
import { objects } from "./objects";
import { about, caches, losses, notes } from "./overview";
import { callPaths, functions, instructions, lines } from "./places";
import { profileSections } from "./profile";
import { ranks } from "./ranks";
import { report } from "./report";
import { reuse } from "./reuse";
import { source } from "./source";
import { processes, sharing, spinning, threads } from "./threads";
import { timelineSections } from "./timeline";
import { waitFindings } from "./waits";
import { workingSet } from "./working-set";

// A new kind of report adds its sections here.
const SECTIONS: Section[] = [
  losses, whatIfs, findings, waitFindings, notes, caches, ranks, counters, regions, objects, layouts, sharing, spinning,
  heatMap, workingSet, threads, processes, missCurve, estimatedCurve, reuse, functions, lines, instructions, callPaths,
  source, ...timelineSections, ...profileSections, ...branchSections, about,
];

// The keys under which the report has the names of functions and types.
const NAME_KEYS = new Set(["name", "function", "type", "stack", "object"]);

function learnNames(value: unknown, key = ""): void {
  if (typeof value === "string" && NAME_KEYS.has(key)) learnName(value);
  if (typeof value !== "object" || value === null) return;
  if (!Array.isArray(value)) for (const name in value) learnNames(value[name as keyof object], name);
  else if (typeof value[0] !== "number") for (const item of value) learnNames(item, key);
}

function themeSwitch(): HTMLElement {
  const root = document.documentElement;
  root.dataset.theme = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  return button("Light or dark", () => (root.dataset.theme = root.dataset.theme === "dark" ? "light" : "dark"));
}

learnNames(report);
const main = html("main");
const contents = html("nav", { "aria-label": "Sections" });
for (const { id, title, build } of SECTIONS) {
  const parts = build(report);
  if (!parts) continue;
  main.append(html("section", { id, "aria-label": title, tabindex: -1 }, html("h2", {}, title), ...parts));
  contents.append(link(id, "", title));
}
document.title = `footfall: ${report.title}`;
document.body.append(
  html("header", {}, html("h1", { title: report.title }, html("span", {}, "footfall"), " ", report.title), themeSwitch()),
  contents, main);
followAddresses();
