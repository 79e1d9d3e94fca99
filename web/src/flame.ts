// Call paths as an icicle: callees hang under their caller, as wide as their cost.
import { type Flame, memorySection } from "./data";
import { choice, hint, html, onKeys, readout } from "./dom";
import { exact, functionName, percent } from "./words";

const ROW_PIXELS = 21;
const LEAST_SHARE = 0.002;

interface Path {
  name: string;
  values: number[];
  children: Path[];
  parent?: Path;
}

export function treeOf(flame: Flame, totals: number[]): Path {
  const root: Path = { name: "All", values: totals, children: [] };
  const open = [root];
  for (const { depth, function: number, values } of flame.paths) {
    const { name, module } = flame.functions[number] ?? { name: "", module: "" };
    const path = { name: functionName(name, module), values, children: [], parent: open[depth] };
    path.parent?.children.push(path);
    open[depth + 1] = path;
  }
  return root;
}

function hueOf(name: string): string {
  let hash = 0;
  for (const letter of name) hash = (hash * 31 + letter.charCodeAt(0)) % 9973;
  return String(12 + (hash % 40));
}

// `metrics` names each path's values.
export function flameGraph(root: Path, metrics: string[]): Node[] {
  const area = html("div", { class: "flame", role: "group", "aria-label": "Call paths" });
  const words = readout();
  const search = html("input", { type: "search", placeholder: "Find a function", "aria-label": "Find a function" });
  const boxes = new Map<Path, HTMLElement>();
  let [metric, zoomed, chosen] = [0, root, root];
  const valueOf = (path: Path) => path.values[metric] ?? 0;
  const isFound = (path: Path) =>
    path !== root && search.value !== "" && path.name.toLowerCase().includes(search.value.toLowerCase());
  const shownUnder = (path?: Path) => (path?.children ?? []).filter((child) => boxes.has(child))
    .sort((a, b) => valueOf(b) - valueOf(a));

  function describe(path: Path): void {
    words.textContent = `${path.name}: ${exact(valueOf(path))} ${metrics[metric]} with its callees ` +
      `(${percent(valueOf(path), valueOf(root))}).`;
  }

  function choose(path: Path | undefined, focus = true): void {
    if (!path) return;
    for (const [other, box] of boxes) box.tabIndex = other === path ? 0 : -1;
    describe((chosen = path));
    if (focus) boxes.get(path)?.focus();
  }

  function addBox(path: Path, depth: number, left: number, width: number): void {
    const box = html("button", { type: "button", title: path.name, class: isFound(path) ? "found" : "" }, path.name);
    Object.assign(box.style, { top: `${depth * ROW_PIXELS}px`, left: `${100 * left}%`, width: `${100 * width}%` });
    box.style.setProperty("--hue", hueOf(path.name));
    box.onpointerenter = () => describe(path);
    box.onclick = () => draw(path, true);
    boxes.set(path, box);
  }

  // Returns how many rows it takes.
  function addTree(path: Path, depth: number, left: number): number {
    const width = valueOf(path) / (valueOf(zoomed) || 1);
    if (width < LEAST_SHARE && path !== zoomed) return depth;
    addBox(path, depth, left, path === zoomed ? 1 : width);
    let rows = depth + 1;
    for (const child of [...path.children].sort((a, b) => valueOf(b) - valueOf(a))) {
      rows = Math.max(rows, addTree(child, depth + 1, left));
      left += valueOf(child) / (valueOf(zoomed) || 1);
    }
    return rows;
  }

  function draw(path = zoomed, focus = false): void {
    zoomed = path;
    boxes.clear();
    const above = [];
    for (let caller = path.parent; caller; caller = caller.parent) above.unshift(caller);
    above.forEach((caller, depth) => addBox(caller, depth, 0, 1));
    area.style.height = `${addTree(path, above.length, 0) * ROW_PIXELS}px`;
    area.replaceChildren(...boxes.values());
    choose(path, focus);
  }

  const beside = (step: number) => {
    const siblings = shownUnder(chosen.parent);
    choose(siblings[siblings.indexOf(chosen) + step]);
  };
  onKeys(area, { ArrowUp: () => choose(chosen.parent), ArrowDown: () => choose(shownUnder(chosen)[0]),
    ArrowLeft: () => beside(-1), ArrowRight: () => beside(1), Escape: () => draw(root, true) });
  // A match inside another is not counted again.
  const foundUnder = (path: Path): number =>
    (isFound(path) ? valueOf(path) : path.children.reduce((sum, child) => sum + foundUnder(child), 0));
  search.oninput = () => {
    draw();
    if (search.value) words.textContent = `Matches hold ${percent(foundUnder(root), valueOf(root))}.`;
  };
  draw();
  const width = choice("Width", metrics, (index) => {
    metric = index;
    draw(root);
  });
  return [
    hint("Each box is a function, under the one that called it. Click or Enter zooms, the arrow keys move, and " +
      "Escape shows all."),
    html("div", { class: "controls" }, metrics.length > 1 && width, search), words,
    html("div", { class: "scroll tall" }, area),
  ];
}

export const callPaths = memorySection("call-paths", "Call paths", (memory) => {
  if (!memory.flame?.paths.length) return null;
  const totals = [memory.time?.stall_ns ?? 0, ...memory.caches.map(({ misses }) => misses),
    memory.reads + memory.writes];
  return flameGraph(treeOf(memory.flame, totals),
    ["ns of stall", ...memory.caches.map(({ name }) => `${name} misses`), "accesses"]);
});
