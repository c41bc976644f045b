// The panel: its boxes, its buttons, and a run from the press to the marks. panel.py writes its markup.

import { Box } from "./box.js";
import { h } from "./dom.js";
import { Draft } from "./draft.js";
import { downloadTexts } from "./files.js";
import * as store from "./store.js";

const NOT_LOADED = "The compiler could not be downloaded. Check your connection, and reload the page.";
const KEYS = `${/Mac|iPhone|iPad/.test(navigator.platform) ? "⌘" : "Ctrl"}+Enter runs · Esc, then Tab, leaves the editor`;

const megabytes = (bytes) => (bytes / 1e6).toFixed(1);
const contentsLink = () => h("a", { href: new URL("back/your-work.html", store.SITE) }, "Your work");

export const verdict = (result) => (result?.passed ? "Solved" : result?.score ? `${result.score} of ${result.maxScore}` : "");

export class Panel {
  #boxes;
  #drafts = new Map(); // all that were opened here, so that one which could not be saved outlives a switch
  #stopper = null;
  #shown = null; // the texts that the log is about

  constructor(element) {
    this.element = element;
    this.#boxes = [...element.querySelectorAll(".gb-box")].map((box) => new Box(box, () => this.#edited()));
    const { id, title, file } = element.dataset;
    const path = decodeURI(location.pathname.slice(store.SITE.pathname.length)).replace(/(^|\/)$/, "$1index");
    const page = `${path.replace(/\.html$/, "")}.html#${element.id}`;
    /** The document that the page was built with. */
    this.printed = { about: { id, title, file, page }, starter: this.#each((box) => box.starter) };
  }

  #part(selector) {
    return this.element.querySelector(selector);
  }

