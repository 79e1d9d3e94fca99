// The faults that a memory report names. Each has an address, and leads to its lines, code and data.
import { countColumn, textColumn, timeColumn } from "./columns";
import type { Report } from "./data";
import { type Child, cutNote, hint, html, withCode } from "./dom";
import { link, register } from "./history";
import { memoryFunctions, objectLink, placeLink, sourceLink, typeLink } from "./links";
import type { Finding, Memory } from "./memory-data";
import { memorySection, report } from "./report";
import { table } from "./table";
import { counted, duration, percent, placeName } from "./words";

const OBJECTS_LISTED = 5;

// The run may have been cut short, or have lost some of its accesses.
const mayBeIncomplete = ({ losses, metadata, failed_child: failedChild }: Report): boolean =>
  losses.length > 0 || Boolean(metadata.exit_status) || Boolean(metadata.crashes?.length) || Boolean(failedChild);

function noFindings(): string {
  if (mayBeIncomplete(report)) return "Nothing stands out so far, but this may not be the whole run: see the warnings.";
  if (report.memory?.bursts) return "Nothing stands out in the bursts.";
  if (report.metadata.selection.length > 0) return "Nothing stands out in this part of the run. The rest was not judged.";
  return "No fault stands out whose cure would gain 3%.";
}

// The digits are cut, not rounded, so that no more is promised than was predicted.
function timesAsFast(gain: number): string {
  const digits = gain < 2 ? 2 : gain < 10 ? 1 : 0;
  return (Math.floor(gain * 10 ** digits + 1e-6) / 10 ** digits).toFixed(digits);
}

// A numbered list of findings. `#section/2` is the second.
export function findingList(section: string, all: { kind: string; parts: Child[] }[]): HTMLElement {
  const items = all.map(({ kind, parts }, i) =>
    html("li", { tabindex: -1 }, link(section, String(i + 1), html("span", { class: "kind" }, kind)), " ", ...parts));
  register({ save: () => null, restore: () => undefined, visit: (key) => items[Number(key) - 1] }, section);
  return html("ol", { class: "findings" }, ...items);
}

function leadsOf(finding: Finding): HTMLElement {
  const lead = (words: string, target: Node | string | null | undefined) =>
    target instanceof Node && html("span", {}, words, target);
  const source = [finding, ...finding.places].map(({ file, line }) =>
    sourceLink(file, line, "Show the source")).find(Boolean);
  return html("p", { class: "leads" }, source ?? lead("Place: ", placeLink(finding)),
    lead("Function: ", finding.module ? memoryFunctions.linkTo(finding.function, finding.module) : null),
    ...finding.objects.slice(0, OBJECTS_LISTED).map((name) => lead("Data: ", objectLink(name))),
    finding.objects.length > OBJECTS_LISTED && `and ${counted(finding.objects.length - OBJECTS_LISTED, "more object")}`,
    lead("Type: ", finding.type && typeLink(finding.type)), lead("Read at: ", finding.reader && placeLink(finding.reader)));
}

function placesOf({ places, level }: Finding): HTMLElement {
  type Part = Finding["places"][number];
  return html("details", {}, html("summary", {}, "Its places"), table<Part>("places of a finding", [
    textColumn("Place", placeName, placeLink),
    textColumn("Function", (part) => part.function, (part) => memoryFunctions.linkTo(part.function, part.module)),
    timeColumn("Stall", (part) => part.stall_ns, { adds: true }),
    countColumn(level
      ? `${level} misses` : "Contended writes", (part) => part.level_misses ?? part.contended_writes ?? null),
  ], places));
}

function wordsOf(finding: Finding, { bursts, time }: Memory): Child[] {
  const subject = report.metadata.selection.length > 0 && !bursts ? "this part" : "the program";
  const stall = bursts && time
    ? `${percent(finding.stall_ns, time.whole_ns)} of the bursts' time` : duration(finding.stall_ns);
  return [finding.message, ` It stalls for ${stall}; the cure would make ${subject} `,
    html("b", {}, `${timesAsFast(finding.gain.low)} to ${timesAsFast(finding.gain.high)} times as fast`), ".",
    leadsOf(finding), finding.command && hint("To try it: ", html("code", {}, finding.command)),
    finding.places.length > 1 && placesOf(finding)];
}

// Its first clause is the headline.
function timeSummary(summary: string): HTMLElement {
  const [headline = "", rest = ""] = summary.split(/(?=, predicted)/);
  return html("p", {}, html("b", {}, headline), ...withCode(rest));
}

export const findings = memorySection("findings", "Findings", (memory) => {
  const all = memory.findings;
  if (!all) return null;
  const opening = [
    ...(memory.bursts ? [html("p", {}, memory.bursts.summary)] : []),
    ...(memory.time ? [timeSummary(memory.time.summary)] : []),
  ];
  if (all.length === 0 && !all.rest) return [...opening, html("p", {}, noFindings())];
  return [...opening, ...(mayBeIncomplete(report) ? [hint("This may not be the whole run: see the warnings.")] : []),
    findingList("findings", all.map((finding) => ({ kind: finding.kind, parts: wordsOf(finding, memory) }))),
    ...(all.rest ? [cutNote(`${counted(all.rest.rows_left_out, "more finding")} did not fit in the page.`)] : [])];
});
