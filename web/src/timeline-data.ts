// The timeline, as src/timeline/page_data.cpp leaves it. Times count from its first event.
import type { Flame, Rows } from "./data";

export interface Moment {
  since_ns: number;
  length_ns: number;
  tid: number | null;
}

export interface Split {
  on_cpu_ns: number;
  runnable_ns: number;
  blocked_ns: number;
}

// Time that threads spent in one way.
export interface Activity {
  phrase: string;
  wait: number | null;
  time_ns: number;
}

export interface Waker {
  waker: string;
  place: string | null;
  stack: string[];
  blocked_ns: number;
}

export interface Wait {
  wait: number; // its place in the JSON report, by which findings and activities refer to it
  label: string;
  stack: string[]; // outermost first
  function: string | null;
  file: string | null;
  line: number | null;
  blocked_ns: number;
  estimated_ns: number;
  critical_ns: number | null;
  count: number;
  system_call: string | null;
  reason: string;
  threads: string | null;
  thread_count: number;
  longest: Moment | null;
  wakers: Rows<Waker>;
  holder: Rows<Activity>;
}

export interface TracedProcess extends Split {
  pid: number;
  parent: number | null;
  depth: number;
  command: string;
  since_ns: number;
  wall_ns: number;
  tree_on_cpu_ns: number;
  threads: number;
}

export interface TimedCode extends Split {
  name: string;
  calls: number;
  wall_ns: number;
  self_ns?: number;
  unknown_ns: number;
  waits: Rows<WaitCause>;
  own_waits: Rows<WaitCause>; // those in which it was the innermost call or region
  longest: Moment | null;
  critical_path: Rows<Activity>; // of a region
}

export interface WaitCause {
  system_call: string | null;
  waker: string | null;
  blocked_ns: number;
}

export interface TracedThread extends Split {
  name: string;
  pid: number | null;
  tid: number | null;
  switches: number;
  preemptions: number;
  migrations: number;
  user_events: number;
  cpus: number[];
  longest?: Moment;
}

export interface Core {
  name: string;
  busy_ns: number;
  idle_ns: number | null;
  switches: number;
  busy_over_time: number[];
}

export interface Wakeup {
  name: string;
  tid: number | null;
  waker: string | null;
  since_ns: number;
  latency_ns: number;
}

export interface SystemCall {
  name: string;
  calls: number;
  timed_calls: number;
  total_ns: number;
  max_ns: number;
  longest?: Moment;
}

export interface Timeline {
  events: number;
  calls: number;
  thread_count: number;
  bucket_ns: number;
  summary: string | null;
  findings: Rows<{ kind: string; message: string; wait: number | null; longest: Moment | null }>;
  waits: Rows<Wait>;
  idle_waits: Rows<Wait>;
  critical_path: Rows<Activity>;
  processes: Rows<TracedProcess>;
  // Their metrics are the time, and the blocked part of it. A timeline without stacks has neither.
  blocked_flame?: Flame;
  wall_flame?: Flame;
  cpus: Rows<Core>;
  threads: Rows<TracedThread>;
  functions: Rows<TimedCode>;
  regions: Rows<TimedCode>;
  wakeups: { count: number; percentiles_ns: Record<string, number>; worst: Rows<Wakeup> };
  system_calls: Rows<SystemCall>;
  marks: Rows<{ name: string; count: number }>;
  lanes: { packed: string } & Record<"span_ns" | "least_ns" | "left_out" | "too_deep" | "marks_without_fields", number>;
}
