// Every string goes in as a text node or as the value of a fixed attribute, never as markup.

type Attributes = Record<string, string | number>;
export type Child = Node | string | false | null | undefined;

function filled<E extends Element>(element: E, attributes: Attributes, children: Child[]): E {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  for (const child of children) if (child) element.append(child);
  return element;
}

export function html<K extends keyof HTMLElementTagNameMap>(tag: K, attributes: Attributes = {}, ...children: Child[]) {
  return filled(document.createElement(tag), attributes, children);
}

export function svg(tag: string, attributes: Attributes = {}, ...children: Child[]): SVGElement {
  return filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

export function button(label: string, act: () => void): HTMLButtonElement {
  const element = html("button", { type: "button" }, label);
  element.onclick = act;
  return element;
}

export function select(options: string[], choose: (index: number) => void): HTMLSelectElement {
  const element = html("select");
  setOptions(element, options);
  element.onchange = () => choose(element.selectedIndex);
  return element;
}

export function setOptions(element: HTMLSelectElement, options: string[]): void {
  element.replaceChildren();
  for (const text of options) element.append(html("option", {}, text));
}

export function labelled(label: string, control: HTMLElement): HTMLElement {
  control.setAttribute("aria-label", label);
  return html("label", {}, label + " ", control);
}

export function searchBox(label: string, placeholder = label): HTMLInputElement {
  return html("input", { type: "search", placeholder, "aria-label": label });
}

export const controls = (...children: Child[]): HTMLElement => html("div", { class: "controls" }, ...children);
export const hint = (...children: Child[]): HTMLElement => html("p", { class: "hint" }, ...children);

// A sentence in which commands stand between backticks.
export const withCode = (text: string): Child[] =>
  text.split(/`([^`]*)`/).map((part, i) => (i % 2 === 1 ? html("code", {}, part) : part));

// Says that the page holds less than the report.
export const cutNote = (text: string): HTMLElement => html("p", { class: "hint cut" }, text);

export function figures(all: (readonly [value: string, words: string] | false | undefined)[]): HTMLElement {
  return html("div", { class: "figures" }, ...all.map((one) => one && html("p", {}, html("b", {}, one[0]), " ", one[1])));
}

export function facts(all: [name: string, value: Child][]): HTMLElement {
  return html("dl", {}, ...all.flatMap(([name, value]) => (value ? [html("dt", {}, name), html("dd", {}, value)] : [])));
}

export const readout = (): HTMLElement => html("p", { class: "readout", "aria-live": "polite" });

// Puts the figures before the name, and the whole of a shortened name in a box of its own.
export function readOut(element: HTMLElement, figures: string, short: string, whole = ""): void {
  // A scroll can bring the same box under the mouse. The text then keeps its focus and its selection.
  if (element.textContent === `${figures} ${short}${whole}`) return;
  element.replaceChildren(html("b", {}, figures), " ", short,
    whole && html("code", { class: "whole", tabindex: 0 }, whole));
}

// Runs the action for a key, such as "ArrowLeft" or "Shift+ArrowLeft", unless the browser has a use for the combination.
export function onKeys(element: HTMLElement, actions: Record<string, () => void>): void {
  element.addEventListener("keydown", (event) => {
    const action = (event.shiftKey && actions[`Shift+${event.key}`]) || actions[event.key];
    if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    action();
  });
}

// A finger has no hover, so a tap points too.
export function onPoint(element: HTMLElement, point: (event: PointerEvent) => void): void {
  for (const kind of ["pointerdown", "pointermove"] as const) element.addEventListener(kind, point);
}

const MOST_SLIP_PIXELS = 6;

interface Gestures {
  hover(event: PointerEvent): void;
  click(event: PointerEvent): void;
  drag(start: PointerEvent, now: PointerEvent): void;
  drop?(start: PointerEvent, now: PointerEvent): void;
}

// Tells a click from a drag. A press that slips by a few pixels is still a click, at the place where it began.
export function onGestures(element: HTMLElement, gestures: Gestures): void {
  let start: PointerEvent | null = null;
  let isDragging = false;
  element.addEventListener("pointerdown", (event) => {
    if (event.button !== 0) return;
    [start, isDragging] = [event, false];
    element.setPointerCapture(event.pointerId);
  });
  element.addEventListener("pointermove", (event) => {
    if (!start) return gestures.hover(event);
    isDragging ||= Math.hypot(event.clientX - start.clientX, event.clientY - start.clientY) > MOST_SLIP_PIXELS;
    if (isDragging) gestures.drag(start, event);
  });
  element.addEventListener("pointerup", (event) => {
    if (start && isDragging) gestures.drop?.(start, event);
    else if (start) gestures.click(start);
    start = null;
  });
  element.addEventListener("pointercancel", () => (start = null));
}
