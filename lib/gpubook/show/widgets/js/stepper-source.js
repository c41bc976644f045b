// The kernel's source, with the current line lit, and beside each line the lanes that last ran it.
import { fill, html, svg, tone } from "./elements.js";
import { maskPath, toneOf } from "./stepper-steps.js";
import { LANES } from "./warp-model.js";

const KEYWORDS = "if|else|elif|for|while|do|switch|case|break|continue|return|def|in|const|constexpr|struct|void|bool|char|int|long|unsigned|float|double|auto|extern|volatile";
const TOKEN = new RegExp(String.raw`(//.*|#\s.*)|\b(${KEYWORDS})\b(?!\[|[,)])|\b(__\w+|threadIdx|blockIdx|blockDim|gridDim)\b|\b(\d[\w.]*)`);
const TOKEN_TONES = [null, "grey", "blue", "purple", "green"];

const highlighted = (text) =>
  text.split(TOKEN).map((part, index) => (part && index % 5 ? html("span", { style: tone(TOKEN_TONES[index % 5]) }, part) : part));

export function listing(goToLine) {
  const node = html("div", { class: "gbw-source", tabindex: 0, role: "group", "aria-label": "Source" });
  let [shown, rows] = [null, new Map()];

  function build(source) {
    rows = new Map(source.map(([number, text], index) => {
      const code = String(text).trimStart();
      const lanes = svg("svg", { viewBox: `0 0 ${LANES} 1`, preserveAspectRatio: "none", "aria-hidden": "true" });
      const row = html("div", { onclick: () => goToLine(number), style: `--gbw-indent:${String(text).length - code.length}` },
        html("span", {}, String(number)), html("code", {}, highlighted(code)), lanes);
      row.classList.toggle("gbw-after-gap", index > 0 && number > source[index - 1][0] + 1);
      return [number, row];
    }));
    fill(node, [...rows.values()]);
  }

  function show(source, steps, index, faultyLines) {
    if (shown !== source) build((shown = source));
    const latest = new Map(steps.slice(0, index + 1).map((step) => [step.line, step]));
    for (const [number, row] of rows) {
      const step = latest.get(number);
      if (step === steps[index]) row.setAttribute("aria-current", "step");
      else row.removeAttribute("aria-current");
      row.classList.toggle("gbw-faulty", faultyLines.includes(number));
      row.style.setProperty("--gbw-tone", `var(--gbw-${step ? toneOf(step) : "grey"})`);
      fill(row.lastChild, step && [
        svg("rect", { width: LANES, height: 1, class: "gbw-idle" }),
        svg("path", { d: maskPath(step.mask, (first, count) => `M${first} 0h${count}v1h${-count}z`) }),
      ]);
    }
    // Not scrollIntoView, which would move the page too.
    const row = rows.get(steps[index]?.line);
    if (row && (row.offsetTop < node.scrollTop || row.offsetTop + row.offsetHeight > node.scrollTop + node.clientHeight)) {
      node.scrollTop = row.offsetTop - (node.clientHeight - row.offsetHeight) / 2;
    }
  }

  return { node, show };
}
