// The playground: its gallery, and links that hold code. Each example, and each edited link, has its own draft.
//
// The address says what is shown: #NAME is an example, #code=... a link's code, and #draft=TAG an edit of that.

import { button, h } from "./dom.js";
import * as link from "./link.js";
import * as store from "./store.js";

const FROM_A_LINK = "This code came from a link, and runs only when you press Run. Your own drafts are untouched.";
const OWN_COPY = "Your copy of code that came from a link.";

export class Playground {
  #address; // of what is shown, unedited

  constructor(element, panel) {
    this.panel = panel;
    this.choices = [...element.querySelectorAll("[data-example]")];
    this.about = element.querySelector(".gb-about");
    this.shared = h("div", { className: "gb-shared" });
    element.querySelector(".gb-frame").after(this.shared);
    element.querySelector(".gb-actions").prepend(button("Share", () => this.#share()));
  }

  async start() {
    for (const choice of this.choices) {
      choice.addEventListener("click", () => {
        // A link's code must stay within reach of the Back button.
        const isLinked = !this.choices.some((other) => other.getAttribute("aria-pressed") === "true");
        history[isLinked ? "pushState" : "replaceState"](null, "", `#${choice.dataset.example}`);
        this.#choose(choice);
      });
    }
    this.panel.element.addEventListener("gb-change", () => this.#changed());
    addEventListener("hashchange", () => this.#follow(false));
    await this.#follow(true);
  }

  async #follow(isFirst) {
    const { hash } = location;
    const [, name, value] = /^#?([^=]*)=?(.*)$/s.exec(hash);
    const choice = this.choices.find((one) => one.dataset.example === name);
    try {
      if (name === "code") {
        const starter = await link.decode(value);
        if (hash === location.hash || isFirst) this.#openLink(store.newTag(), starter, hash);
      } else if (name === "draft") {
        const starter = store.read("draft", `playground/${value}`)?.starter;
        if (!starter) throw new Error("This address names a draft that is not in this browser. To send code, its author must press Share.");
        this.#openLink(value, starter, `#code=${await link.encode(starter)}`);
      } else if (choice || isFirst || !hash) {
        this.#choose(choice ?? this.#latest());
      }
    } catch (error) {
      if (isFirst) this.#choose(this.#latest());
      this.panel.element.querySelector(".gb-notice").textContent = error.message;
    }
  }

  /** The example that the reader last edited. */
  #latest() {
    const editedAt = (choice) => store.read("draft", `playground/${choice.dataset.example}`)?.at ?? 0;
    return this.choices.reduce((best, choice) => (editedAt(choice) > editedAt(best) ? choice : best));
  }

  #open(choice, words, about, starter) {
    for (const other of this.choices) other.setAttribute("aria-pressed", other === choice);
    const pieces = words.split("`").map((piece, index) => (index % 2 ? h("code", { className: "literal" }, piece) : piece));
    this.about.replaceChildren(...pieces);
    this.about.classList.toggle("gb-linked", !choice);
    this.panel.open({ about, starter });
  }

  #choose(choice) {
    const { example, about, kernel, python } = choice.dataset;
    this.#address = `#${example}`;
    const facts = { id: `playground/${example}`, title: choice.textContent, file: example, page: `playground.html#${example}` };
    this.#open(choice, about, facts, { kernel, python });
  }

  #openLink(tag, starter, address) {
    this.#address = address;
    const facts = { id: `playground/${tag}`, title: "From a link", file: "playground", page: `playground.html#draft=${tag}`, starter };
    this.#open(null, FROM_A_LINK, facts, starter);
  }

  /** Keeps the address such that a reload shows what is shown now. */
  #changed() {
    const { about, isEdited, texts } = this.panel.draft;
    if (store.same(texts, this.sharedTexts)) return;
    this.sharedTexts = null;
    this.shared.replaceChildren();
    if (about.starter) this.about.textContent = isEdited ? OWN_COPY : FROM_A_LINK;
    const address = about.starter && isEdited ? new URL(about.page, store.SITE).hash : this.#address;
    if (location.hash !== address && (isEdited || /^#(code|draft)=/.test(location.hash))) history.replaceState(null, "", address);
  }

  async #share() {
    const { texts } = this.panel;
    let address;
    try {
      address = new URL(`#code=${await link.encode(texts)}`, location.href).href;
    } catch (error) {
      return this.shared.replaceChildren(h("span", { role: "alert" }, error.message));
    }
    this.sharedTexts = texts;
    history.replaceState(null, "", address);
    const field = h("input", { value: address, readOnly: true, ariaLabel: "Link", onfocus: () => field.select() });
    const words = h("span", { role: "status" }, "Copy this link. It holds the code.");
    this.shared.replaceChildren(words, field);
    field.focus({ preventScroll: true });
    navigator.clipboard?.writeText(address).then(
      () => (words.textContent = "Link copied. It holds the code."),
      () => {}, // it is selected, for the reader to copy
    );
  }
}
