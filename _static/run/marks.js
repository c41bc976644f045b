// Shows errors and faults on their lines. A mark follows its line, and goes when that line is edited.

import { RangeSet, StateEffect, StateField } from "./codemirror/state.js";
import { Decoration, EditorView, GutterMarker, WidgetType, gutterLineClass } from "./codemirror/view.js";
import { h } from "./dom.js";

class Message extends WidgetType {
  constructor(text) {
    super();
    this.text = text;
  }

  eq(other) {
    return other.text === this.text;
  }

  toDOM() {
    // The styles draw the text, so that it is never read or copied as a part of the code.
    const message = h("div", { className: "gb-mark-message" });
    message.dataset.message = this.text;
    return message;
  }
}

class MarkedNumber extends GutterMarker {
  elementClass = "gb-marked";
}

/** Takes [{line, message}], where the text's first line is 1. */
export const setMarks = StateEffect.define();

function placed(marks, doc) {
  const byLine = new Map();
  for (const { line, message } of marks) {
    if (!Number.isInteger(line) || line < 1 || line > doc.lines) continue;
    byLine.set(line, (byLine.get(line) ?? new Set()).add(String(message)));
  }
  return [...byLine].map(([line, messages]) => ({ at: doc.line(line).from, text: [...messages].slice(0, 3).join("\n") }));
}

function moved(marks, { changes, startState, newDoc }) {
  return marks.flatMap((mark) => {
    const before = startState.doc.lineAt(mark.at);
    const after = newDoc.lineAt(changes.mapPos(mark.at, 1));
    return before.text === after.text ? [{ ...mark, at: after.from }] : [];
  });
}

const field = StateField.define({
  create: () => [],
  update(marks, change) {
    const effect = change.effects.find((one) => one.is(setMarks));
    return effect ? placed(effect.value, change.newDoc) : change.docChanged ? moved(marks, change) : marks;
  },
});

function decorations(state) {
  const ranges = state.field(field).flatMap(({ at, text }) => [
    Decoration.line({ class: "gb-marked" }).range(at),
    Decoration.widget({ widget: new Message(text), block: true, side: 1 }).range(state.doc.lineAt(at).to),
  ]);
  return Decoration.set(ranges, true);
}

export const firstMark = (state) => state.field(field)[0]?.at;

export const marks = [
  field,
  EditorView.decorations.compute([field], decorations),
  gutterLineClass.compute([field], (state) => RangeSet.of(state.field(field).map(({ at }) => new MarkedNumber().range(at)), true)),
];
