// The threads and processes of a memory report, and how they get in each other's way.
import { type Column, countColumn, textColumn } from "./columns";
import { hint } from "./dom";
import { link } from "./history";
import { memoryFunctions, objectLink, placeLink } from "./links";
import type { Memory, Place, ProcessRow, SharingRow, SpinRow, ThreadRow, Totals } from "./memory-data";
import { memorySection } from "./report";
import { table } from "./table";
import { bytes, placeName } from "./words";
import { threadKey } from "./working-set";

function totalColumns({ instructions, reads, writes, line_size: lineBytes }: Memory): Column<Totals>[] {
  return [
    { title: "Touched", value: (row) => row.footprint_lines * lineBytes, format: bytes },
    ...(instructions
      ? [countColumn<Totals>("Instructions", (row) => row.instructions ?? null, { total: instructions })] : []),
    countColumn("Reads", (row) => row.reads, { total: reads }),
    countColumn("Writes", (row) => row.writes, { total: writes }),
  ];
}

const placeColumn = textColumn<Place>("Place", placeName, placeLink);
const functionColumn =
  textColumn<Place>("Function", (row) => row.function, (row) => memoryFunctions.linkTo(row.function, row.module));

export const threads = memorySection("threads", "Threads", (memory) => {
  if (memory.threads < 2) return null;
  const drawn = new Set(memory.working_sets.map(({ name }) => name));
  return [
    table<ThreadRow>("threads", [
      textColumn("Thread", (row) => row.name,
        ({ name }) => (drawn.has(name) ? link("working-set", threadKey(name), name) : name)),
      { title: "Id", value: (row) => row.tid, format: String, missing: "-" }, ...totalColumns(memory),
    ], memory.per_thread),
    hint("Threads share memory, so what they touch adds up to more than their process does."),
  ];
});

export const processes = memorySection("processes", "Processes", (memory) => (!memory.processes_in_words ? null : [
  table<ProcessRow>("processes", [
    textColumn("Command", (row) => row.command || null), { title: "Process", value: (row) => row.pid, format: String },
    { title: "Exit status", value: (row) => row.exit_status }, countColumn("Threads", (row) => row.threads),
    ...totalColumns(memory),
  ], memory.processes),
]));

export const sharing =
  memorySection("false-sharing", "Contended writes", ({ false_sharing: rows }) => (!rows?.length ? null : [
  hint("A write is contended if another thread or process may use other bytes of its cache line at the same time."),
  table<SharingRow>("contended writes", [
    placeColumn, countColumn("Contended writes", (row) => row.contended_writes),
    textColumn("Object", (row) => row.object, (row) => objectLink(row.object)), functionColumn,
    { title: "Cache lines", value: (row) => row.cache_lines }, { title: "Most threads on one", value: (row) => row.threads },
  ], rows),
]));

export const spinning = memorySection("spinning", "Spinning", ({ spinning: rows }) => (!rows?.length ? null : [
  hint("These loops spun while they waited for another thread. Their counts are part of the totals."),
  table<SpinRow>("spinning loops", [
    placeColumn, countColumn("Instructions", (row) => row.instructions), countColumn("Reads", (row) => row.reads),
    countColumn("Writes", (row) => row.writes), functionColumn,
  ], rows),
]));
