// Short forms of C++ and Rust names. Different names always get different short forms.

const MOST_PLAIN_LETTERS = 36;
const MOST_LETTERS = 64;
const OPENERS = "<({[";
const CLOSERS = ">)}]";
// The brackets of an operator's name open nothing, so letters from the private use area stand in for them.
const OPERATOR = /\boperator ?(?:\(\)|\[\]|<=>|->\*?|<<=?|>>=?|[<>]=?)|->/g;
const hide = (text: string) => text.replace(/[ <>()[\]]/g, (mark) => String.fromCharCode(0xe000 + mark.charCodeAt(0)));
const unhide = (text: string) =>
  text.replace(/[\ue020-\ue05d]/g, (mark) => String.fromCharCode(mark.charCodeAt(0) - 0xe000));

interface Parts {
  base: string; // the qualified name without any arguments
  types: string; // its last template arguments, without the brackets
  parameters: string | null;
  suffix: string; // such as " [clone .cold]"
}

// Splits a text into its outermost bracketed groups and what lies between them.
function groupsOf(text: string): string[] {
  const pieces = [];
  let [depth, start] = [0, 0];
  for (let i = 0; i < text.length; i++) {
    const letter = text.charAt(i);
    const opens = OPENERS.includes(letter) && depth++ === 0;
    if (opens || (depth > 0 && CLOSERS.includes(letter) && --depth === 0)) {
      const end = opens ? i : i + 1;
      if (end > start) pieces.push(text.slice(start, end));
      start = end;
    }
  }
  return start < text.length ? [...pieces, text.slice(start)] : pieces;
}

// "{lambda(int)#2}" gives "lambda#2".
const lambdaName = (group: string): string => group.replace(/^\{lambda.*(#\d+)\}$/, "lambda$1");

function withoutNoise(name: string): string {
  return name.replace(/\(anonymous namespace\)::|__cxx11::|__1::|\[abi:\w+\]/g, "").replace(OPERATOR, hide);
}

// A list of arguments without their own arguments, their namespaces and the standard library's defaults.
function briefArguments(list: string): string {
  return groupsOf(list).map((piece) => (/^[<(]/.test(piece) ? "" : lambdaName(piece))).join("")
    .replace(/, std::(allocator|char_traits|less|hash|equal_to|default_delete)\b/g, "")
    .replace(/\w+::/g, "").replace(/\bbasic_string\b/g, "string").replace(/ const\b/g, "").trim();
}

function partsOf(name: string): Parts {
  const parts: Parts = { base: "", types: "", parameters: null, suffix: "" };
  const pieces = groupsOf(withoutNoise(name));
  pieces.forEach((piece, i) => {
    const follows = /\S$/.test(parts.base) && !parts.base.endsWith(".");
    if (parts.parameters !== null) {
      parts.suffix += piece.replace(/ (const|volatile|&&?)(?= |$)/g, "");
    } else if (piece.startsWith("<") && follows) {
      parts.types = piece.slice(1, -1);
    } else if (piece.startsWith("<")) {
      parts.base += hide(`<${briefArguments(piece.slice(1, -1))}>`); // Rust's <Type as Trait>
    } else if (piece.startsWith("(") && follows) {
      const isScope = pieces.slice(i + 1).some((later) => /^( const)?::/.test(later));
      if (!isScope) parts.parameters = piece.slice(1, -1);
    } else {
      parts.base += lambdaName(piece).replace(/^ const::/, "::");
      if (/\w/.test(piece)) parts.types = "";
    }
  });
  // A template function's name starts with the type that it returns.
  if (parts.parameters !== null && parts.types) parts.base = parts.base.replace(/^.*(?<!operator) (?=\S)/, "");
  return parts;
}

function clipped(text: string): string {
  return text.length > MOST_LETTERS ? `${text.slice(0, 20)}…${text.slice(21 - MOST_LETTERS)}` : text;
}

// The forms of a name to try, in the order of preference.
function formsOf(name: string): string[] {
  const { base, types, parameters, suffix } = partsOf(name);
  const typed = types ? `${base}<${briefArguments(types)}>` : base;
  const called = parameters === null ? [] : [`(${briefArguments(parameters)})`];
  return [
    ...(name.length <= MOST_PLAIN_LETTERS ? [name] : []),
    ...[typed.length <= MOST_PLAIN_LETTERS ? typed : base, typed, ...called.map((list) => base + list)]
      .map((form) => unhide(form + suffix)),
  ].filter((form, i) => i === 0 || form.length <= MOST_LETTERS).map(clipped);
}

const wordsOf = (name: string): string[] => [...new Set(name.replace(/\)#(\d+)\}/g, ") lambda#$1").match(/\w+(#\d+)?/g))];

function frequencies(lists: string[][]): Map<string, number> {
  const counts = new Map<string, number>();
  for (const list of lists) for (const item of new Set(list)) counts.set(item, (counts.get(item) ?? 0) + 1);
  return counts;
}

const namesByBase = new Map<string, string[]>();
const bases = new Map<string, string>();
const shortNames = new Map<string, string>();
const uses = new Map<string, number>();

// Where no plain form is the name's alone, the rarest of its words tell it from the others of its base.
function shortenAll(base: string, names: string[]): void {
  const forms = names.map(formsOf);
  const formCounts = frequencies(forms);
  const words = names.length > 1 ? names.map(wordsOf) : [];
  const wordCounts = frequencies(words);
  const countOf = (word: string) => wordCounts.get(word) ?? 0;
  names.forEach((name, i) => {
    if (shortNames.has(name)) return;
    let short = forms[i]?.find((form) => formCounts.get(form) === 1);
    if (short === undefined) {
      const rare = (words[i] ?? []).filter((word) => countOf(word) < names.length).sort((a, b) => countOf(a) - countOf(b));
      const telling = rare.slice(0, countOf(rare[0] ?? "") === 1 ? 1 : 2).map((word) => word.slice(0, 28));
      short = clipped(base) + (telling.length > 0 ? `<…${telling.join("…")}…>` : "");
    }
    const earlier = uses.get(short) ?? 0;
    uses.set(short, earlier + 1);
    shortNames.set(name, earlier > 0 ? `${short} ·${earlier + 1}` : short);
  });
}

const isShortAlready = (name: string): boolean => name.length <= MOST_PLAIN_LETTERS && !name.includes("<");

// Names that are known beforehand are told apart by what differs between them, and later ones only by a number.
export function learnName(name: string): void {
  if (bases.has(name) || (isShortAlready(name) && !name.includes("("))) return;
  const { base, suffix } = partsOf(name);
  const key = unhide(base + suffix);
  bases.set(name, key);
  if (!namesByBase.get(key)?.push(name)) namesByBase.set(key, [name]);
}

export function shortName(name: string): string {
  if (isShortAlready(name)) return name;
  if (!shortNames.has(name)) {
    learnName(name);
    const base = bases.get(name) ?? name;
    shortenAll(base, namesByBase.get(base) ?? []);
  }
  return shortNames.get(name) ?? name;
}
