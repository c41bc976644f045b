// The threads that a fault names, each a button that leads to its step. A race's address stands between them.
import { fill, html } from "./elements.js";
import { reaches } from "./stepper-steps.js";
import { headline } from "./stepper-words.js";

const VERBS = { load: "reads", store: "writes", atomic: "updates", copy: "writes" };

function sideOf(run, party) {
  const warp = run.warps[party.warp];
  const step = warp.steps[party.step];
  const place = reaches(run, step).find(({ lane }) => lane === party.lane);
  const verb = place ? VERBS[step.access.operation] : step.event === "barrier" ? "waits" : step.event === "end" ? "ends" : "is";
  return { party, warp, step, place, verb };
}

export function faultPanel(go) {
  const node = html("div", { class: "gbw-fault" });
  let [shown, buttons] = [null, []];

  function build(run) {
    const sides = run.parties.map((party) => sideOf(run, party));
    const isPair = sides.length === 2 && sides.every(({ place }) => place);
    // The data flows from left to right.
    if (isPair && sides[0].verb === "reads") sides.reverse();
    buttons = sides.map(({ party, warp, step, place, verb }) => [party, html("button", { type: "button", onclick: () => go(party) },
      html("b", {}, `Thread ${warp.threads[party.lane]} ${verb} `, place && !isPair && [html("code", {}, place.name), " "], `at line ${step.line}`),
      html("span", {}, `lane ${party.lane} of warp ${warp.warp} of block ${warp.block}`))]);
    const arrow = (isForwards) => html("i", { class: isForwards ? "gbw-forwards" : "gbw-backwards" });
    const between = isPair && html("div", { class: "gbw-contested" },
      arrow(true), html("code", {}, [...new Set(sides.map(({ place }) => place.name))].join(" = ")), arrow(sides[1].verb === "reads"));
    fill(node, html("p", {}, html("strong", { class: "gbw-alarm" }, headline(run).split(/ at line |: /)[0]), isPair && [" ", html("span", {}, "Nothing orders these two accesses.")]),
      html("div", { class: "gbw-parties" }, buttons[0]?.[1], between, buttons[1]?.[1]));
  }

  function show(run, warp, step) {
    node.hidden = !run.fault;
    if (shown !== run) build((shown = run));
    for (const [party, button] of buttons) button.setAttribute("aria-pressed", party.warp === warp && party.step === step);
  }

  return { node, show };
}
