// A sampled profile.
import { accessColumns, accessFacts, accessSections } from "./accesses";
import { type Column, countColumn, nameColumn, shareColumn, textColumn, timeColumn } from "./columns";
import { derivedColumns, derivedFigures } from "./counters";
import type { Annotated, Call, Profile, ProfileFunction, Weighed } from "./data";
import { type Child, cutNote, facts, figures, hint, html } from "./dom";
import { findKey, flameGraph } from "./flame";
import { link } from "./history";
import { lineName, sampledFunctions } from "./links";
import { countOf, profileSection } from "./report";
import { innerTable, table } from "./table";
import { baseName, count, counted, duration, exact, functionName, isTimeEvent, percent } from "./words";

const unitOf = ({ weight_unit: unit, event }: Profile): string => (unit === "events" ? event : unit);

function share<Row>(profile: Profile, title: string, value: (row: Row) => number, more: Partial<Column<Row>> = {}) {
  return shareColumn(title, value, profile.total_weight, unitOf(profile), more);
}

function selfColumns(profile: Profile, rows: Weighed[]): Column<Weighed>[] {
  return [
    countColumn("Samples", (row) => row.samples, { total: profile.samples }),
    share(profile, "Self", (row) => row.self, { total: profile.total_weight }),
    ...profile.counters.map(({ name, total }) =>
      (isTimeEvent(name) ? timeColumn<Weighed> : countColumn<Weighed>)(name, (row) => row.counters?.[name] ?? 0, { total })),
    ...derivedColumns(rows),
  ];
}

function functionColumn<Row extends { function: string }>(title: string): Column<Row> {
  return textColumn(title, (row) => row.function, (row) => sampledFunctions.linkTo(row.function));
}

function callsOf(row: ProfileFunction, profile: Profile): Child[] {
  const calls = (side: "callers" | "callees", title: string) => innerTable<Call>(side, [
    textColumn(title, (call) => call.name, (call) => sampledFunctions.linkTo(call.name, call.module)),
    share(profile, "Total", (call) => call.weight),
  ], row[side]);
  return [
    facts([["File", row.file],
      ["Its paths", link("flame-graph", findKey(functionName(row.name, row.module)), "Show in the flame graph")]]),
    accessFacts(row),
    calls("callers", counted(countOf(row.callers), "caller")), calls("callees", counted(countOf(row.callees), "callee")),
  ];
}

const summary = profileSection("profile", "Profile", (profile) => {
  const { samples, event, weight_unit: unit, process_count: processes, thread_count: threads } = profile;
  const others = profile.events.filter((other) => other.name !== event && other.samples > 0);
  const top = profile.functions[0];
  return [
    figures([[exact(samples), samples === 1 ? "sample" : "samples"],
      [(unit === "ns" ? duration : count)(profile.total_weight),
        `${["ns", "events"].includes(unit) ? "" : `${unit} `}of ${event}`],
      processes > 1 && [exact(processes), "processes"], [exact(threads), threads === 1 ? "thread" : "threads"],
      ...profile.counters.map(({ name, total }) => [(isTimeEvent(name) ? duration : count)(total), name] as const),
      ...derivedFigures(profile.derived)]),
    ...(others.length > 0 ? [hint(`Only ${event} is shown. --event shows the samples of ${
      others.map((other) => `${other.name} (${exact(other.samples)})`).join(", ")}.`)] : []),
    ...(top?.name.startsWith("[0x")
      ? [hint(`For names and source lines, build ${baseName(top.module)} with -g or install its debug symbols.`)] : []),
  ];
});

const flame = profileSection("flame-graph", "Flame graph", (profile) => flameGraph("flame-graph", profile.flame, {
  metrics: [profile.weight_unit === "ns" ? { name: profile.event, isTime: true } : { name: unitOf(profile), isTime: false }],
  rowLink: ({ name, module, file, is_inlined: isInlined }, text) =>
    sampledFunctions.link(isInlined ? undefined : sampledFunctions.rowOf(name, module, file), text),
}));

