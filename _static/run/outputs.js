// Draws a reply's outputs. A script's are plain data, and only ever become text nodes, numbers and pixels.

import stepper from "./parts/stepper.js";
import { isTrusted } from "./replies.js";

const TONES = ["blue", "orange", "green", "purple", "gold", "red", "grey"];
const MOST_ROWS = 2000;

for (const name of ["outputs.css", "parts/widgets.css"]) {
  const href = new URL(name, import.meta.url);
  document.head.append(Object.assign(document.createElement("link"), { rel: "stylesheet", href }));
}

function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), className && { className });
  made.append(...children.map((child) => (child instanceof Node ? child : String(child))));
  return made;
}

function toned(made, tone) {
  made.style.setProperty("--tone", `var(--gb-${TONES.includes(tone) ? tone : "grey"})`);
  return made;
}

const scrolling = (child) => Object.assign(element("div", "gb-scroll", child), { tabIndex: 0 });
const figure = (child, caption) => element("figure", "gb-figure", child, element("figcaption", "", caption));
const words = ([text, isWasteful]) => (isWasteful ? element("strong", "gb-wasteful", text) : text);
const row = (tag, cells) => element("tr", "", ...cells.map((cell) => element(tag, "", cell)));

function table(className, header, rows) {
  const body = element("tbody", "", ...rows.slice(0, MOST_ROWS).map((cells) => row("td", cells)));
  return scrolling(element("table", className, element("thead", "", row("th", header)), body));
}

function tracedLine({ line, text, notes, lanes }) {
  const below = notes.map(([tone, parts]) => toned(element("div", "gb-note", ...parts.map(words)), tone));
  const source = element("div", "", element("div", "gb-source", text.trimStart()), ...below);
  source.style.setProperty("--indent", Math.min(text.length - text.trimStart().length, 24));
  return [line, source, words(lanes)];
}

function picture({ width, rgba, caption }) {
  const image = new ImageData(Uint8ClampedArray.from(atob(rgba), (byte) => byte.charCodeAt(0)), width);
  const canvas = Object.assign(element("canvas"), { width: image.width, height: image.height, role: "img" });
  canvas.setAttribute("aria-label", caption || "A picture");
  canvas.getContext("2d").putImageData(image, 0, 0);
  canvas.style.width = `${image.width * Math.max(1, Math.floor(256 / Math.max(image.width, image.height)))}px`;
  return figure(canvas, caption);
}

function widget({ module, state }) {
  if (module !== "stepper") throw new TypeError("another widget");
  const el = element("div", "gb-live");
  // Nothing else changes its state, so there is nothing to listen for.
  const model = { get: (key) => state[key], set: (key, value) => (state[key] = value), save_changes() {}, on() {}, off() {} };
  stepper.render({ model, el });
  return el;
}

const DRAW = {
  text: ({ text }) => element("pre", "gb-printed", text),
  note: ({ text }) => element("div", "gb-origin", text),
  error: ({ text }) => element("pre", "gb-error", text),
  callout: ({ tone, label, text }) => toned(element("div", "gb-said", element("strong", "", label), " ", text), tone),
  table: ({ header, rows, caption }) => figure(table("gb-plain-table", header, rows), caption),
  trace: ({ rows }) => table("gb-traced", ["line", "source", "lanes"], rows.map(tracedLine)),
  picture,
  widget,
  html(output) {
    if (!isTrusted(output)) throw new TypeError("markup from a script");
    return Object.assign(element("div"), { innerHTML: output.html });
  },
};

function draw(output) {
  try {
    if (Object.hasOwn(DRAW, output.type)) return DRAW[output.type](output);
  } catch {
    // Only a script that tampers with the library sends an output of the wrong shape.
  }
  return DRAW.note({ text: "An output could not be shown." });
}

/** Replaces what `into` holds. */
export function show(reply, into) {
  into.replaceChildren(element("div", "gb-output gb-outputs", ...reply.outputs.map(draw)));
}
