// One text box. It starts as a text area over a listing, and becomes CodeMirror when the reader touches it.

import { h } from "./dom.js";

const MOST_LINES_COLOURED = 2000;

export class Box {
  #area;
  #listing;
  #editor = null;
  #onEdit;
  #isInUse = false; // clicked or typed in, and not just tabbed to

  constructor(element, onEdit) {
    this.element = element;
    this.name = element.dataset.box;
    this.firstLine = Number(element.dataset.firstLine);
    this.#area = element.querySelector("textarea");
    this.#listing = element.querySelector(".gb-listing");
    this.#onEdit = onEdit;
    this.starter = this.#area.dataset.starter;

    let isPressed = false; // the caret is placed, and text selected, until the button comes up
    const use = () => {
      [isPressed, this.#isInUse] = [false, true];
      this.upgrade();
    };
    this.#area.addEventListener("pointerdown", () => (isPressed = true));
    this.#area.addEventListener("focus", () => isPressed || this.upgrade());
    this.#area.addEventListener("click", use);
    this.#area.addEventListener("input", () => {
      onEdit();
      use();
    });
    addEventListener("beforeprint", () => this.#editor && this.list());
  }

  get text() {
    return this.#editor?.text ?? this.#area.value;
  }

  set(text, isNew = false) {
    if (this.#editor) {
      if (isNew || text !== this.text) this.#editor.replace(text, isNew);
    } else if (text !== this.text) {
      this.#area.value = this.#area.textContent = text;
      this.list();
    }
  }

  /** Redraws the listing: at once in one colour, and then in several. */
  async list() {
    const text = this.text;
    const lines = text.split("\n");
    const width = String(lines.length + this.firstLine - 1).length;
    const draw = (pieces) => {
      const pre = h("pre", {});
      pieces.forEach((line, index) => {
        pre.append(h("span", { className: "linenos" }, String(index + this.firstLine).padStart(width)));
        for (const [piece, className] of line) pre.append(className ? h("span", { className }, piece) : piece);
        pre.append("\n");
      });
      this.#listing.replaceChildren(h("div", { className: "highlight" }, pre));
      this.element.classList.remove("gb-plain");
    };
    draw(lines.map((line) => [[line, ""]]));
    const languages = lines.length <= MOST_LINES_COLOURED && (await import("./languages.js").catch(() => null));
    if (languages && text === this.text) draw(languages.tokens(this.name, lines));
  }

  /** If CodeMirror cannot be downloaded, the text area goes on serving. */
  async upgrade() {
    const module = await import("./code-editor.js").catch(() => null);
    await new Promise((resume) => setTimeout(resume)); // after the event that asked for it has had its effect
    if (!module || this.#editor) return;
    const [area, field] = [this.#area, this.element.querySelector(".gb-field")];
    const { selectionStart, selectionEnd, value: text } = area;
    const [hadFocus, { scrollLeft, scrollTop }] = [document.activeElement === area, field];
    const { name, firstLine } = this;
    this.#editor = new module.CodeEditor({ name, label: area.getAttribute("aria-label"), text, firstLine, onEdit: this.#onEdit });
    field.after(this.#editor.view.dom);
    if (hadFocus) this.#editor.focus(selectionStart, selectionEnd, this.#isInUse);
    area.remove();
    this.element.classList.add("gb-upgraded");
    Object.assign(this.#editor.view.scrollDOM, { scrollLeft, scrollTop });
  }

  async focus() {
    this.#area.focus({ preventScroll: true });
    this.#editor?.view.focus();
  }

  mark(marks) {
    const placed = marks.map(({ line, message }) => {
      // Both lines of a race come with one message, which is written out once, under the later line.
      const last = Math.max(...marks.filter((other) => other.message === message).map((other) => other.line));
      const isShared = line < last && message.includes(`line ${line}`);
      return { line: line - this.firstLine + 1, message: isShared ? `${message.split(/ at line|:/)[0]}, with line ${last}` : message };
    });
    this.#editor?.mark(placed);
  }
}
