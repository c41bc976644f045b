// CodeMirror, set up for the book. It is most of a megabyte, so box.js imports this only at a press.

import { defaultKeymap, history, historyKeymap, indentLess, indentMore, isolateHistory } from "./codemirror/commands.js";
import { tags } from "./codemirror/highlight.js";
import { HighlightStyle, StreamLanguage, bracketMatching, indentOnInput, indentUnit, syntaxHighlighting } from "./codemirror/language.js";
import { Compartment } from "./codemirror/state.js";
import { EditorView, highlightActiveLine, highlightActiveLineGutter, highlightSpecialChars, keymap, lineNumbers } from "./codemirror/view.js";
import { MODES } from "./languages.js";
import { firstMark, marks, setMarks } from "./marks.js";

const INDENT = "    ";
const UNTIL_ANOTHER_KEY = 1e9; // milliseconds for which Tab moves the focus

const colours = HighlightStyle.define([
  { tag: [tags.keyword, tags.typeName, tags.atom, tags.bool], color: "var(--gb-blue)" },
  { tag: [tags.standard(tags.variableName), tags.meta], color: "var(--gb-purple)" },
  { tag: [tags.string, tags.number], color: "var(--gb-green)" },
  { tag: tags.comment, color: "var(--gb-grey)" },
  { tag: tags.definition(tags.variableName), fontWeight: 600 },
]);

function indent(view) {
  if (!view.state.selection.main.empty) return indentMore(view);
  view.dispatch(view.state.replaceSelection(INDENT), { userEvent: "input", scrollIntoView: true });
  return true;
}

export class CodeEditor {
  #history = new Compartment();

  constructor({ name, label, text, firstLine, onEdit }) {
    const freeTab = () => this.view.setTabFocusMode(UNTIL_ANOTHER_KEY);
    this.view = new EditorView({
      doc: text,
      extensions: [
        lineNumbers({ formatNumber: (line) => String(line + firstLine - 1) }),
        this.#history.of(history()),
        StreamLanguage.define(MODES[name]),
        syntaxHighlighting(colours),
        indentUnit.of(INDENT),
        indentOnInput(),
        bracketMatching(),
        highlightActiveLine(),
        highlightActiveLineGutter(),
        highlightSpecialChars(),
        marks,
        // The panel takes Mod-Enter.
        keymap.of([{ key: "Mod-Enter", run: () => true }, { key: "Tab", run: indent, shift: indentLess }, ...defaultKeymap, ...historyKeymap]),
        EditorView.contentAttributes.of({ "aria-label": label, "aria-description": "To leave, press Escape and then Tab.", tabindex: 0 }),
        EditorView.updateListener.of((update) => {
          if (update.docChanged && !update.transactions.some((change) => change.isUserEvent("replace"))) onEdit();
        }),
      ],
    });
    // Tab indents only once the reader has clicked or typed here, so tabbing through the page changes nothing.
    const { dom, contentDOM } = this.view;
    contentDOM.addEventListener("blur", freeTab);
    dom.addEventListener("keyup", ({ key }) => key === "Escape" && freeTab());
    dom.addEventListener("click", () => this.view.setTabFocusMode(false));
    freeTab();
  }

  get text() {
    return this.view.state.doc.toString();
  }

  /** Undo brings the old text back, unless this is another document. */
  replace(text, isNew) {
    const changes = { from: 0, to: this.view.state.doc.length, insert: text };
    this.view.dispatch({ changes, userEvent: "replace", annotations: isolateHistory.of("full"), effects: setMarks.of([]) });
    if (isNew) for (const kept of [[], history()]) this.view.dispatch({ effects: this.#history.reconfigure(kept) });
  }

  focus(anchor, head, takesTab) {
    this.view.dispatch({ selection: { anchor, head } });
    this.view.focus();
    if (takesTab) this.view.setTabFocusMode(false);
  }

  mark(found) {
    const { view } = this;
    view.dispatch({ effects: setMarks.of(found) });
    const first = firstMark(view.state);
    if (first === undefined) return;
    // A long kernel scrolls in its box. The page stays where it is.
    const { top } = view.lineBlockAt(first);
    const { scrollTop, clientHeight } = view.scrollDOM;
    if (top < scrollTop || top > scrollTop + clientHeight * 0.8) view.scrollDOM.scrollTop = top - clientHeight / 2;
  }
}
