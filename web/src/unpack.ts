// Undoes src/report/page_packing.cpp, whose header describes the format.
import type { Rows } from "./data";

// Takes the row of sums off the end of a table that was cut.
function asRows(items: unknown[]): Rows<unknown> {
  const last = items.at(-1);
  if (typeof last !== "object" || last === null || !("rows_left_out" in last)) return items;
  return Object.assign(items, { rest: items.pop() as { rows_left_out: number } });
}

export function unpack(text: string): unknown {
  const { $strings: strings, $shapes: shapes, ...root } = JSON.parse(text) as { $strings: string[]; $shapes: string[][] };

  function packed(value: unknown): unknown {
    if (typeof value === "string") return strings[parseInt(value, 36)];
    if (!Array.isArray(value)) return value;
    const keys = shapes[value[0] - 1];
    if (!keys) return asRows(value.slice(1).map(packed));
    const object: Record<string, unknown> = {};
    keys.forEach((key, i) => (object[key] = packed(value[i + 1])));
    return object;
  }

  function plain(value: unknown): unknown {
    if (typeof value !== "object" || value === null) return value;
    if (Array.isArray(value)) return typeof value[0] === "object" ? asRows(value.map(plain)) : value;
    if ("$packed" in value && Array.isArray(value.$packed)) return packed(value.$packed);
    return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, plain(item)]));
  }

  return plain(root);
}
