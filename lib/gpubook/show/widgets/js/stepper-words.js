// The sentence that says what a warp does in one step.
import { html, strong } from "./elements.js";
import { counted, distinct, rounded, whole } from "./numbers.js";
import { activeLanes, isWasteful, reaches, usedShare } from "./stepper-steps.js";
import { SECTOR_BYTES } from "./warp-model.js";

const code = (text) => html("code", {}, text);
const alarming = (text) => html("strong", { class: "gbw-alarm" }, text);
// A fault's message has names in backticks.
const withCode = (text) => text.split("`").map((part, index) => (index % 2 ? code(part) : part));

const VERBS = { load: ["load", " from "], store: ["store", " to "], atomic: ["atomically update", " of "], copy: ["start", " into "] };

export const headline = (run) => String(run.fault).split("\n")[0];

function sectors(run, step) {
  const { cost } = step.access;
  const share = usedShare(run, step);
  const moved = (isWasteful(step) ? alarming : strong)(counted(cost, "sector"));
  const use = share >= 1 ? "and every byte is used" : `and ${rounded(100 * share)}% of ${cost > 1 ? "their" : "its"} ${whole(cost * SECTOR_BYTES)} bytes are used`;
  return ["That takes ", moved, `, ${use}.`];
}

function banks({ access }, places) {
  const passes = 1 + Math.max(...places.map(({ pass }) => pass));
  const isBroadcast = access.operation === "load" && distinct(places.map(({ name }) => name)).length < places.length;
  const broadcast = isBroadcast ? " Lanes that want the same word share it, as a broadcast." : "";
  const taken = counted(passes, "pass", "passes");
  if (!access.cost) return ["That takes ", strong(taken), ", with no bank conflict.", broadcast];
  const conflicts = counted(access.cost, "bank conflict");
  return ["A bank serves one word per pass, so that takes ", alarming(taken), `: ${conflicts}.`, broadcast];
}

function deed(run, step, ending) {
  const { access, event, line, rounds } = step;
  if (event === "barrier") return [`wait${ending} at the `, strong("barrier"), " until the other threads have come too."];
  if (event === "end") return `reach${ending && "es"} the end of the kernel.`;
  if (event) return [`take${ending} part in `, strong(event), "."];
  if (!access) return [`run${ending} line ${line}`, rounds > 1 && [", going round its loop ", strong(`${whole(rounds)} times`)], "."];
  const places = reaches(run, step);
  const names = distinct(places.map(({ array }) => array.name));
  const [verb, preposition] = VERBS[access.operation];
  const what = [`${verb}${ending} ${access.operation === "copy" ? "copying " : ""}${counted(access.size, "byte")}${ending ? "" : " each"}`, preposition,
    names.map((name, index) => [index > 0 && " and ", code(name)]), ` in ${access.space} memory. `];
  if (access.operation === "copy") return what;
  if (access.operation !== "atomic") return [what, access.space === "shared" ? banks(step, places) : sectors(run, step)];
  return [what, distinct(places.map(({ name }) => name)).length < places.length && "Lanes with the same address take turns."];
}

// `before` is the previous step, if it was kept.
export function describe(run, warp, step, before) {
  const [active, all] = [activeLanes(step.mask), warp.threads.length];
  const isAlone = active.length === 1;
  const who = isAlone ? `Only lane ${active[0]}` : active.length === all ? `All ${all} lanes` : `${active.length} of ${all} lanes`;
  const had = before ? activeLanes(before.mask).length : active.length;
  const change =
    active.length < all && had === all ? "The warp diverges. "
    : active.length === all && had < all && step.event !== "end" ? "The warp reconverges. "
    : "";
  return [change, active.length < all ? strong(who) : who, " ", deed(run, step, isAlone ? "s" : "")];
}

export function blame(run) {
  const [title, ...rest] = headline(run).split(": ");
  return [alarming(`${title}: `), withCode(rest.join(": "))];
}

export function whatIsMissing(warp, index) {
  const [step, before] = [warp.steps[index], warp.steps[index - 1]];
  const skipped = step.number - 1 - (before?.number ?? 0);
  return [
    skipped > 0 && ` ${counted(skipped, "step")} before this one ${skipped > 1 ? "were" : "was"} left out.`,
    warp.is_cut && index === warp.steps.length - 1 && " The recording is cut here; the warp had not finished.",
  ];
}

export function origin(run, warp) {
  const kept = warp.steps.length;
  const skipped = (warp.steps.at(-1)?.number ?? 0) - kept;
  return [
    "Emulated on the CPU. ",
    run.is_optimized ? "The steps follow optimized code, which may reorder lines." : "The steps follow the source as written; an optimizer may drop repeated accesses.",
    warp.is_cut && ` The recording is cut after ${counted(kept, "step")}.`,
    skipped > 0 && ` ${counted(skipped, "step")} of this long run ${skipped > 1 ? "were" : "was"} left out.`,
  ];
}
