// The totals of a memory report, and what is known of any run.
import { type Column, textColumn } from "./columns";
import type { Section } from "./data";
import { cutNote, facts, figures, hint, html } from "./dom";
import type { Cache, Memory } from "./memory-data";
import { countOf, memorySection, report } from "./report";
import { table } from "./table";
import { baseName, bytes, count, counted, exact, percent } from "./words";

function shapeOf(cache: Cache, { tlb, threads, processes }: Memory): string {
  if (cache === tlb) {
    return `${exact(tlb.entries)} pages of ${tlb.transparent_huge_pages === "always" ? "any size" : bytes(tlb.page_bytes)}`;
  }
  return `${bytes(cache.size_bytes)}, ${cache.ways}-way${cache.shared && threads > countOf(processes) ? ", shared" : ""}`;
}

function cacheColumns(memory: Memory): Column<Cache>[] {
  const share = (title: string, part: (cache: Cache) => number | undefined, whole = (cache: Cache) => cache.misses) => ({
    title,
    value: (cache: Cache) => (part(cache) === undefined ? null : (part(cache) ?? 0) / (whole(cache) || 1)),
    show: (cache: Cache) => percent(part(cache) ?? 0, whole(cache)),
    exact: (cache: Cache) => `${exact(part(cache) ?? 0)} of ${exact(whole(cache))}`,
    missing: "-",
  });
  const causes = (["cold", "unclassified", "capacity", "conflict", "coherence"] as const).filter((cause) =>
    memory.caches.some((cache) => cache.causes && (cache.causes[cause] || !["unclassified", "coherence"].includes(cause))));
  return [
    textColumn("Simulated", (cache) => `${cache.name}: ${shapeOf(cache, memory)}`),
    { title: "Lookups", value: (cache) => cache.accesses },
    { title: "Misses", value: (cache) => cache.misses },
    share("Miss rate", (cache) => cache.misses, (cache) => cache.accesses),
    ...causes.map((cause) => share(cause.charAt(0).toUpperCase() + cause.slice(1), (cache) => cache.causes?.[cause])),
    ...(memory.time ? [share("Prefetched", (cache) => cache.prefetched)] : []),
    {
      title: "Write-backs",
      value: (cache) => (memory.caches.includes(cache) ? cache.writebacks ?? null : null),
      missing: "-",
    },
  ];
}

function adviceOnNames({ functions: [worst] }: Memory): HTMLElement[] {
  if (!worst?.module || worst.file || worst.module.startsWith("[")) return [];
  return [hint(`For ${worst.name === "[unknown]" ? "names and " : ""}source lines, build ${baseName(worst.module)} ` +
    "with -g or install its debug symbols.")];
}

export const caches = memorySection("caches", "Caches", (memory) => {
  // The JSON's note on sums over processes is the only one that is not among the warnings.
  const sums = (memory.notes ?? []).filter((note) => !report.notes.includes(note));
  const { instructions, line_use: lineUse, distinct_threads: threads, processes_in_words: processes } = memory;
  const counts = (value: number, noun: string) => [count(value), value === 1 ? noun : `${noun}s`] as const;
  return [
    figures([
      instructions !== undefined && counts(instructions, "instruction"), counts(memory.reads, "read"),
      counts(memory.writes, "write"),
      [bytes(memory.footprint_lines * memory.line_size), processes ? "touched, summed over processes" : "touched"],
      typeof lineUse === "number" && [percent(lineUse, 1), "of each fetched line used"],
      [exact(threads), `${threads === 1 ? "thread" : "threads"}${processes ? ` of ${processes}` : ""}`],
    ]),
    ...(memory.bursts && !memory.findings ? [hint(memory.bursts.summary)] : []),
    ...sums.map((note) => hint(note)),
    table("caches", cacheColumns(memory),
      [...memory.caches, ...(memory.instruction_cache ? [memory.instruction_cache] : []), memory.tlb]),
    ...adviceOnNames(memory),
  ];
});

function listOf(style: string, sentences: string[]): Node[] | null {
  return sentences.length === 0 ? null : [html("ul", { class: style }, ...sentences.map((one) => html("li", {}, one)))];
}

export const losses: Section = {
  id: "losses",
  title: "Warnings",
  build() {
    const status = report.metadata.exit_status;
    const sentences = [
      ...(report.failed_child ? [`In this run, ${report.failed_child}.`] : []),
      ...report.metadata.crashes ?? [],
      ...(status ? [`The program ended with status ${status}.`] : []),
      ...(report.memory?.touches === 0 || report.estimated?.touches === 0 ? ["No accesses were counted."] : []),
      ...report.losses.map((loss) => `${loss.detail} (${loss.kind}${loss.count > 1 ? `: ${exact(loss.count)}` : ""})`),
      ...(report.losses.rest
        ? [`${counted(report.losses.rest.rows_left_out, "more loss", "more losses")} did not fit.`] : []),
      ...(report.profile && countOf(report.profile.functions) === 0 ? ["There are no samples."] : []),
    ];
    return listOf("warnings", sentences);
  },
};

export const notes: Section = {
  id: "notes",
  title: "Notes",
  build: () => listOf("warnings notes", [
    ...report.notes.slice(report.metadata.crashes?.length ?? 0), // The first ones are the crashes.
    ...(report.xctrace_tables ?? []).map(({ schema, command }) => `${schema} is only listed here: ${command}`),
  ]),
};

export const about: Section = {
  id: "about",
  title: "The run",
  build({ title, metadata, losses, memory }) {
    const { machine, environment } = metadata;
    return [
      facts([
        ["Input", title],
        ["Exit status", metadata.exit_status?.toString()],
        ["Part counted", metadata.selection.join(" ") || "All"],
        ["Machine", machine && [machine.cpu, machine.cores > 0 && counted(machine.cores, "core"),
          machine.kernel && `kernel ${machine.kernel}`].filter(Boolean).join(", ")],
        ["Recorded by", `footfall ${metadata.version}`],
        ["Losses", losses.length > 0 ? "See the warnings above" : "None"],
        ...environment.map(({ name, value }): [string, string] => [name, value]),
      ]),
      ...(environment.rest ? [cutNote(`${counted(environment.rest.rows_left_out, "more variable")} did not fit.`)] : []),
      ...(memory ? [hint("The misses are those of simulated LRU caches. " +
        "Times are predicted from them, and may be off by a factor of two.")] : []),
    ];
  },
};
