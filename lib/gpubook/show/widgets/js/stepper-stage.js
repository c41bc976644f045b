// One step: the 32 lanes, and under them the sectors or banks that they reach, or the barrier that holds them.
import { box, paint, stroke, svg, tone, words } from "./elements.js";
import { distinct, upTo } from "./numbers.js";
import { isActive, toneOf } from "./stepper-steps.js";
import { LEFT } from "./stepper-timeline.js";
import { BANKS, LANES, LINE_BYTES, SECTOR_BYTES, WORD_BYTES } from "./warp-model.js";

const QUIET = { class: "gbw-quiet" };
const [LANES_HIGH, GRID_TOP] = [20, 62];
const RED = { style: tone("red") };

// Both memories are rows of 128 bytes.
function grid(width, rows) {
  const cell = (width - LEFT) / LANES;
  const row = Math.max(5, Math.min(20, 176 / rows));
  const x = (byte) => LEFT + (byte / WORD_BYTES) * cell;
  const y = (index) => GRID_TOP + index * row;
  const span = (byte, index, bytes, attributes) =>
    box(x(byte), y(index), Math.max(1, x(bytes) - LEFT - (cell > 12 ? 2 : 1)), row - (row > 12 ? 3 : 1), { rx: row > 12 ? 2 : 0, ...attributes });
  const every = Math.ceil(14 / row);
  const isNamed = (index) => index === rows - 1 || (index % every === 0 && index + every < rows);
  const name = (index, text) => isNamed(index) && words(LEFT - 6, y(index) + row / 2 + 2.5, text, "end", { ...QUIET, "font-size": text.length > 7 ? 10 : 11 });
  return { cell, row, x, y, span, name, bottom: y(rows) };
}

function onSectors(places, width) {
  const key = ({ number, line }) => `${number} ${line}`;
  const ordered = [...places].sort((a, b) => a.number - b.number || a.line - b.line);
  const keys = distinct(ordered.map(key));
  const memory = grid(width, keys.length);
  const rows = keys.map((wanted, index) => {
    const here = places.filter((place) => key(place) === wanted);
    const { array, line } = here[0];
    const start = line * LINE_BYTES - array.skew;
    const inside = [-start, array.size - start].map((byte) => Math.max(0, Math.min(LINE_BYTES, byte)));
    const isMoved = (sector) => here.some(({ byte }) => Math.floor(byte / SECTOR_BYTES) === sector);
    const outside = here.some(({ isOutside }) => isOutside) ? [[0, inside[0]], [inside[1], LINE_BYTES]] : [];
    return [
      memory.name(index, `[${Math.ceil(start / array.item)}]`),
      upTo(LINE_BYTES / SECTOR_BYTES).map((sector) => memory.span(sector * SECTOR_BYTES, index, SECTOR_BYTES,
        isMoved(sector) ? { style: tone("dram"), opacity: 0.3, "data-moved": "" } : { class: "gbw-idle" })),
      outside.map(([from, to]) => to > from && memory.span(from, index, to - from, { ...RED, class: "gbw-outside" })),
    ];
  });
  const axis = upTo(LINE_BYTES / SECTOR_BYTES).map((sector) => [
    stroke([[0, 1], [0, 4], [SECTOR_BYTES, 4], [SECTOR_BYTES, 1]].map(([byte, down]) => [memory.x(sector * SECTOR_BYTES + byte) - (byte ? 2.5 : -0.5), memory.bottom + down]), { class: "gbw-axis" }),
    words(memory.x((sector + 0.5) * SECTOR_BYTES), memory.bottom + 17, memory.cell > 12 ? "32-byte sector" : "sector", "middle", QUIET),
  ]);
  return { memory, shapes: [rows, axis], rowOf: (place) => keys.indexOf(key(place)) };
}

function onBanks(places, width) {
  const passes = Math.min(2 * LANES, 1 + Math.max(...places.map(({ pass }) => pass)));
  const memory = grid(width, passes);
  const rows = upTo(passes).map((pass) => [memory.name(pass, `pass ${pass + 1}`),
    upTo(BANKS).map((bank) => memory.span(bank * WORD_BYTES, pass, WORD_BYTES, { class: "gbw-idle" }))]);
  const axis = [words(LEFT - 6, memory.bottom + 13, "bank", "end", QUIET), upTo(BANKS).map((bank) =>
    (memory.cell >= 16 || bank % 8 === 0 || bank === BANKS - 1) && words(memory.x((bank + 0.5) * WORD_BYTES) - 1, memory.bottom + 13, String(bank), "middle", { ...QUIET, "font-size": 11 }))];
  return { memory, shapes: [rows, axis], rowOf: ({ pass }) => pass };
}

