// A sampled profile.
import type { Profile, ProfileFunction, Report, Section, Weighed } from "./data";
import { derivedText, derivedTitle } from "./counters";
import { hint, html } from "./dom";
import { flameGraph, treeOf } from "./flame";
import { type Column, table } from "./table";
import { baseName, count, duration, exact, functionName, percent } from "./words";

function profileSection(id: string, title: string, build: (profile: Profile) => Node[] | null): Section {
  return { id, title, build: ({ profile }: Report) => (profile?.functions.length ? build(profile) : null) };
}

const unitOf = ({ weight_unit: unit, event }: Profile): string => (unit === "events" ? event : unit);

function share<Row>(profile: Profile, title: string, value: (row: Row) => number): Column<Row> {
  return { title, value, show: (row) => percent(value(row), profile.total_weight) };
}

function selfColumns(profile: Profile, rows: Weighed[]): Column<Weighed>[] {
  const samples = profile.events.find(({ name }) => name === profile.event)?.samples;
  return [
    { title: "Samples", value: (row) => row.samples, ...(samples ? { total: samples } : {}) },
    share(profile, "Self", (row) => row.self),
    ...profile.counters.map(({ name, total }) =>
      ({ title: name, value: (row: Weighed) => row.counters?.[name] ?? 0, total })),
    ...[...new Set(rows.flatMap((row) => Object.keys(row.derived ?? {})))].map((key) => ({
      title: derivedTitle(key),
      value: (row: Weighed) => row.derived?.[key] ?? -1,
      show: ({ derived }: Weighed) => (derived?.[key] === undefined ? "-" : derivedText(key, derived[key])),
    })),
  ];
}

function callsOf(row: ProfileFunction, profile: Profile): Node | string {
  const name = functionName(row.name, row.module);
  const items = (["callers", "callees"] as const).flatMap((side) => row[side].map((call) => html("li", {},
    `${side === "callers" ? "Called by" : "Calls"} ${functionName(call.name, call.module)}: `,
    percent(call.weight, profile.total_weight))));
  return items.length > 0 ? html("details", {}, html("summary", {}, name), html("ul", {}, ...items)) : name;
}

const summary = profileSection("profile", "Profile", (profile) => {
  const others = profile.events.filter(({ name, samples }) => name !== profile.event && samples > 0);
  const weight = (profile.weight_unit === "ns" ? duration : count)(profile.total_weight);
  const figures = [[exact(profile.samples), "samples"], [weight, `of ${profile.event}`],
    ...profile.counters.map(({ name, total }) => [count(total), name])];
  return [
    html("div", { class: "figures" }, ...figures.map(([value, noun]) => html("p", {}, html("b", {}, value), " ", noun))),
    ...(others.length > 0 ? [hint(`Only ${profile.event} is shown. The samples are also of ${
      others.map(({ name }) => name).join(", ")}; --event chooses.`)] : []),
  ];
});

const flame = profileSection("flame-graph", "Flame graph", (profile) =>
  flameGraph(treeOf(profile.flame, [profile.total_weight]), [unitOf(profile)]));

const functions = profileSection("sampled-functions", "Functions", (profile) => [
  table<ProfileFunction>("sampled functions", [
    { title: "Function", value: (row) => functionName(row.name, row.module), show: (row) => callsOf(row, profile) },
    { title: "Module", value: (row) => baseName(row.module) },
    share(profile, "Total", (row) => row.total),
    ...selfColumns(profile, profile.functions),
  ], profile.functions),
  hint("A function opens to its callers and callees. Total takes in callees; the other columns do not."),
]);

const lines = profileSection("sampled-lines", "Lines", (profile) => {
  if (!profile.lines.some(({ line }) => line > 0)) return null;
  return [table<Profile["lines"][number]>("sampled lines", [
    { title: "Line", value: (row) => (row.line > 0 ? `${baseName(row.file)}:${row.line}` : "[no line]") },
    { title: "Function", value: (row) => row.function },
    ...selfColumns(profile, profile.lines),
  ], profile.lines)];
});

const threads = profileSection("sampled-threads", "Threads", (profile) => [
  table<Profile["threads"][number]>("sampled threads", [
    { title: "Thread", value: (row) => `${row.name} (pid ${row.pid}, tid ${row.tid})` },
    ...selfColumns(profile, profile.threads),
  ], profile.threads),
]);

const annotated = profileSection("annotated", "Instructions", (profile) => profile.annotated?.flatMap((one) => [
  html("h3", {}, one.name),
  ...one.withheld_files.map((file) =>
    hint(`The source of ${file} is not shown: no digest proves that it is the file that was compiled.`)),
  table<(typeof one.instructions)[number]>(`instructions of ${one.name}`, [
    { title: "Instruction", value: (row) => `${row.address} ${row.text}` },
    { title: "Source", value: (row) => (row.line > 0 ? `${baseName(row.file)}:${row.line} ${row.source.trim()}` : "") },
    share(profile, "Self", (row) => row.self),
  ], [...one.instructions].sort((a, b) => b.self - a.self)),
]) ?? null);

export const profileSections = [summary, annotated, flame, functions, lines, threads];
