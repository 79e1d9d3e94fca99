// Unpacks a timeline's picture. src/timeline/page_lanes.cpp packs it.

export const LOOKS = ["named", "running", "runnable", "blocked", "kernel", "mark", "unknown", "idle"] as const;

export interface Label {
  look: (typeof LOOKS)[number];
  from: number; // the lane of its waker, or 0
  text: string;
}

// Pieces that do not overlap, in the order of time.
export interface Row {
  lane: number;
  title: string; // empty but for a lane's first row
  starts: Float64Array;
  ends: Float64Array;
  labels: Uint32Array;
}

export interface Picture {
  rows: Row[];
  labels: Label[];
}

export async function unpack(packed: string): Promise<Picture> {
  const zipped = Uint8Array.from(atob(packed), (letter) => letter.charCodeAt(0));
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

  const picture: Picture = { rows: [], labels: [] };
  for (let lane = 0; at < bytes.length; lane++) {
    let title = text();
    for (let rows = number(); rows > 0; rows--, title = "") {
      const starts = new Float64Array(number()).map(number);
      let end = 0;
      const ends = starts.map((gap, i) => (end = (starts[i] = end + gap) + number()));
      const labels = new Uint32Array(starts.length).map(() => {
        const label = number();
        picture.labels[label] ??= { look: LOOKS[number()] ?? "named", from: number(), text: text() };
        return label;
      });
      picture.rows.push({ lane, title, starts, ends, labels });
    }
  }
  return picture;
}

// The first piece that ends at or after a time.
export function firstUntil(row: Row, time: number, from = 0): number {
  let [low, high] = [from, row.ends.length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if ((row.ends[middle] ?? 0) < time) low = middle + 1;
    else high = middle;
  }
  return low;
}
