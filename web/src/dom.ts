// Every string goes in as a text node or as the value of a fixed attribute, never as markup.

type Attributes = Record<string, string | number>;
type Child = Node | string | false | null | undefined;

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

export function choice(label: string, options: string[], choose: (index: number) => void): HTMLElement {
  const select = html("select", {}, ...options.map((text) => html("option", {}, text)));
  select.onchange = () => choose(select.selectedIndex);
  return html("label", {}, label + " ", select);
}

export function hint(text: string): HTMLElement {
  return html("p", { class: "hint" }, text);
}

export function readout(): HTMLElement {
  return html("p", { class: "readout", "aria-live": "polite" });
}

// Runs the action for a key, if it has one and the browser has no use for that combination.
export function onKeys(element: HTMLElement, actions: Record<string, () => void>): void {
  element.addEventListener("keydown", (event) => {
    const action = actions[event.key];
    if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    action();
  });
}
