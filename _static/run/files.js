// The reader's work as files: one draft to run elsewhere, or everything, to move to another browser.

import { download } from "./dom.js";
import * as store from "./store.js";

const FORMAT = "gpubook-work";
const VERSION = 1;
const MOST_BYTES = 20_000_000;

function notebook({ kernel, python }) {
  const sources = ["import numpy as np\n\nimport gpubook as gb", `%%cuda\n${kernel}`, python];
  const cells = sources.map((source) => ({ cell_type: "code", metadata: {}, execution_count: null, outputs: [], source }));
  const kernelspec = { display_name: "Python 3", language: "python", name: "python3" };
  return JSON.stringify({ nbformat: 4, nbformat_minor: 4, metadata: { kernelspec }, cells }, null, 1);
}

/** A kernel alone is a file for `gpubook check`. With its Python it is a notebook, unless that is a chapter's, which runs only here. */
export function downloadTexts({ id, title, file, texts }) {
  const name = title.endsWith(".cuh") ? `${file}.cuh` : `${file}.cu`;
  if (texts.python === undefined || id.startsWith("chapters/")) download(name, texts.kernel.replace(/\n?$/, "\n"));
  else download(`${file}.ipynb`, notebook(texts));
}

export function exportAll() {
  download("gpus-measured-work.json", JSON.stringify({ format: FORMAT, version: VERSION, records: store.all() }, null, 1));
}

/** The file's records. Throws an error for the reader unless all of them are sound. */
export async function recordsOf(file) {
  if (file.size > MOST_BYTES) throw new Error(`${file.name} is over ${MOST_BYTES / 1e6} MB, so it is no export of this site.`);
  const work = await new Response(file).json().catch(() => null);
  if (work?.format !== FORMAT) throw new Error(`${file.name} is not a whole file from the Export button.`);
  if (work.version !== VERSION) throw new Error(`${file.name} is from another edition of the book.`);
  if (!Array.isArray(work.records) || !work.records.every(store.isRecord)) throw new Error(`${file.name} is damaged.`);
  return work.records;
}

/** Of two drafts of one kernel, the newer is used and the older set aside. Returns how many were. */
export function merge(records) {
  let clashes = 0;
  for (const record of records) {
    const kept = store.read("draft", record.id);
    if (record.kind === "result") store.keepBest(record);
    else if (record.kind === "aside") store.setAside(record);
    else if (!kept) store.write(record);
    else if (!store.same(kept.texts, record.texts)) {
      const [older, newer] = kept.at < record.at ? [kept, record] : [record, kept];
      store.setAside(older);
      store.write(newer);
      clashes += 1;
    }
  }
  return clashes;
}
