// Unpacks a timeline's picture. src/timeline/page_lanes.cpp packs it.
import { learnName, shortName } from "./names";

export const LOOKS =
  ["thread", "call", "sampled", "region", "running", "runnable", "blocked", "kernel", "mark", "unknown", "idle"] as const;

export interface Label {
  look: (typeof LOOKS)[number];
  from: number; // the number of its waker's lane, or 0
  text: string;
}

// Slices that do not overlap, in the order of time.
export interface Row {
  lane: Lane;
  starts: Float64Array;
  ends: Float64Array;
  labels: Uint32Array;
}

// A core or a thread. Its first row is what it shows when it is collapsed.
export interface Lane {
  number: number;
  title: string;
  tid: number | null;
  rows: Row[];
}

export interface Slice {
  row: Row;
  index: number;
}

export interface Picture {
  lanes: Lane[];
  labels: Label[];
}

export const isCode = ({ look }: Label): boolean => look === "call" || look === "sampled";

export function labelText(label: Label): string {
  const suffix = label.look === "sampled" || label.look === "region" ? ` (${label.look})` : "";
  return (isCode(label) ? shortName(label.text) : label.text) + suffix;
}

export const startOf = ({ row, index }: Slice): number => row.starts[index] ?? 0;
export const lengthOf = (slice: Slice): number => (slice.row.ends[slice.index] ?? 0) - startOf(slice);

export async function unpackLanes(packed: string): Promise<Picture> {
  const letters = atob(packed);
  const zipped = new Uint8Array(letters.length).map((_, i) => letters.charCodeAt(i));
  const stream = new Blob([zipped]).stream().pipeThrough(new DecompressionStream("deflate"));
  const bytes = new Uint8Array(await new Response(stream).arrayBuffer());
  const decoder = new TextDecoder();
  let at = 0;
  function number(): number {
    let value = 0;
    for (let scale = 1; ; scale *= 128) {
      const byte = bytes[at++] ?? 0;
      value += (byte & 127) * scale;
      if (byte < 128) return value;
    }
  }
  function text(): string {
    const size = number();
    return decoder.decode(bytes.subarray(at, (at += size)));
  }

  const picture: Picture = { lanes: [], labels: [] };
  for (let count = 0; at < bytes.length; count++) {
    const [title, tid] = [text(), number()];
    const lane: Lane = { number: count, title, tid: tid > 0 ? tid - 1 : null, rows: [] };
    for (let rows = number(); rows > 0; rows--) {
      const starts = new Float64Array(number()).map(number);
      let end = 0;
      const ends = starts.map((gap, i) => (end = (starts[i] = end + gap) + number()));
      const labels = new Uint32Array(starts.length).map(() => {
        const label = number();
        picture.labels[label] ??= { look: LOOKS[number()] ?? "call", from: number(), text: text() };
        return label;
      });
      lane.rows.push({ lane, starts, ends, labels });
    }
    if (lane.rows.length > 0) picture.lanes.push(lane);
  }
  for (const label of picture.labels.filter(isCode)) learnName(label.text);
  return picture;
}

// The first slice that ends at or after a time.
export function firstUntil(row: Row, time: number, from = 0): number {
  let [low, high] = [from, row.ends.length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if ((row.ends[middle] ?? 0) < time) low = middle + 1;
    else high = middle;
  }
  return low;
}

// The slice that holds a time, or else the nearest one.
export function nearest(row: Row, time: number): Slice {
  const after = Math.min(firstUntil(row, time), row.starts.length - 1);
  const isBeforeNearer = time - (row.ends[after - 1] ?? -Infinity) < (row.starts[after] ?? 0) - time;
  return { row, index: isBeforeNearer ? after - 1 : after };
}

// The slice of these lanes that has this start and length. An innermost one is preferred.
export function sliceAt(lanes: Lane[], start: number, length: number): Slice | undefined {
  for (const row of lanes.flatMap(({ rows }) => [...rows].reverse())) {
    for (let index = firstUntil(row, start); (row.starts[index] ?? Infinity) <= start; index++) {
      if (row.starts[index] === start && row.ends[index] === start + length) return { row, index };
    }
  }
  return undefined;
}

// Every match in turn: first the lanes whose titles match, and then the slices with a label that `found` marks.
export function* matchesOf({ lanes }: Picture, text: string, found: boolean[]): Generator<Lane | Slice, undefined> {
  yield* lanes.filter(({ title }) => title.toLowerCase().includes(text));
  for (const row of lanes.flatMap(({ rows }) => rows)) {
    for (let index = 0; index < row.labels.length; index++) {
      if (found[row.labels[index] ?? 0]) yield { row, index };
    }
  }
}
