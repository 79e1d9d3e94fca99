// What src/report/writers.cpp puts in the page: the JSON report, shortened, with a few parts of its own.

export interface Cost {
  reads: number;
  writes: number;
  misses: Record<string, number>;
  tlb_misses: number;
  stall_ns?: number;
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
  accesses: number;
  misses: number;
  writebacks: number;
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
  inclusive?: Cost;
  predicted_ns?: number | null;
}

export interface LineRow extends Cost {
  file: string;
  line: number;
  function: string;
  library?: (Cost & { function: string; brief_name: string })[]; // what the line is charged for
}

export interface FieldRow extends Cost {
  name: string;
  offset: number;
  size: number;
}

export interface TypeRow extends Cost {
  name: string;
  brief_name: string;
  size: number;
  hole_bytes: number;
  padding_bytes: number;
  objects: string[];
  fields: FieldRow[];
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
  brief_type?: string;
  bytes: number;
  peak_bytes?: number;
  allocations?: number;
  footprint_lines: number;
  line_use: number | null;
  causes: Record<string, Causes>;
  miss_curve: CurvePoint[];
  lines: (Place & Cost)[];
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
  command?: string; // It tries the change of layout that the finding proposes.
}

export interface Series {
  window: number;
  windows_per_bucket: number;
  mean: number[];
  min?: number[];
  max?: number[];
}

export interface Thread {
  pid: number;
  tid: number;
  program: string;
  accesses: number;
  series: Series[]; // the smallest window first
}

export interface Flame {
  functions: { name: string; module: string }[];
  paths: { depth: number; function: number; values: number[] }[]; // the stall, each cache's misses, and accesses
}

export interface HeatMap {
  pid: number;
  row_bytes: number;
  column_touches: number;
  rows: { address: string; object: string; misses: number[] }[];
}

export interface Memory {
  metrics?: Metric[];
  notes?: string[];
  instructions?: number;
  reads: number;
  writes: number;
  touches: number;
  footprint_lines: number;
  line_size: number;
  threads: number;
  processes: number;
  caches: Cache[];
  instruction_cache?: Cache;
  tlb: Cache;
  working_set: Thread[];
  // A sampled run has this, and lacks the next two.
  bursts?: { summary: string };
  reuse?: { cold: number; histogram: { min: number; max: number; count: number }[] };
  miss_curve?: CurvePoint[];
  functions: FunctionRow[];
  lines: LineRow[];
  instruction_addresses?: (Cost & { address: string })[];
  // --basic leaves these out.
  time?: { summary: string; stall_ns: number; predicted_ns: number | null };
  line_use?: number | null;
  findings?: Finding[];
  objects?: ObjectRow[];
  types?: TypeRow[];
  what_if?: WhatIf[];
  hot_instructions?: InstructionRow[];
  flame?: Flame;
  heat_map?: HeatMap;
}

export interface Spread {
  min: number;
  median: number;
  max: number;
}

export interface Count {
  value: number | null;
  status: string;
  reason?: string;
  note?: string;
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

export interface Weighed {
  samples: number;
  self: number;
  counters?: Record<string, number>;
  derived?: Record<string, number>;
}

export interface ProfileFunction extends Weighed, Record<"callers" | "callees", Call[]> {
  name: string;
  module: string;
  total: number;
}

interface Call {
  name: string;
  module: string;
  weight: number;
}

export interface Profile {
  samples: number;
  event: string;
  total_weight: number;
  weight_unit: string;
  events: { name: string; samples: number }[];
  counters: { name: string; total: number }[];
  functions: ProfileFunction[];
  lines: (Weighed & { file: string; line: number; function: string })[];
  threads: (Weighed & { pid: number; tid: number; name: string })[];
  annotated?: {
    name: string;
    withheld_files: string[];
    instructions: { address: string; text: string; file: string; line: number; source: string; self: number }[];
  }[];
  flame: Flame;
}

export interface Split {
  on_cpu_ns: number;
  runnable_ns: number;
  blocked_ns: number;
}

export interface TimedCode extends Split {
  name: string;
  calls: number;
  wall_ns: number;
  unknown_ns: number;
  waits: { system_call: string | null; waker: string | null; blocked_ns: number }[];
}

export interface Timeline {
  events: number;
  cpus: { switches: number }[];
  threads: (Split & { name: string; tid: number | null; switches: number; migrations: number; user_events: number })[];
  functions: (TimedCode & { self_ns: number })[];
  regions: TimedCode[];
  wakeups: {
    count: number;
    percentiles_ns: Record<string, number>;
    worst: { name: string; tid: number; waker: string | null; latency_ns: number }[];
  };
  system_calls: { name: string; calls: number; timed_calls: number; total_ns: number; max_ns: number }[];
  lanes: { packed: string; span_ns: number; least_ns: number; left_out: number };
}

export interface FlowPlace {
  function: string;
  offset: number | null;
  address: string;
  file: string;
  line: number;
}

export interface Branches {
  instructions: number;
  calls: number;
  conditional_branches: number;
  modelled_mispredictions: number;
  errors: number;
  packets?: Record<string, number>;
  functions: { name: string; module: string; calls: number; instructions: number; total_instructions: number }[];
  loops: (FlowPlace & { entries: number; trips: number; instructions: number })[];
  unpredictable: (FlowPlace & {
    is_indirect: boolean; executions: number; taken: number; modelled_mispredictions: number;
  })[];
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
    environment: [string, string][];
    machine: { cpu: string; kernel: string; cores: number } | null;
  };
  losses: { kind: string; count: number; detail: string }[];
  failed_child?: string;
  sources: { file: string; why_withheld: string; lines: [number, string][] }[];
  memory?: Memory;
  estimated?: Estimated;
  ranks?: { spread: RankSpread[]; per_rank: RankRow[] };
  runs?: number;
  regions?: Region[];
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

// For a part that needs some accesses.
export function memorySection(
  id: string, title: string, build: (memory: Memory, report: Report) => Node[] | null,
): Section {
  return { id, title, build: (report) => (report.memory?.touches ? build(report.memory, report) : null) };
}
