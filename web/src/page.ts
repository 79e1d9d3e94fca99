import { branchSections } from "./branches";
import { counters, regions } from "./counters";
import type { Report, Section } from "./data";
import { button, html } from "./dom";
import { callPaths } from "./flame";
import { heatMap } from "./heat-map";
import { layouts, whatIfs } from "./layouts";
import { about, caches, findings, losses } from "./overview";
import { functions, instructions, lines, objects } from "./places";
import { profileSections } from "./profile";
import { ranks } from "./ranks";
import { estimatedCurve, missCurve, reuse } from "./reuse";
import { source } from "./source";
import { timelineSections } from "./timeline";
import { workingSet } from "./working-set";

// A new kind of report adds its sections here.
const SECTIONS: Section[] = [
  losses, whatIfs, findings, caches, ranks, counters, regions, objects, layouts, heatMap, workingSet, missCurve,
  estimatedCurve, reuse, functions, lines, instructions, callPaths, source,
  ...profileSections, ...timelineSections, ...branchSections, about,
];

function themeSwitch(): HTMLElement {
  const root = document.documentElement;
  root.dataset.theme = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  return button("Light or dark", () => (root.dataset.theme = root.dataset.theme === "dark" ? "light" : "dark"));
}

const report: Report = JSON.parse(document.getElementById("data")?.textContent ?? "");
const main = html("main");
const contents = html("nav", { "aria-label": "Sections" });
for (const { id, title, build } of SECTIONS) {
  const parts = build(report);
  if (!parts) continue;
  main.append(html("section", { id, "aria-label": title }, html("h2", {}, title), ...parts));
  contents.append(html("a", { href: `#${id}` }, title));
}
document.title = `footfall: ${report.title}`;
document.body.append(
  html("header", {}, html("h1", { title: report.title }, html("span", {}, "footfall"), " ", report.title), themeSwitch()),
  contents, main);
