// Keeps one panel's text through reloads. Every keystroke is saved, and no tab overwrites what it has not seen.

import * as store from "./store.js";

export class Draft {
  #seen; // the stored texts, as this tab last knew them
  #isOurs = false; // whether they were typed in this tab
  #tag = store.newTag();

  /** `about` is {id, title, page, file}. */
  constructor(about, starter) {
    Object.assign(this, { about, starter, failure: null });
    this.#seen = store.read("draft", about.id)?.texts;
    this.texts = this.#seen ?? starter;
  }

  get isEdited() {
    return !store.same(this.texts, this.starter);
  }

  record(kind, texts = this.texts) {
    return { ...this.about, kind, texts, at: Date.now() };
  }

  /** Returns whether another tab's text had to be set aside. `failure` is the error, if nothing could be saved. */
  save(texts) {
    this.texts = texts;
    const stored = store.read("draft", this.about.id);
    const clashes = stored !== null && !store.same(stored.texts, this.#seen) && !store.same(stored.texts, texts);
    try {
      if (clashes) store.setAside(stored);
      (this.isEdited ? store.write : store.remove)(this.record("draft"));
    } catch (error) {
      this.failure = this.isEdited || stored ? error : null;
      return false;
    }
    [this.#seen, this.#isOurs, this.failure] = [this.isEdited ? texts : undefined, this.isEdited, null];
    return clashes;
  }

  /** Takes up what another tab has saved. Returns null if that is nothing, or else whether ours was set aside. */
  follow() {
    const stored = store.read("draft", this.about.id)?.texts;
    if (this.failure || store.same(stored, this.#seen)) return null;
    const wasOurs = this.#isOurs;
    try {
      if (wasOurs) store.setAside(this.record("draft"), this.#tag);
    } catch (error) {
      this.failure = error;
      return null;
    }
    [this.#seen, this.#isOurs, this.texts] = [stored, false, stored ?? this.starter];
    return { wasOurs };
  }
}