function onMemory({ access }, places, width, look) {
  const { memory, shapes, rowOf } = (access.space === "shared" ? onBanks : onSectors)(places, width);
  const middle = ({ byte }) => memory.x(byte + access.size / 2) - 1;
  const isAlone = (place) => places.every((other) => other === place || other.name !== place.name);
  const wires = places.map((place) => stroke(
    [[memory.x((place.lane + 0.5) * WORD_BYTES) - 1, LANES_HIGH], [middle(place), GRID_TOP - 6], [middle(place), memory.y(rowOf(place))]],
    { style: tone(look(place.lane).tone), opacity: look(place.lane).stands ? 1 : 0.35, "stroke-width": look(place.lane).stands ? 2 : 1 }));
  const cells = [...places].sort((a, b) => look(a.lane).stands - look(b.lane).stands).map((place) => [
    memory.span(place.byte, rowOf(place), access.size, { style: tone(look(place.lane).tone), "data-reach": place.lane }),
    memory.row >= 15 && memory.x(access.size) - LEFT >= 16 && isAlone(place) &&
      words(middle(place), memory.y(rowOf(place)) + memory.row / 2 + 2.5, String(place.lane), "middle", { class: "gbw-reversed" }),
  ]);
  return { shapes: [shapes, wires, cells], bottom: memory.bottom + 20 };
}

function atBarrier(run, warp, width) {
  const count = Math.min(LANES, run.warps_per_block);
  const pitch = Math.min(72, (width - LEFT) / count);
  const warps = upTo(count).map((number) => [
    box(LEFT + number * pitch, 48, pitch - 2, 18, number === warp.warp ? { style: tone("green"), rx: 3 } : { style: tone("green"), opacity: 0.22, rx: 3 }),
    pitch >= 16 && words(LEFT + (number + 0.5) * pitch - 1, 61, String(number), "middle", number === warp.warp ? { class: "gbw-reversed" } : { "font-size": 11 }),
  ]);
  const own = LEFT + warp.warp * pitch;
  const funnel = svg("path", { d: `M${LEFT} ${LANES_HIGH + 2}H${width - 2}L${own + pitch - 2} 47H${own}z`, style: tone("green"), opacity: 0.12 });
  return {
    shapes: [funnel, words(LEFT - 6, 61, "warp", "end", QUIET), warps, box(LEFT, 70, width - LEFT - 2, 5, { rx: 2 }), words(LEFT - 6, 77, "barrier", "end", QUIET)],
    bottom: 82,
  };
}

// `look(lane)` gives a lane's tone, and whether it `stands` out.
export function drawStage(picture, run, warp, step, places, look, width) {
  const cell = (width - LEFT) / LANES;
  const lanes = upTo(LANES).map((lane) => {
    const isOn = isActive(step.mask, lane);
    const style = isOn ? { style: tone(look(lane).tone), "data-active": "" } : { class: lane < warp.threads.length ? "gbw-idle" : "gbw-absent" };
    return [
      box(LEFT + lane * cell, 0, cell - (cell > 12 ? 2 : 1), LANES_HIGH, { rx: cell > 12 ? 4 : 2, "data-lane": lane, ...style }),
      cell >= 16 && words(LEFT + (lane + 0.5) * cell - 1, 14, String(lane), "middle", isOn ? { class: "gbw-reversed" } : { ...QUIET, "font-size": 11 }),
    ];
  });
  const below = places.length ? onMemory(step, places, width, look) : toneOf(step) === "green" ? atBarrier(run, warp, width) : { bottom: LANES_HIGH + 2 };
  paint(picture, width, below.bottom, "The warp's lanes in this step, and what they reach.", words(LEFT - 6, 14, "lane", "end", QUIET), below.shapes, lanes);
}

export const laneAt = (x, width) => Math.floor(((x - LEFT) / (width - LEFT)) * LANES);
