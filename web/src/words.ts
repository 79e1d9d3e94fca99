import type { Place } from "./memory-data";
import { shortName } from "./names";

const TIME_UNITS = ["ns", "µs", "ms", "s"];
const withCommas = new Intl.NumberFormat("en-US");

function scaled(value: number, base: number, units: string[]): string {
  let unit = 0;
  for (; value >= Math.min(base, 999.5) && value >= base * 0.9995 && unit + 1 < units.length; unit++) value /= base;
  return `${value >= 1000 ? Math.round(value) : Number(value.toPrecision(3))} ${units[unit]}`.trim();
}

export const exact = (value: number): string => withCommas.format(value);
export const count = (value: number): string => scaled(value, 1000, ["", "k", "M", "G", "T"]);
export const bytes = (value: number): string => scaled(value, 1024, ["B", "KiB", "MiB", "GiB", "TiB"]);
export const duration = (nanoseconds: number): string => scaled(nanoseconds, 1000, TIME_UNITS);
export const counted = (value: number, one: string, many = one + "s"): string =>
  `${exact(value)} ${value === 1 ? one : many}`;
export const isTimeEvent = (event: string): boolean => /^(elapsed$|task-clock|cpu-clock)/.test(event);
export const baseName = (path: string): string => path.slice(path.lastIndexOf("/") + 1);

// Never 0% or 100% unless it is so.
export function percent(part: number, whole: number): string {
  if (part === 0 || whole === 0) return "0%";
  if (part === whole) return "100%";
  const share = (100 * part) / whole;
  return share < 0.01 ? "<0.01%" : share > 99.9 && part < whole ? ">99.9%" : `${share.toFixed(share < 0.995 ? 2 : 1)}%`;
}

// A point in time, to the nanosecond, in the unit that fits it.
export function instant(nanoseconds: number): string {
  const power = Math.min(Math.floor(Math.log10(Math.max(nanoseconds, 1)) / 3), 3);
  return `${Number((nanoseconds / 1000 ** power).toFixed(3 * power))} ${TIME_UNITS[power]}`;
}

// The short form.
export function functionName(name: string, module: string): string {
  return name === "[unknown]" && module ? `[no symbol] (${baseName(module)})` : shortName(name);
}

export function placeName(place: Place): string {
  if (place.line > 0) return `${baseName(place.file)}:${place.line}`;
  return functionName(place.function, place.module) + (place.offset ? ` at ${place.offset}` : "");
}

export function clamp(value: number, least: number, most: number): number {
  return Math.min(Math.max(value, least), most);
}
