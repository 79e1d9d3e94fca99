import { hint, html, onKeys, onPoint, readout } from "./dom";
import { objectLabel } from "./links";
import type { HeatMap } from "./memory-data";
import { memorySection } from "./report";
import { bytes, clamp, count, exact } from "./words";

const LEAST_LABEL_SHARE = 0.035;

// A pixel for each cell. Its opacity is the count, so the theme's background shows through.
function paint(map: HeatMap, columns: number): HTMLCanvasElement {
  const canvas = html("canvas", { width: columns, height: map.rows.length });
  const image = new ImageData(columns, map.rows.length);
  const most = Math.max(...map.rows.map((row) => Math.max(...row.misses)));
  map.rows.forEach((row, y) => row.misses.forEach((misses, x) => {
    if (misses > 0) image.data.set([226, 84, 20, 45 + 210 * Math.sqrt(misses / most)], 4 * (y * columns + x));
  }));
  canvas.getContext("2d")?.putImageData(image, 0, 0);
  return canvas;
}

// One for each stretch of rows that belong to one object, where there is room.
function labels(map: HeatMap): HTMLElement[] {
  const found = [];
  for (let first = 0, end = 0; first < map.rows.length; first = end) {
    const object = map.rows[first]?.object ?? "";
    while (map.rows[end]?.object === object) end++;
    const share = (end - first) / map.rows.length;
    if (!object || share < LEAST_LABEL_SHARE) continue;
    const label = html("div", { class: "band-label", title: object }, html("span", {}, objectLabel(object)));
    Object.assign(label.style, { top: `${(100 * first) / map.rows.length}%`, height: `${100 * share}%` });
    found.push(label);
  }
  return found;
}

export const heatMap = memorySection("heat-map", "Misses by address and time", (memory) => {
  const map = memory.heat_map;
  const columns = map?.rows[0]?.misses.length;
  if (!map || !columns) return null;
  const level = memory.caches[0]?.name;
  const words = readout();
  const cursor = html("div", { class: "cell" });
  const area = html("div", { class: "heat", tabindex: 0, role: "img",
    "aria-label": "Heat map of misses. The arrow keys choose a cell." }, paint(map, columns), cursor);
  let [x, y] = [0, 0];
  const choose = (column: number, row: number) => {
    [x, y] = [clamp(Math.floor(column), 0, columns - 1), clamp(Math.floor(row), 0, map.rows.length - 1)];
    const { address, object, misses } = map.rows[y] ?? { address: "", object: "", misses: [] };
    Object.assign(cursor.style, { left: `${(100 * (x + 0.5)) / columns}%`, top: `${(100 * (y + 0.5)) / map.rows.length}%` });
    words.textContent = `${exact(misses[x] ?? 0)} ${level} misses at ${address}` +
      `${object && ` (mostly ${objectLabel(object)})`}, from touch ${exact(x * map.column_touches)} on.`;
  };
  onPoint(area, (event) => {
    const box = area.getBoundingClientRect();
    choose(((event.clientX - box.left) / box.width) * columns, ((event.clientY - box.top) / box.height) * map.rows.length);
  });
  onKeys(area, { ArrowLeft: () => choose(x - 1, y), ArrowRight: () => choose(x + 1, y),
    ArrowUp: () => choose(x, y - 1), ArrowDown: () => choose(x, y + 1),
    PageUp: () => choose(x, y - 20), PageDown: () => choose(x, y + 20), Home: () => choose(0, y),
    End: () => choose(columns, y) });
  choose(0, 0);
  return [
    hint(`${level} misses${memory.processes_in_words ? ` of process ${map.pid}, the busiest` : ""}. ` +
      `Time runs to the right, ${count(map.column_touches)} touches a column. Addresses run down, ` +
      `${bytes(map.row_bytes)} a row, with the gaps closed. A sweep is a slope, and scattered use a block.`),
    html("div", { class: "heat-frame" }, html("div", {}, ...labels(map)), area), words,
  ];
});
