// Steps one warp through a kernel's source, forward and back.
import { provenance, sentence } from "./controls.js";
import { fill, html, svg, tone } from "./elements.js";
import { whole } from "./numbers.js";
import { faultPanel } from "./stepper-fault.js";
import { listing } from "./stepper-source.js";
import { drawStage, laneAt } from "./stepper-stage.js";
import { reaches, toneOf } from "./stepper-steps.js";
import { timeline } from "./stepper-timeline.js";
import { blame, describe, origin, whatIsMissing } from "./stepper-words.js";
import { defineWidget } from "./widget.js";

const PLAY_MS = 900;
const CHARACTER_WIDTH = 6.4;
const ICONS = { First: "M2 2h2v10H2zM12 2v10L5 7z", Back: "M10 2v10L3 7z", Forward: "M4 2v10l7-5z", Last: "M10 2h2v10h-2zM2 2v10l7-5z" };
const LEGEND = { compute: "arithmetic", dram: "global memory", shared: "shared memory", green: "barrier", red: "waste or fault" };

const clamp = (value, count) => Math.max(0, Math.min(count - 1, Math.trunc(value) || 0));

export default defineWidget("A warp, step by step", ["_run", "step", "shown"], (root, change) => {
  let [now, pointed, timer] = [null, -1, null];

  const go = (step) => change({ step: clamp(step, now.steps.length) });
  function play(isOn) {
    clearInterval(timer);
    timer = isOn ? setInterval(() => (now.index < now.steps.length - 1 && root.isConnected ? go(now.index + 1) : play(false)), PLAY_MS) : null;
    player.textContent = isOn ? "Pause" : "Play";
    if (isOn) go((now.index + 1) % now.steps.length);
  }
  function move(step) {
    play(false);
    go(step);
  }
  function seek(direction, isWanted, wraps = false) {
    const found = now.steps.flatMap((step, index) => (isWanted(step) ? [index] : []));
    const next = direction > 0 ? found.find((index) => index > now.index) : found.findLast((index) => index < now.index);
    move(next ?? (wraps ? found[0] : undefined) ?? now.index);
  }
  const isEvent = ({ access, event }) => access || event;
  const moves = { First: () => move(0), Back: () => move(now.index - 1), Forward: () => move(now.index + 1), Last: () => move(now.steps.length - 1) };
  const keys = { Home: moves.First, ArrowLeft: moves.Back, ArrowRight: moves.Forward, End: moves.Last, PageUp: () => seek(-1, isEvent), PageDown: () => seek(1, isEvent) };

  const buttons = Object.entries(moves).map(([name, onclick]) => html("button", { type: "button", "aria-label": name, title: name, onclick },
    svg("svg", { viewBox: "0 0 14 14", "aria-hidden": "true" }, svg("path", { d: ICONS[name] }))));
  const player = html("button", { type: "button", class: "gbw-play", onclick: () => play(!timer) }, "Play");
  const title = html("div", { class: "gbw-title" });
  const fault = faultPanel((party) => {
    play(false);
    change({ shown: party.warp, step: party.step });
  });
  const slider = timeline(move);
  const source = listing((number) => seek(1, ({ line }) => line === number, true));
  const says = sentence();
  const picture = svg("svg", { onpointermove: (event) => point(laneAt(event.clientX - picture.getBoundingClientRect().left, now.width)), onpointerleave: () => point(-1) });
  const addresses = html("div", { class: "gbw-addresses", onpointerleave: () => point(-1) });
  const stage = html("div", {}, picture, addresses);
  const legend = html("div", { class: "gbw-legend" });
  const footnote = provenance();
  const controls = html("div", { class: "gbw-row" }, html("div", { class: "gbw-buttons" }, buttons), player);
  root.classList.add("gbw-stepper");
  root.tabIndex = -1;
  root.dataset.lmSuppressShortcuts = source.node.dataset.lmSuppressShortcuts = "true";
  // What changes in height comes last, so that the buttons stay under the finger.
  fill(root, fault.node, html("div", { class: "gbw-row gbw-transport" }, title, controls), slider.node, legend, source.node, says.node, stage, footnote);
  root.addEventListener("keydown", (event) => {
    if (!Object.hasOwn(keys, event.key) || event.altKey || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    event.stopPropagation(); // the site turns its page on an arrow key
    keys[event.key]();
  });

  function point(lane) {
    if (lane === pointed || !now.step) return;
    pointed = lane;
    drawStep();
  }

  function drawStep() {
    const { run, warp, step, places, blamed, width } = now;
    const isRed = (lane) => blamed.includes(lane) || places.some((place) => place.lane === lane && place.isOutside);
    const look = (lane) => ({ tone: isRed(lane) ? "red" : toneOf(step), stands: lane === pointed || blamed.includes(lane) });
    drawStage(picture, run, warp, step, places, look, width);
    places.forEach(({ lane }, index) => {
      addresses.children[index].classList.toggle("gbw-alarm", isRed(lane));
      addresses.children[index].classList.toggle("gbw-pointed", look(lane).stands);
    });
  }

  function draw(state, width) {
    const run = state._run;
    const shown = clamp(state.shown, run.warps.length);
    const warp = run.warps[shown];
    const { steps } = warp;
    const index = clamp(state.step, steps.length);
    const step = steps[index];
    const parties = run.parties.filter((party) => party.warp === shown);
    const blamed = parties.filter((party) => party.step === index).map(({ lane }) => lane);
    const places = step ? reaches(run, step) : [];
    now = { run, warp, steps, index, step, places, blamed, width };

    fault.show(run, shown, index);
    fill(title, html("b", {}, `Warp ${warp.warp} of block ${warp.block}`), html("span", {}, html("code", {}, String(run.name)),
      step && ` · step ${whole(step.number)} of ${whole(steps.at(-1).number)}${warp.is_cut ? " or more" : ""}`));
    fill(footnote, origin(run, warp), html("span", { class: "gbw-keys" }, " ← and → step; Page Up and Page Down go from access to access."));
    for (const node of [controls, slider.node, source.node, stage]) node.hidden = !step;
    if (!step) return says.show(run.fault && [blame(run), " "], "The launch stopped before this warp began.");

    // Not `disabled`, which would take the focus away at either end.
    buttons.forEach((button, at) => button.setAttribute("aria-disabled", index === (at < 2 ? 0 : steps.length - 1)));
    slider.show(warp, index, parties.map((party) => party.step), width);
    const tones = new Set(steps.map(toneOf)).add(slider.hasFlags() && "red");
    fill(legend, Object.entries(LEGEND).map(([name, text]) => tones.has(name) && html("span", {}, html("i", { style: tone(name) }), text)));
    source.show(run.source, steps, index, run.parties.map((party) => run.warps[party.warp].steps[party.step].line));
    const before = steps[index - 1]?.number === step.number - 1 ? steps[index - 1] : undefined;
    const stopsHere = blamed.length || (run.fault && !run.parties.length && index === steps.length - 1);
    says.show(stopsHere ? blame(run) : describe(run, warp, step, before), whatIsMissing(warp, index));
    fill(addresses, places.map(({ lane, name }) => html("div", { onpointerenter: () => point(lane), title: `thread ${warp.threads[lane]}` }, html("span", {}, String(lane)), " ", name)));
    const longest = CHARACTER_WIDTH * (4 + Math.max(0, ...places.map(({ name }) => name.length)));
    addresses.style.setProperty("--gbw-columns", [8, 4, 3, 2].find((columns) => columns * longest <= width) ?? 1);
    drawStep();
  }

  return { draw, stop: () => play(false) };
});
