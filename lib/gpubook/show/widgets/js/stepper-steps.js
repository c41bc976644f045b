// Reads the state that gpubook.emulator.Watch gives. A reader's script can forge it, so it never sets a style.
import { distinct, upTo } from "./numbers.js";
import { LANES, LINE_BYTES, SECTOR_BYTES } from "./warp-model.js";

export const isActive = (mask, lane) => Boolean((mask >>> lane) & 1);
export const activeLanes = (mask) => upTo(LANES).filter((lane) => isActive(mask, lane));

const ofLane = (values, lane) => (Array.isArray(values) ? values[lane] : values.first + values.stride * lane);

// As WatchedArray.element in emulator/watch/steps.py.
export function element(array, offset, size) {
  const index = Math.floor(offset / array.item);
  const rest = offset - index * array.item;
  const indices = [index];
  for (const length of index < 0 ? [] : array.shape.slice(1).reverse()) {
    indices.splice(0, 1, Math.floor(indices[0] / length), indices[0] % length);
  }
  const name = array.is_scalar && !index ? array.name : `${array.name}[${indices.join(array.is_python ? ", " : "][")}]`;
  const member = size < array.item && array.members.find(([start]) => start === rest);
  return member ? `${name}.${member[1]}` : rest ? `${name} + ${rest} B` : name;
}

// For each lane that takes part: its array and element, and its `byte` from the start of a 128-byte line.
export function reaches(run, { access }) {
  if (!access) return [];
  return upTo(LANES).flatMap((lane) => {
    const [number, offset] = [ofLane(access.arrays, lane), ofLane(access.offsets, lane)];
    if (offset === null) return [];
    const array = run.arrays[number];
    const line = Math.floor((array.skew + offset) / LINE_BYTES);
    return {
      lane, array, number, offset, line,
      byte: array.skew + offset - line * LINE_BYTES,
      pass: ofLane(access.passes, lane),
      name: element(array, offset, access.size),
      isOutside: offset < 0 || offset + access.size > array.size,
    };
  });
}

// The share of the sectors' bytes that some lane asked for.
export function usedShare(run, step) {
  const wanted = distinct(reaches(run, step).map(({ number, offset }) => `${number} ${offset}`));
  return (wanted.length * step.access.size) / (step.access.cost * SECTOR_BYTES);
}

// As the annotated source of a trace judges it.
export function isWasteful({ access, mask }) {
  if (!access) return false;
  if (access.space === "shared") return access.cost > 0;
  return access.cost > 1 && access.cost * SECTOR_BYTES >= 2 * activeLanes(mask).length * access.size;
}

export function toneOf({ access, event }) {
  if (access) return access.space === "shared" ? "shared" : "dram";
  return event === "barrier" ? "green" : event === "end" ? "grey" : "compute";
}

// One path for the active lanes of a mask. `cell(first, count)` draws a run of neighbours.
export function maskPath(mask, cell) {
  const starts = activeLanes(mask).filter((lane) => !lane || !isActive(mask, lane - 1));
  const length = (first) => upTo(LANES + 1 - first).find((count) => first + count === LANES || !isActive(mask, first + count));
  return starts.map((first) => cell(first, length(first))).join("");
}
