// A warp's whole run, with steps across and lanes down. It is the slider too.
import { box, html, paint, stroke, svg, tone, words } from "./elements.js";
import { activeLanes, isWasteful, maskPath, toneOf } from "./stepper-steps.js";
import { LANES } from "./warp-model.js";

export const LEFT = 48;
const [TOP, ROW, THUMB] = [9, 1.5, 20];
const BOTTOM = TOP + LANES * ROW;
const QUIET = { class: "gbw-quiet" };

export function timeline(go) {
  const picture = svg("svg", { "aria-hidden": "true" });
  const cursor = svg("g");
  const input = html("input", { type: "range", min: 0, "aria-label": "Step", oninput: () => go(Number(input.value)) });
  let [drawn, track] = [{}, 0];

  function show(warp, index, faulty, width) {
    const { steps } = warp;
    const pitch = (width - LEFT) / steps.length;
    const wide = pitch >= 5 ? pitch - 1.5 : pitch;
    const x = (at) => LEFT + at * pitch;
    const column = (at) => maskPath(steps[at].mask, (first, count) => `M${x(at)} ${TOP + first * ROW}h${wide}v${count * ROW}h${-wide}z`);
    if (drawn.warp !== warp || drawn.width !== width) {
      drawn = { warp, width };
      // Steps of a whole warp are pale, so that those of a diverged one stand out.
      const paths = {};
      steps.forEach((step, at) => {
        const key = `${toneOf(step)} ${activeLanes(step.mask).length < warp.threads.length ? 0.7 : 0.24}`;
        paths[key] = (paths[key] ?? "") + column(at);
      });
      const captions = steps.map((step, at) => pitch >= 22 && words(x(at) + wide / 2, BOTTOM + 13, String(step.line), "middle", QUIET));
      track = BOTTOM + (pitch >= 22 ? 26 : 12);
      const flags = steps.map((step, at) => (faulty.includes(at) || isWasteful(step) ? `M${x(at)} 1h${Math.max(wide, 1.5)}v4h${-Math.max(wide, 1.5)}z` : ""));
      drawn.hasFlags = flags.some(Boolean);
      const gaps = steps.map((step, at) => at > 0 && step.number > steps[at - 1].number + 1 && stroke([[x(at), 0], [x(at), BOTTOM + 4]], { "stroke-dasharray": "3 3" }));
      paint(picture, width, track + 10, "The active lanes of each step.",
        words(LEFT - 6, TOP + 9, "lane 0", "end", QUIET), words(LEFT - 6, BOTTOM, "31", "end", QUIET),
        pitch >= 22 && words(LEFT - 6, BOTTOM + 13, "line", "end", QUIET), captions, words(LEFT - 6, track + 4, "step", "end", QUIET),
        box(LEFT, TOP, width - LEFT - (pitch - wide), LANES * ROW, { opacity: 0.03 }),
        Object.entries(paths).map(([key, d]) => svg("path", { d, style: tone(key.split(" ")[0]), opacity: key.split(" ")[1] })),
        svg("path", { d: flags.join(""), style: tone("red") }), gaps,
        box(LEFT, track - 1, width - LEFT, 2, { opacity: 0.25, rx: 1 }), cursor);
      // The thumb's centre then passes through the centre of each column.
      input.style.left = `${LEFT + (pitch - THUMB) / 2}px`;
      input.style.width = `${width - LEFT - pitch + THUMB}px`;
      input.max = steps.length - 1;
    }
    const middle = x(index) + wide / 2;
    cursor.replaceChildren(
      svg("path", { d: column(index), style: tone(toneOf(steps[index])) }),
      box(x(index) - 1, TOP - 1, wide + 2, LANES * ROW + 2, { class: "gbw-cursor", rx: 2 }),
      box(LEFT, track - 1, middle - LEFT, 2, { rx: 1 }),
      svg("circle", { cx: middle, cy: track, r: 7, class: "gbw-diamond" }));
    input.value = index;
    input.setAttribute("aria-valuetext", `step ${steps[index].number}, line ${steps[index].line}`);
  }

  return { node: html("div", { class: "gbw-timeline" }, picture, input), show, hasFlags: () => drawn.hasFlags };
}
