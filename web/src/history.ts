// Addresses, and the browser's Back and Forward. An address is #section or #section/key.
import { type Child, html } from "./dom";

// A part of the page whose state Back and Forward restore.
export interface View<State> {
  save(): State; // a value that JSON can hold
  restore(state: State): void;
  // Shows what a key names. Returns the element that should get the focus, or nothing if the key is unknown.
  visit?(key: string): HTMLElement | undefined;
}

interface Entry {
  states: Map<View<unknown>, string>;
  focus: Element | null;
  scroll: number;
}

// Changes that follow each other within this time, such as the turns of a wheel, are one step.
const GESTURE_MS = 700;

const views: View<unknown>[] = [];
const viewsBySection = new Map<string, View<unknown>>();
const entries = new Map<string, Entry>();
let current: Entry | undefined;
let gesture: { source: Element; time: number } | undefined;
let unwritten: { address: string; timer: number } | undefined;

const snapshot = () => new Map(views.map((view) => [view, JSON.stringify(view.save())]));
const addressOf = (section: string, key = "") => `#${section}${key && "/"}${encodeKey(key)}`;

// Half of a surrogate pair, which a shortened name may end in, cannot be encoded.
function encodeKey(key: string): string {
  return encodeURI(new TextDecoder().decode(new TextEncoder().encode(key))).replaceAll("#", "%23");
}

export function link(section: string, key: string, ...children: Child[]): HTMLElement {
  return html("a", { href: addressOf(section, key) }, ...children);
}

function beginEntry(method: "pushState" | "replaceState", address: string): void {
  const name = `${performance.timeOrigin} ${entries.size}`;
  entries.set(name, (current = { states: snapshot(), focus: null, scroll: 0 }));
  history[method](name, "", address);
}

function leaveEntry(focus = document.activeElement): void {
  if (current) Object.assign(current, { focus, scroll: scrollY });
  clearTimeout(unwritten?.timer);
  gesture = unwritten = undefined;
}

// Browsers limit how often the address may change, so that of a gesture is written when it pauses.
function writeAddress(): void {
  if (unwritten) history.replaceState(history.state, "", unwritten.address);
  unwritten = undefined;
}

// Records that the view in `source` has changed, as a step that Back undoes.
export function step(source: Element, key = "", isGesture = false): void {
  const address = addressOf(source.closest("section")?.id ?? "", key);
  const time = performance.now();
  if (current && isGesture && gesture?.source === source && time - gesture.time < GESTURE_MS) {
    current.states = snapshot();
    clearTimeout(unwritten?.timer);
    unwritten = { address, timer: setTimeout(writeAddress, 150) };
  } else {
    writeAddress();
    leaveEntry();
    beginEntry("pushState", address);
  }
  gesture = isGesture ? { source, time } : undefined;
}

function decoded(key: string): string {
  try {
    return decodeURIComponent(key);
  } catch {
    return key;
  }
}

function markTarget(target?: Element): void {
  document.querySelector(".target")?.classList.remove("target");
  target?.classList.add("target");
}

function visit(address: string): void {
  const [section = "", ...parts] = address.slice(1).split("/");
  const target = parts.length > 0 ? viewsBySection.get(section)?.visit?.(decoded(parts.join("/"))) : undefined;
  const element = target ?? document.getElementById(section);
  markTarget(target);
  element?.focus({ preventScroll: true });
  element?.scrollIntoView({ block: target ? "center" : "start", inline: "start" });
  if (current) current.states = snapshot();
}

// With a section's id, the view is the one that knows the keys of that section.
export function register<State>(view: View<State>, section?: string): void {
  views.push(view);
  for (const { states } of entries.values()) states.set(view, JSON.stringify(view.save()));
  if (!section) return;
  viewsBySection.set(section, view);
  // The timeline is unpacked after the page has opened.
  if (current && location.hash.startsWith(`#${section}/`)) visit(location.hash);
}

function returnTo(entry: Entry): void {
  current = entry;
  for (const [view, state] of entry.states) {
    if (JSON.stringify(view.save()) !== state) view.restore(JSON.parse(state));
  }
  markTarget();
  if (entry.focus instanceof HTMLElement) entry.focus.focus({ preventScroll: true });
  scrollTo(0, entry.scroll);
}

// Call this once the sections are in the document.
export function followAddresses(): void {
  const arrive = () => {
    beginEntry("replaceState", location.href);
    visit(location.hash);
  };
  history.scrollRestoration = "manual";
  arrive();
  addEventListener("popstate", () => {
    leaveEntry();
    const entry = entries.get(history.state);
    if (entry) returnTo(entry);
    else arrive();
  });
  document.addEventListener("click", (event) => {
    const anchor = event.target instanceof Element ? event.target.closest("a") : null;
    if (!anchor || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
    event.preventDefault();
    writeAddress();
    leaveEntry(anchor);
    beginEntry("pushState", anchor.hash);
    visit(anchor.hash);
  });
}