const functions = profileSection("sampled-functions", "Functions", (profile) => [
  table<ProfileFunction>("sampled functions", [
    nameColumn("Function", (row) => (row.name === "[unknown]" ? "[no symbol]" : row.name)),
    share(profile, "Total", (row) => row.total),
    ...selfColumns(profile, profile.functions), ...accessColumns(profile),
    textColumn("Module", (row) => baseName(row.module)),
  ], profile.functions, { listing: sampledFunctions, details: (row) => callsOf(row, profile) }),
  hint("A function opens to its callers and callees. Total takes in callees; the other columns do not."),
]);

const inlined = profileSection("inlined", "Inlined code", (profile) => (profile.inlined.length === 0 ? null : [
  table<Profile["inlined"][number]>("inlined functions", [
    nameColumn("Function", (row) => row.name), functionColumn("Inlined into"),
    share(profile, "Total", (row) => row.total), share(profile, "Self", (row) => row.self, { adds: true }),
  ], profile.inlined),
]));

const lines = profileSection("sampled-lines", "Lines", (profile) => (!profile.lines.some(({ line }) => line > 0) ? null : [
  table<Profile["lines"][number]>("sampled lines", [
    textColumn("Line", (row) => (row.line > 0 ? `${row.file}:${row.line}` : "[no line]"),
      (row) => (row.line > 0 ? lineName(row) : "[no line]")),
    ...selfColumns(profile, profile.lines), ...accessColumns(profile), functionColumn("Function"),
  ], profile.lines, { details: (row) => [accessFacts(row)] }),
]));

const addresses = profileSection("sampled-addresses", "Code without names", (profile) => (!profile.addresses[0] ? null : [
  table<Profile["addresses"][number]>("sampled addresses",
    [textColumn("Address", (row) => row.address), share(profile, "Self", (row) => row.self, { adds: true })],
      profile.addresses),
]));

const threads = profileSection("sampled-threads", "Samples by thread", (profile) => [
  table<Profile["threads"][number]>("sampled threads", [
    textColumn("Thread", (row) => `${row.name || "[unknown]"} (pid ${row.pid}, tid ${row.tid})`),
    ...selfColumns(profile, profile.threads),
  ], profile.threads),
]);

function annotation(one: Annotated, profile: Profile): Node[] {
  type Instruction = Annotated["instructions"][number];
  const hottestFirst = Object.assign(one.instructions, [...one.instructions].sort((a, b) => b.self - a.self));
  return [
    html("h3", {}, sampledFunctions.linkTo(one.name, one.module)),
    hint(`It has ${percent(one.self, profile.total_weight)} of the profile, in ${one.module || "no known file"}.`),
    ...one.withheld_files.map((file) =>
      hint(`The source of ${file} is not shown: no digest proves that it is the file that was compiled.`)),
    table<Instruction>(`instructions of ${functionName(one.name, one.module)}`, [
      textColumn("Instruction", (row) => `${row.address} ${row.text}`),
      textColumn("Source", (row) => (row.line > 0 ? `${lineName(row)} ${row.source.trim()}` : "")),
      shareColumn("Of the function", (row) => row.self, one.self, unitOf(profile), { total: one.self }),
      share(profile, "Of the profile", (row) => row.self, { adds: true, exact: () => "" }),
    ], hottestFirst),
  ];
}

const annotated = profileSection("annotated", "Instructions", (profile) => (!profile.annotated ? null : [
  ...profile.annotated.flatMap((one) => annotation(one, profile)),
  ...(profile.annotated.rest
    ? [cutNote(`${counted(profile.annotated.rest.rows_left_out, "more function")} did not fit.`)] : []),
]));

export const profileSections =
  [summary, annotated, ...accessSections, flame, functions, inlined, lines, addresses, threads];
