// The report that this page holds.
import type { Profile, Report, Rows, Section } from "./data";
import type { Memory } from "./memory-data";
import type { Timeline } from "./timeline-data";
import { unpack } from "./unpack";

export const report = unpack(document.getElementById("data")?.textContent ?? "") as Report;

// How many rows the report has, including those that did not fit in the page.
export const countOf = (rows: Rows<unknown>): number => rows.length + (rows.rest?.rows_left_out ?? 0);

// For a part of the page that needs some accesses.
export function memorySection(id: string, title: string, build: (memory: Memory) => Node[] | null): Section {
  return { id, title, build: ({ memory }) => (memory?.touches ? build(memory) : null) };
}

export function profileSection(id: string, title: string, build: (profile: Profile) => Node[] | null): Section {
  return { id, title, build: ({ profile }) => (profile && countOf(profile.functions) > 0 ? build(profile) : null) };
}

export function timelineSection(id: string, title: string, build: (timeline: Timeline) => Node[] | null): Section {
  return { id, title, build: ({ timeline }) => (timeline ? build(timeline) : null) };
}
