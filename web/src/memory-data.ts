// The memory report, as src/memory/report/page_data.cpp leaves it.
import type { Flame, Rows } from "./data";

export interface Cost {
  reads: number;
  writes: number;
  misses: Record<string, number>;
  tlb_misses: number;
  stall_ns?: number;
  stall_share?: number;
  stall_share_margin?: number;
}

// A count that rows have beside those of Cost.
export interface Metric {
  name: string;
  is_per_level: boolean;
  is_time: boolean;
}

export interface Place {
  function: string;
  module: string;
  file: string;
  line: number;
  offset?: string;
  library_function?: string;
}

export interface Causes {
  cold: number;
  capacity: number;
  conflict: number;
  coherence: number;
  unclassified?: number;
}

export interface Cache {
  name: string;
  size_bytes: number;
  ways: number;
  shared: boolean;
  accesses: number;
  misses: number;
  writebacks?: number;
  prefetched?: number;
  causes?: Causes;
}

export interface CurvePoint {
  lines: number;
  misses: number;
  standard_error?: number; // of an estimate
}

export interface FunctionRow extends Cost {
  name: string;
  module: string;
  file: string;
  inclusive?: Cost;
  predicted_ns?: number | null;
}

export type FunctionPart = Cost & { function: string };

export interface LineRow extends Cost {
  file: string;
  line: number;
  function: string;
  functions?: Rows<FunctionPart>; // only if the line is compiled into several
  library?: Rows<FunctionPart>; // what the line is charged for
}

export interface FieldRow extends Cost {
  name: string;
  offset: number;
  size: number;
}

export interface TypeRow extends Cost {
  name: string;
  size: number;
  hole_bytes: number;
  padding_bytes: number;
  objects: string[];
  fields: Rows<FieldRow>;
}

export interface WhatIf {
  change: string;
  misses: Record<string, number>;
  stall_ns: number;
  doubt: string | null;
}

export interface ObjectRow extends Cost {
  kind: string;
  name: string;
  variable?: string;
  type?: string;
  file: string;
  line: number;
  bytes: number;
  peak_bytes?: number;
  allocations?: number;
  footprint_lines: number;
  line_use: number | null;
  causes: Record<string, Causes>;
  miss_curve?: CurvePoint[]; // at powers of two, until only the cold misses are left
  lines: Rows<Place & Cost>;
}

export interface InstructionRow extends Place, Cost {
  object: string;
  pattern: string;
  stride_bytes?: number;
  line_use: number | null;
}

export interface Finding extends Place {
  kind: string;
  message: string;
  stall_ns: number;
  gain: { low: number; high: number };
  objects: string[];
  places: Rows<Place & { stall_ns: number; level_misses?: number; contended_writes?: number }>;
  level?: string;
  contended_writes?: number;
  reader?: Place;
  type?: string;
  command?: string; // It tries the change of layout that the finding proposes.
}

export interface Series {
  window: number;
  windows_per_step: number;
  mean: number[];
  min?: number[];
  max?: number[];
}

export interface WorkingSets {
  name: string;
  row: number; // of the threads, before any were cut
  tid: number;
  accesses: number;
  footprint_lines: number;
  series: Series[]; // the smallest window first
}

export interface Totals {
  instructions?: number;
  reads: number;
  writes: number;
  footprint_lines: number;
}

export interface ThreadRow extends Totals {
  name: string;
  tid: number | null;
}

export interface ProcessRow extends Totals {
  pid: number;
  command: string;
  threads: number;
  exit_status: number | null;
}

export interface SharingRow extends Place {
  object: string;
  contended_writes: number;
  cache_lines: number;
  threads: number;
}

export type SpinRow = Place & Record<"instructions" | "reads" | "writes", number>;

export interface HeatMap {
  pid: number;
  row_bytes: number;
  column_touches: number;
  rows: { address: string; object: string; misses: number[] }[];
}

export interface Memory extends Totals {
  metrics?: Metric[];
  notes?: string[];
  touches: number;
  page_faults?: number;
  line_size: number;
  threads: number; // A thread that execs counts once for each program here, and once in all in the next.
  distinct_threads: number;
  processes_in_words?: string; // only if there are several
  processes: Rows<ProcessRow>;
  per_thread: Rows<ThreadRow>;
  caches: Cache[];
  instruction_cache?: Cache;
  tlb: Cache & { entries: number; page_bytes: number; transparent_huge_pages: string };
  working_sets: WorkingSets[];
  // A sampled run has this, and lacks the next two.
  bursts?: { summary: string };
  reuse?: { cold: number; histogram: { min: number; max: number; count: number }[] };
  miss_curve?: CurvePoint[];
  functions: Rows<FunctionRow>;
  lines: Rows<LineRow>;
  instruction_addresses?: Rows<Cost & { address: string }>;
  // --basic leaves these out.
  time?: { summary: string; stall_ns: number; predicted_ns: number | null; whole_ns: number };
  line_use?: number | null;
  findings?: Rows<Finding>;
  objects?: Rows<ObjectRow>;
  types?: Rows<TypeRow>;
  what_if?: Rows<WhatIf>;
  hot_instructions?: Rows<InstructionRow>;
  false_sharing?: Rows<SharingRow>;
  spinning?: Rows<SpinRow>;
  flame?: Flame; // of the stall, each cache's misses, and the accesses
  heat_map?: HeatMap;
}

export interface Estimated {
  reads: number;
  writes: number;
  touches: number;
  line_size: number;
  caches: { name: string; size_bytes: number }[];
  estimate: { rate: number; footprint_lines: number };
  miss_curve: CurvePoint[];
}

export interface Source {
  file: string;
  why_withheld: string;
  lines: [number, string][];
  costs: (Cost & { line: number })[];
}
