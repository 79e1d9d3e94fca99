// How the pointer, the wheel, the keys and the search move a timeline.
import { button, controls, hint, html, onGestures, onKeys, searchBox } from "./dom";
import { register } from "./history";
import { ROW, TOP } from "./lane-canvas";
import { LaneView } from "./lane-view";
import { labelText, lengthOf, matchesOf, nearest, type Picture, type Slice, startOf } from "./lanes";
import { clamp } from "./words";

const REACH_PIXELS = 4; // A slice that is this near to the pointer is under it.

function followPointer(view: LaneView): void {
  const { canvas, scene, element } = view;
  const xOf = (event: MouseEvent) => event.clientX - canvas.element.getBoundingClientRect().left - canvas.left;
  const timePerPixel = () => (scene.to - scene.from) / canvas.width;
  const timeAt = (event: MouseEvent) => scene.from + xOf(event) * timePerPixel();
  const rowAt = (event: MouseEvent) => {
    const y = event.clientY - canvas.element.getBoundingClientRect().top - TOP;
    return y < 0 ? undefined : scene.rows[Math.floor((y + element.scrollTop) / ROW)];
  };
  const sliceUnder = (event: MouseEvent): Slice | undefined => {
    const [row, time] = [rowAt(event), timeAt(event)];
    if (!row || xOf(event) < 0) return undefined;
    const slice = nearest(row, time);
    const distance = Math.abs(time - clamp(time, startOf(slice), startOf(slice) + lengthOf(slice)));
    return distance <= REACH_PIXELS * timePerPixel() ? slice : undefined;
  };

  let grip: { start: PointerEvent; from: number; scroll: number } | undefined;
  onGestures(canvas.element, {
    hover(event) {
      canvas.element.title = xOf(event) < 0 ? rowAt(event)?.lane.title ?? "" : "";
      view.describe(sliceUnder(event));
    },
    click(event) {
      const lane = xOf(event) < 0 ? rowAt(event)?.lane : undefined;
      if (lane) view.toggle(lane);
      else view.choose(sliceUnder(event));
      view.record();
    },
    drag(start, now) {
      if (grip?.start !== start) grip = { start, from: scene.from, scroll: element.scrollTop };
      element.scrollTop = grip.scroll + start.clientY - now.clientY;
      view.show(grip.from + (start.clientX - now.clientX) * timePerPixel(), scene.to - scene.from);
    },
    drop: () => view.record(false),
  });
  canvas.element.onpointerleave = () => view.describe();
  canvas.element.ondblclick = (event) => {
    const slice = sliceUnder(event);
    if (!slice) return;
    view.showAround(startOf(slice), lengthOf(slice));
    view.record();
  };
  // Over the titles, the browser scrolls the lanes.
  canvas.element.addEventListener("wheel", (event) => {
    if (xOf(event) < 0) return;
    event.preventDefault();
    const isSideways = Math.abs(event.deltaX) > Math.abs(event.deltaY);
    const hasMoved = isSideways ? view.show(scene.from + event.deltaX * timePerPixel(), scene.to - scene.from)
      : view.zoom(2 ** clamp(-event.deltaY / 300, -0.5, 0.5), timeAt(event));
    if (hasMoved) view.record();
    else scrollBy(0, event.deltaY);
  }, { passive: false });
}

function followKeys(view: LaneView): void {
  const { scene } = view;
  const recorded = (act: () => unknown) => () => {
    act();
    view.record();
  };
  const move = (slices: number, rows: number) => recorded(() => {
    const { chosen } = scene;
    const number = chosen ? scene.rows.indexOf(chosen.row) + rows : Math.ceil(scene.scroll / ROW);
    const row = scene.rows[clamp(number, 0, scene.rows.length - 1)];
    if (!row) return;
    const time = chosen ? clamp(startOf(chosen) + lengthOf(chosen) / 2, scene.from, scene.to) : scene.from;
    view.choose(chosen?.row === row
      ? { row, index: clamp(chosen.index + slices, 0, row.starts.length - 1) } : nearest(row, time));
    view.follow();
  });
  const pan = (share: number) =>
    recorded(() => view.show(scene.from + share * (scene.to - scene.from), scene.to - scene.from));
  const zoom = (factor: number) => recorded(() => view.zoom(factor));
  onKeys(view.element, {
    ArrowLeft: move(-1, 0), ArrowRight: move(1, 0), ArrowUp: move(0, -1), ArrowDown: move(0, 1),
    PageUp: move(0, -20), PageDown: move(0, 20), Home: move(-Infinity, 0), End: move(Infinity, 0),
    "Shift+ArrowLeft": pan(-0.2), "Shift+ArrowRight": pan(0.2),
    "+": zoom(2), "=": zoom(2), "-": zoom(0.5), "0": recorded(() => view.show(0, view.span)),
    f: recorded(() => scene.chosen && view.showAround(startOf(scene.chosen), lengthOf(scene.chosen))),
    Enter: recorded(() => scene.chosen && view.toggle(scene.chosen.row.lane)),
  });
}

function searchControls(view: LaneView): HTMLElement[] {
  const box = searchBox("Find in the timeline", "Find a thread or call");
  const status = html("span", { class: "hint", role: "status" });
  const restart = () => matchesOf(view.picture, box.value.toLowerCase(), view.scene.found ?? []);
  let matches = restart();

  function next(): void {
    if (!box.value) return;
    const following = matches.next().value;
    const match = following ?? (matches = restart()).next().value;
    status.textContent = !match ? "Nothing has that name." : following ? "" : "Back at the first match.";
    if (!match) return;
    if ("rows" in match) {
      view.bringOut(match);
      view.follow();
    } else {
      view.choose(match);
      view.showAround(startOf(match), lengthOf(match));
    }
    view.record(false);
  }

  box.oninput = () => {
    const text = box.value.toLowerCase();
    const found = view.picture.labels.map((label) =>
      label.text.toLowerCase().includes(text) || labelText(label).toLowerCase().includes(text));
    view.scene.found = text && found.includes(true) ? found : null;
    matches = restart();
    status.textContent = "";
    view.draw();
  };
  onKeys(box, { Enter: next });
  return [box, button("Next match", next), status];
}

// Fills a container that is already in the document.
export function showLanes(container: HTMLElement, picture: Picture, span: number): void {
  if (picture.lanes.length === 0) return container.append(hint("No event has a place on a lane."));
  const view = new LaneView(picture, span || 1);
  const action = (label: string, act: () => unknown) => button(label, () => {
    act();
    view.record(false);
  });
  followPointer(view);
  followKeys(view);
  container.append(
    hint("Green is running, orange waiting for a core, grey blocked, violet the kernel and red unknown. Zoomed in, " +
      "arrows show who woke whom. Drag to move, turn the wheel to zoom, and click a lane's name to open it. The arrow " +
      "keys choose a slice; F zooms to it, Enter opens its lane, + and - zoom, and 0 shows all."),
    controls(...searchControls(view), action("Zoom in", () => view.zoom(2)), action("Zoom out", () => view.zoom(0.5)),
      action("Show all", () => view.show(0, view.span)), action("Open all", () => view.setOpen(picture.lanes)),
      action("Collapse all", () => view.setOpen([])), view.range),
    html("div", { class: "figure" }, view.element, view.words));
  view.draw();
  register(view, "timeline");
}