  #button(action) {
    return this.#part(`[data-action=${action}]`);
  }

  #each(value) {
    return Object.fromEntries(this.#boxes.map((box) => [box.name, value(box)]));
  }

  get texts() {
    return this.#each((box) => box.text);
  }

  /** Shows a document, or the reader's draft of it. */
  open({ about, starter }) {
    // What was typed before this script arrived is kept.
    const early = !this.draft && !store.same(this.texts, this.printed.starter);
    if (!this.#drafts.has(about.id)) this.#drafts.set(about.id, new Draft(about, starter));
    this.draft = this.#drafts.get(about.id);
    this.draft.follow();
    this.#stopper?.abort();
    this.#shown = null;
    this.#part(".gb-log").replaceChildren();
    this.#say();
    if (early) {
      if (this.draft.isEdited) this.#attempt(() => store.setAside(this.draft.record("draft")));
      this.#edited();
    } else {
      this.#show(this.draft.texts, true);
    }
    return this;
  }

  start() {
    const actions = {
      run: () => this.#run(),
      stop: () => this.#stopper?.abort(),
      reset: () => this.#reset(),
      download: () => downloadTexts(this.draft.record("draft")),
      open: () => this.#unfold(true).then(() => this.#boxes[0].focus()),
      close: () => this.#unfold(false).then(() => this.#button("open").focus()),
    };
    for (const [action, act] of Object.entries(actions)) this.#button(action)?.addEventListener("click", act);
    this.element.addEventListener("keydown", (event) => {
      if (!event.target.closest(".gb-box")) return;
      event.stopPropagation(); // Sphinx would take "/" for its search, and the arrows for turning the page
      if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) this.#run();
    });
    this.#part(".gb-status").dataset.keys = KEYS;
    store.watch(() => this.#follow());
    addEventListener("beforeunload", (event) => [...this.#drafts.values()].some((draft) => draft.failure) && event.preventDefault());
    if (this.#button("open") && this.draft.isEdited) this.#unfold(true);
    this.element.classList.add("gb-ready");
    actions[this.element.dataset.pressed]?.();
  }

  #send(name, detail) {
    this.element.dispatchEvent(new CustomEvent(name, { bubbles: true, detail: { edited: this.draft.isEdited, ...detail } }));
  }

  #say(...notice) {
    const line = this.#part(".gb-notice");
    // A screen reader would read it out again at each keystroke.
    if (line.textContent !== h("div", {}, ...notice).textContent) line.replaceChildren(...notice);
  }

  #attempt(write) {
    try {
      write();
    } catch (error) {
      this.#warn(error);
    }
  }

  #warn(error) {
    this.#say(`${store.whyNot(error)}, so your work here is not saved. Press Download to keep it.`);
    this.element.classList.add("gb-unsaved");
  }

  #refresh() {
    const { classList } = this.element;
    const result = store.read("result", this.draft.about.id);
    if (this.draft.failure) this.#warn(this.draft.failure);
    classList.toggle("gb-edited", this.draft.isEdited);
    classList.toggle("gb-solved", Boolean(result?.passed));
    classList.toggle("gb-stale", this.#shown !== null && !store.same(this.#shown, this.texts));
    this.#part(".gb-badge").textContent = verdict(result);
    this.#send("gb-change", { open: classList.contains("gb-open") });
  }

  #show(texts, isNew = false) {
    for (const box of this.#boxes) box.set(texts[box.name] ?? "", isNew);
    this.#refresh();
  }

  #edited() {
    if (!this.draft) return; // open() takes it up
    const clashed = this.draft.save(this.texts);
    if (!this.draft.failure && this.element.classList.contains("gb-unsaved")) {
      this.element.classList.remove("gb-unsaved");
      this.#say();
    }
    if (clashed) this.#say("Another tab had changed this. Its version is set aside, under ", contentsLink(), ".");
    this.#refresh();
  }

  #follow() {
    const change = this.draft.follow();
    if (change?.wasOurs) this.#say("This was changed in another tab. The version typed here is set aside, under ", contentsLink(), ".");
    if (change) this.#show(this.draft.texts);
    else this.#refresh();
  }

  #reset() {
    if (!confirm("Discard your changes, and go back to the code that this started with?")) return;
    this.#stopper?.abort();
    this.#shown = null;
    this.#part(".gb-log").replaceChildren();
    for (const box of this.#boxes) {
      box.set(this.draft.starter[box.name]);
      box.mark([]);
    }
    this.#edited();
  }

  async #unfold(isOpen) {
    if (isOpen) for (const box of this.#boxes) box.list();
    else this.#stopper?.abort();
    this.element.classList.toggle("gb-open", isOpen);
    this.#refresh();
  }

  #progress(report) {
    const bar = this.#part("progress");
    const status = this.#part(".gb-status");
    const isDownload = report?.total > 0;
    bar.hidden = !report;
    if (isDownload) bar.value = report.loaded / report.total;
    else bar.removeAttribute("value");
    // The figures are drawn by the styles, so that a screen reader is told only of the stages.
    status.dataset.figures = isDownload ? `: ${megabytes(report.loaded)} of ${megabytes(report.total)} MB` : "";
    const stage = report?.stage ?? "";
    if (status.textContent !== stage) status.textContent = stage;
  }

  #busy(isBusy) {
    const [run, stop] = [this.#button("run"), this.#button("stop")];
    if (document.activeElement === stop) run.focus();
    stop.hidden = !isBusy;
    run.setAttribute("aria-disabled", isBusy);
    this.element.classList.toggle("gb-busy", isBusy);
    this.#progress(isBusy ? {} : null);
  }

  async #run() {
    if (this.#stopper) return;
    const { signal } = (this.#stopper = new AbortController());
    const [log, draft, texts] = [this.#part(".gb-log"), this.draft, this.texts];
    const request = { ...JSON.parse(this.element.dataset.request), source: texts.kernel, python: texts.python };
    // An old verdict must not be taken for the new one. Its room is kept, so that the page does not jump.
    log.style.minHeight = `${log.offsetHeight}px`;
    log.replaceChildren();
    this.#shown = null;
    this.#busy(true);
    this.#refresh();
    const editors = Promise.all(this.#boxes.map((box) => box.upgrade()));
    for (const box of this.#boxes) box.mark([]);
    try {
      const [{ run }, { show }] = await modules(signal);
      const onProgress = (report) => signal.aborted || this.#progress(report);
      const reply = await run({ ...request, firstLine: this.#boxes[0].firstLine }, { onProgress, signal });
      signal.throwIfAborted();
      await show(reply, log);
      this.#shown = texts;
      if (request.kind !== "script") this.#keep(reply, draft.record("result", texts));
      editors.then(() => this.#mark(reply.marks ?? [], texts)).then(() => this.#reveal(log));
      this.#send("gb-reply", { reply, edited: !store.same(texts, draft.starter) });
    } catch (error) {
      const message = signal.aborted ? "Stopped." : error.message;
      if (draft === this.draft) log.replaceChildren(h("p", { className: "gb-message" }, message));
    } finally {
      this.#stopper = null;
      log.style.minHeight = "";
      this.#busy(false);
      this.#refresh();
    }
  }

  /** Brings the start of the output above the window's edge, unless the reader has scrolled elsewhere. */
  #reveal(log) {
    const { top, height } = log.getBoundingClientRect();
    const hidden = top + Math.min(height, innerHeight / 4) - innerHeight;
    if (hidden > 0 && this.element.getBoundingClientRect().top < innerHeight / 1.5) scrollBy({ top: hidden });
  }

  #mark(marks, texts) {
    for (const box of this.#boxes) if (box.text === texts[box.name]) box.mark(marks.filter((mark) => mark.box === box.name));
  }

  #keep({ passed, score, maxScore }, record) {
    if (passed || score) this.#attempt(() => store.keepBest({ ...record, passed, score, maxScore }));
  }
}

/** An import cannot be cancelled, so Stop only ends the wait for it. */
function modules(signal) {
  return new Promise((resolve, reject) => {
    signal.addEventListener("abort", () => reject(signal.reason));
    Promise.all([import("./engine.js"), import("./outputs.js")]).then(resolve, () => reject(new Error(NOT_LOADED)));
  });
}
