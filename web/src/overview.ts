// The parts that are words: findings, totals, and what is known of the run.
import { type Cache, memorySection, type Report, type Section } from "./data";
import { hint, html } from "./dom";
import { sourceLink } from "./source";
import { type Column, table } from "./table";
import { bytes, count, counted, duration, exact, percent } from "./words";

// The run may have been cut short, or have lost some of its accesses.
const mayBeIncomplete = ({ losses, metadata, failed_child: failedChild }: Report): boolean =>
  losses.length > 0 || Boolean(metadata.exit_status) || Boolean(metadata.crashes?.length) || Boolean(failedChild);

function noFindings(report: Report): string {
  if (mayBeIncomplete(report)) return "Nothing stands out so far, but this may not be the whole run: see the warnings.";
  if (report.metadata.selection.length > 0) return "Nothing stands out in this part of the run. The rest was not judged.";
  return "No fault stands out whose cure would gain 3%.";
}

// The digits are cut, not rounded, so that no more is promised than was predicted.
function timesAsFast(gain: number): string {
  const digits = gain < 2 ? 2 : gain < 10 ? 1 : 0;
  return (Math.floor(gain * 10 ** digits + 1e-6) / 10 ** digits).toFixed(digits);
}

export const findings = memorySection("findings", "Findings", (memory, report) => {
  if (!memory.findings) return null;
  const opening = [
    ...(memory.bursts ? [html("p", {}, memory.bursts.summary)] : []),
    ...(memory.time ? [html("p", {}, html("b", {}, memory.time.summary.replace(/`/g, "")))] : []),
  ];
  if (memory.findings.length === 0) return [...opening, html("p", {}, noFindings(report))];
  const subject = report.metadata.selection.length > 0 && !memory.bursts ? "this part" : "the program";
  const caution = mayBeIncomplete(report) ? [hint("This may not be the whole run: see the warnings.")] : [];
  return [...opening, ...caution, html("ol", { class: "findings" }, ...memory.findings.map((finding) => html("li", {},
    html("span", { class: "kind" }, finding.kind), " ", finding.message,
    ` It stalls for ${duration(finding.stall_ns)}${memory.bursts ? " of the bursts" : ""}; the cure would make ${subject} `,
    html("b", {}, `${timesAsFast(finding.gain.low)} to ${timesAsFast(finding.gain.high)} times as fast`), ". ",
    sourceLink(report, finding.file, finding.line, "Show the source"),
    finding.command && html("p", { class: "hint" }, "To try it: ", html("code", {}, finding.command)))))];
});

export const caches = memorySection("caches", "Caches", (memory, report) => {
  // The JSON's note on sums over processes is the only one that is not among the warnings.
  const sums = (memory.notes ?? []).filter((note) => !report.notes.includes(note));
  const figures = [
    ...(memory.instructions ? [[count(memory.instructions), "instructions"]] : []),
    [count(memory.reads), "reads"],
    [count(memory.writes), "writes"],
    [bytes(memory.footprint_lines * memory.line_size), memory.processes > 1 ? "touched, summed over processes" : "touched"],
    ...(memory.line_use ? [[percent(memory.line_use, 1), "of each fetched line used"]] : []),
    [exact(memory.threads), memory.processes > 1 ? `threads in ${memory.processes} programs` : "threads"],
  ];
  const share = (title: string, part: (cache: Cache) => number | undefined, whole: (cache: Cache) => number) => ({
    title,
    value: (cache: Cache) => (part(cache) ?? 0) / (whole(cache) || 1),
    show: (cache: Cache) => (part(cache) === undefined ? "-" : percent(part(cache) ?? 0, whole(cache))),
  });
  const columns: Column<Cache>[] = [
    { title: "Simulated", value: (cache) => `${cache.name}: ${bytes(cache.size_bytes)}, ${cache.ways}-way` },
    { title: "Lookups", value: (cache) => cache.accesses },
    { title: "Misses", value: (cache) => cache.misses },
    share("Miss rate", (cache) => cache.misses, (cache) => cache.accesses),
    share("Cold", (cache) => cache.causes?.cold, (cache) => cache.misses),
    ...(memory.caches.some((cache) => cache.causes?.unclassified)
      ? [share("Unclassified", (cache) => cache.causes?.unclassified, (cache) => cache.misses)] : []),
    share("Capacity", (cache) => cache.causes?.capacity, (cache) => cache.misses),
    share("Conflict", (cache) => cache.causes?.conflict, (cache) => cache.misses),
    ...(memory.caches.some((cache) => cache.causes?.coherence)
      ? [share("Coherence", (cache) => cache.causes?.coherence, (cache) => cache.misses)] : []),
    ...(memory.time ? [share("Prefetched", (cache) => cache.prefetched, (cache) => cache.misses)] : []),
    { title: "Write-backs", value: (cache) => cache.writebacks },
  ];
  return [
    html("div", { class: "figures" }, ...figures.map(([value, noun]) =>
      html("p", {}, html("b", {}, value), " ", value === "1" ? noun?.slice(0, -1) : noun))),
    ...(memory.bursts && !memory.findings ? [hint(memory.bursts.summary)] : []),
    ...sums.map((note) => hint(note)),
    table("caches", columns, [...memory.caches, ...(memory.instruction_cache ? [memory.instruction_cache] : []),
      memory.tlb]),
  ];
});

export const losses: Section = {
  id: "losses",
  title: "Warnings",
  build(report) {
    const status = report.metadata.exit_status;
    const sentences = [
      ...(report.failed_child ? [`In this run, ${report.failed_child}.`] : []),
      ...(status ? [`The program ended with status ${status}.`] : []),
      ...(report.memory?.touches === 0 ? ["No accesses were counted."] : []),
      ...report.losses.map((loss) => `${loss.detail} (${loss.kind}${loss.count > 1 ? `: ${exact(loss.count)}` : ""})`),
      ...(report.profile?.functions.length === 0 ? ["There are no samples."] : []),
      ...report.notes,
      ...(report.xctrace_tables ?? []).map(({ schema, command }) => `${schema} is only listed here: ${command}`),
    ];
    if (sentences.length === 0) return null;
    return [html("ul", { class: "warnings" }, ...sentences.map((sentence) => html("li", {}, sentence)))];
  },
};

export const about: Section = {
  id: "about",
  title: "The run",
  build({ title, metadata, losses, memory }) {
    const { machine } = metadata;
    const facts = [
      ["Input", title],
      ["Exit status", metadata.exit_status?.toString()],
      ["Part counted", metadata.selection.join(" ") || "All"],
      ["Machine", machine && `${machine.cpu}, ${counted(machine.cores, "core")}, kernel ${machine.kernel}`],
      ["Recorded by", `footfall ${metadata.version}`],
      ["Losses", losses.length > 0 ? "See the warnings above" : "None"],
      ...metadata.environment,
    ];
    return [
      html("dl", {}, ...facts.flatMap(([name, value]) => (value ? [html("dt", {}, name), html("dd", {}, value)] : []))),
      ...(memory ? [hint("The misses are those of simulated LRU caches. " +
        "Times are predicted from them, and may be off by a factor of two.")] : []),
    ];
  },
};
