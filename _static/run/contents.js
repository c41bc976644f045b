// The contents page: which exercises are solved or begun, the other drafts, and export and import.

import { button, h } from "./dom.js";
import { verdict } from "./editor.js";
import { downloadTexts, exportAll, merge, recordsOf } from "./files.js";
import * as store from "./store.js";

const counted = (number, noun) => `${number} ${noun}${number === 1 ? "" : "s"}`;
const when = (record) => new Date(record.at).toLocaleString("en", { dateStyle: "medium", timeStyle: "short" });

function markExercises(page, records) {
  const items = [...page.querySelectorAll("[data-id]")];
  const counts = { solved: 0, begun: 0, untouched: 0 };
  for (const item of items) {
    const [result, draft] = ["result", "draft"].map((kind) => records.find((one) => one.kind === kind && one.id === item.dataset.id));
    item.dataset.state = result?.passed ? "solved" : result || draft ? "begun" : "untouched";
    item.querySelector("span").textContent = verdict(result) || (draft ? "Draft" : "");
    counts[item.dataset.state] += 1;
  }
  page.querySelector(".gb-tally").textContent = `${counts.solved} of ${items.length} solved${counts.begun ? `, and ${counts.begun} begun` : ""}`;
  page.querySelector(".gb-squares").replaceChildren(...items.map((item) => h("span", { className: `gb-${item.dataset.state}` })));
}

function restore(record) {
  const draft = store.read("draft", record.id);
  if (draft && !store.same(draft.texts, record.texts)) store.setAside(draft);
  store.write({ ...record, kind: "draft", tag: undefined, at: Date.now() });
  if (record.kind === "aside") store.remove(record);
}

function row(record, attempt) {
  const act = (label, action) => Object.assign(button(label, () => attempt(action)), { ariaLabel: `${label} ${record.title}` });
  const actions = [act("Download", () => downloadTexts(record))];
  if (record.kind !== "draft") actions.push(act("Restore", () => (restore(record), `${record.title} is back in its editor.`)));
  actions.push(act("Delete", () => void (confirm(`Delete this version of ${record.title}? That cannot be undone.`) && store.remove(record))));
  const kind = { draft: "Draft", aside: "Set aside", result: verdict(record) }[record.kind];
  return h(
    "li",
    {},
    h("a", { href: new URL(record.page, store.SITE) }, record.title),
    h("span", { className: "gb-when" }, `${kind} · ${when(record)}`),
    h("span", { className: "gb-actions" }, ...actions),
  );
}

/** Beside each page in the front page's table of contents. */
export function showProgress(links) {
  const labels = links.map((link) => link.parentElement.appendChild(h("span", { className: "gb-progress" })));
  function draw() {
    let records;
    try {
      records = store.all();
    } catch {
      return; // the editors say so
    }
    links.forEach((link, index) => {
      const here = records.filter((record) => new URL(record.page, store.SITE).pathname === link.pathname);
      const solved = new Set(here.filter((one) => one.kind === "result" && one.passed).map((one) => one.id));
      const drafts = here.filter((one) => one.kind === "draft" && !solved.has(one.id)).length;
      const phrases = [solved.size && `✓ ${solved.size} solved`, drafts && counted(drafts, "draft")];
      labels[index].textContent = phrases.filter(Boolean).join(" · ");
    });
  }
  store.watch(draw);
  draw();
}

export function showWork(page) {
  const notice = page.querySelector(".gb-notice");
  const picker = page.querySelector("input[type=file]");

  /** Does it, says what it returns or why it failed, and redraws. */
  async function attempt(action) {
    try {
      notice.textContent = (await action()) ?? "";
    } catch (error) {
      notice.textContent = error instanceof DOMException ? `${store.whyNot(error)}, so that was not done, or only in part.` : error.message;
    }
    draw();
  }

  function draw() {
    let records = [];
    try {
      records = store.all();
    } catch (error) {
      notice.textContent = `${store.whyNot(error)}, so no work is kept.`;
    }
    markExercises(page, records);
    // A result is listed only where the draft has moved on from it.
    const isDraft = (result) => store.same(store.read("draft", result.id)?.texts, result.texts);
    const rows = records.filter((one) => one.kind !== "result" || !isDraft(one)).sort((one, other) => other.at - one.at);
    page.querySelector(".gb-saved").replaceChildren(...rows.map((record) => row(record, attempt)));
  }

  async function importFile(file) {
    const records = await recordsOf(file);
    const clashes = merge(records);
    const aside = clashes ? ` ${counted(clashes, "older draft")} differed, and can be found below as set aside.` : "";
    return `Imported ${counted(records.length, "item")}.${aside}`;
  }

  page.querySelector("[data-action=export]").addEventListener("click", () => attempt(exportAll));
  page.querySelector("[data-action=import]").addEventListener("click", () => picker.click());
  picker.addEventListener("change", () => attempt(() => importFile(picker.files[0])).then(() => (picker.value = "")));
  store.watch(draw);
  draw();
  page.classList.add("gb-ready");
}
