// What src/report/page.cpp puts in the page: the JSON report, cut to fit, with a few parts of its own.
import type { Estimated, Memory, Source } from "./memory-data";
import type { Timeline } from "./timeline-data";

// The rows of a table. If some did not fit in the page, `rest` has their count and the sum of each of their numbers.
export type Rows<Row> = Row[] & { rest?: Row & { rows_left_out: number } };

export interface FlameFunction {
  name: string;
  module: string;
  file: string;
  is_inlined: boolean;
  totals: number[]; // over all of its paths, including those that are left out
}

// A call tree, depth first, with values for one or more metrics.
export interface Flame {
  totals: number[];
  functions: FlameFunction[];
  functions_left_out: number;
  paths: { depths: number[]; functions: number[]; values: number[][] };
  paths_left_out: number;
  heaviest: { path: number; self: number }[];
}

export interface Spread {
  min: number;
  median: number;
  max: number;
  stddev: number;
}

export interface Count {
  value: number | null;
  status: string;
  reason?: string;
  note?: string;
  user_only?: boolean;
  spread?: Spread | undefined;
}

export interface Counts {
  elapsed_ns?: number;
  elapsed_spread?: Spread;
  counters: Record<string, Count>;
  derived?: Record<string, number>;
}

export interface Region extends Counts {
  name: string;
  calls: number;
  footprint_lines?: number;
  stall_ns?: number;
}

export interface Latency {
  samples: number;
  latency: number; // in cycles
  with_latency: number; // the samples whose latency was measured
}

export interface AccessSums extends Latency, Record<"loads" | "stores" | "hitm" | "locked" | "tlb_misses", number> {
  levels: Record<string, number>;
  main_level?: string;
}

export interface SampledData extends AccessSums {
  name: string;
  kind: string;
  module: string;
  pid: number | null;
  address: string | null;
  bytes: number | null;
  self: number;
  functions: Rows<{ name: string; module: string; samples: number; latency: number }>;
}

export type Contention = Record<"hitm" | "latency" | "stores" | "threads", number>;

export interface ContendedLine extends Contention {
  address: string;
  pid: number | null;
  accesses: Rows<Contention & {
    offset: number; object: string; object_offset: number; function: string; file: string; line: number;
  }>;
}

export interface Weighed extends Partial<AccessSums> {
  samples: number;
  self: number;
  counters?: Record<string, number>;
  derived?: Record<string, number>;
}

export interface ProfileFunction extends Weighed, Record<"callers" | "callees", Rows<Call>> {
  name: string;
  module: string;
  file: string;
  total: number;
}

export interface Call {
  name: string;
  module: string;
  weight: number;
}

export interface Annotated {
  name: string;
  module: string;
  self: number;
  withheld_files: string[];
  instructions: Rows<{ address: string; text: string; file: string; line: number; source: string; self: number }>;
}

export interface Profile {
  samples: number; // of `event`
  event: string;
  total_weight: number;
  weight_unit: string;
  process_count: number;
  thread_count: number;
  events: { name: string; samples: number }[];
  counters: { name: string; total: number }[];
  derived?: Record<string, number>;
  functions: Rows<ProfileFunction>;
  inlined: Rows<{ name: string; function: string; self: number; total: number }>;
  lines: Rows<Weighed & { file: string; line: number; function: string }>;
  addresses: Rows<{ address: string; self: number }>; // only of code that has no name
  threads: Rows<Weighed & { pid: number; tid: number; name: string }>;
  annotated?: Rows<Annotated>;
  // Only samples with data accesses have these four.
  accesses?: AccessSums;
  levels?: Rows<Latency & { name: string }>;
  data?: Rows<SampledData>;
  cache_lines?: Rows<ContendedLine>;
  flame: Flame;
}

export interface FlowPlace {
  function: string;
  offset: number | null;
  address: string;
  file: string;
  line: number;
}

export interface FlowFunction {
  name: string;
  module: string;
  file: string;
  calls: number;
  instructions: number;
  total_instructions: number;
}

export interface Branches {
  instructions: number;
  calls: number;
  conditional_branches: number;
  modelled_mispredictions: number;
  errors: number;
  packets?: Record<string, number>;
  functions: Rows<FlowFunction>;
  loops: Rows<FlowPlace & { entries: number; trips: number; instructions: number }>;
  unpredictable: Rows<FlowPlace & {
    is_indirect: boolean; executions: number; taken: number; modelled_mispredictions: number;
  }>;
  threads: Rows<{ pid: number; tid: number | null; name: string; instructions: number }>;
}

export type RankSpread = { name: string } & Record<"total" | "min" | "median" | "mean" | "max" | "max_rank", number>;

export interface RankRow {
  rank: number;
  file: string;
  counts: Record<string, number>;
}

export interface Report extends Partial<Counts> {
  title: string;
  metadata: {
    version: string;
    exit_status: number | null;
    selection: string[];
    crashes?: string[];
    environment: Rows<{ name: string; value: string }>;
    machine: { cpu: string; kernel: string; cores: number } | null;
  };
  losses: Rows<{ kind: string; count: number; detail: string }>;
  failed_child?: string;
  sources: Rows<Source>;
  memory?: Memory;
  estimated?: Estimated;
  ranks?: { spread: RankSpread[]; per_rank: Rows<RankRow> };
  runs?: number;
  regions?: Rows<Region>;
  profile?: Profile;
  timeline?: Timeline;
  branches?: Branches;
  notes: string[];
  xctrace_tables?: { schema: string; command: string }[];
}

// A part of the page. It gives null if the report has nothing for it.
export interface Section {
  id: string;
  title: string;
  build(report: Report): Node[] | null;
}
