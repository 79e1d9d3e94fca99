// A flame graph's data as a tree, and what a search finds in it. src/output/page_flame.cpp cuts the tree.
import type { Flame, FlameFunction } from "./data";
import { functionName } from "./words";

export interface Path {
  number: number; // in the flame's lists; -1 for the root
  function?: FlameFunction | undefined;
  parent?: Path | undefined;
  children: Path[];
}

export const labelOf = (code: FlameFunction | undefined): string =>
  (code ? functionName(code.name, code.module) + (code.is_inlined ? " (inlined)" : "") : "All");

export interface Matches {
  functions: Set<FlameFunction>;
  paths: Path[]; // those that have no match among their callers
  // What the stacks with any match weigh. The two differ only if several functions match, and some of their paths were
  // cut, since it is then unknown whether one lies inside another.
  least: number;
  most: number;
}

export class CallTree {
  readonly root: Path = { number: -1, children: [] };
  readonly paths: Path[];

  constructor(readonly flame: Flame) {
    const open = [this.root];
    this.paths = flame.paths.depths.map((depth, number) => {
      const code = flame.functions[flame.paths.functions[number] ?? 0];
      const path = (open[depth + 1] = { number, function: code, parent: open[depth], children: [] });
      path.parent?.children.push(path);
      return path;
    });
  }

  valueOf(path: Path, metric: number): number {
    return (path.parent ? this.flame.paths.values[metric]?.[path.number] : this.flame.totals[metric]) ?? 0;
  }

  // From the outermost caller to the path itself.
  stackOf(path: Path): Path[] {
    const stack = [];
    for (let frame: Path | undefined = path; frame; frame = frame.parent) stack.push(frame);
    return stack.reverse();
  }

  search(isMatch: (code: FlameFunction) => boolean, metric: number): Matches {
    const functions = new Set(this.flame.functions.filter(isMatch));
    const paths = [];
    const open: Path[] = [];
    const calls = new Map<FlameFunction | undefined, number>(); // how often each is in `open`
    let [drawn, drawnOfEach] = [0, 0];
    const depthOf = (path: Path | undefined) => this.flame.paths.depths[path?.number ?? -1] ?? -1;
    for (const path of this.paths) {
      while (depthOf(open.at(-1)) >= depthOf(path)) {
        const code = open.pop()?.function;
        calls.set(code, (calls.get(code) ?? 0) - 1);
      }
      if (!path.function || !functions.has(path.function)) continue;
      const value = this.valueOf(path, metric);
      if (open.length === 0 && value > 0 && paths.push(path)) drawn += value;
      if (!calls.get(path.function)) drawnOfEach += value;
      calls.set(path.function, (calls.get(path.function) ?? 0) + 1);
      open.push(path);
    }
    const totals = [...functions].map((code) => code.totals[metric] ?? 0);
    const cut = totals.reduce((sum, total) => sum + total, 0) - drawnOfEach;
    return { functions, paths, least: totals.reduce((most, total) => Math.max(most, total), drawn),
      most: Math.min(drawn + cut, this.valueOf(this.root, metric)) };
  }
}
