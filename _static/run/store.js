// The reader's work in localStorage. Each record has a key of its own, so tabs on different exercises never meet.
//
// A record is {kind, id, title, page, file, at, texts: {kernel, python}}. Its kind is one of:
//   draft    what a panel holds
//   result   the best text that was checked, with `passed`, and an assignment's `score` and `maxScore`
//   aside    a text that would otherwise have been overwritten; `tag` tells several apart

const PREFIX = "gpubook:";
const PAGE = /^[\w-]+(\/[\w-]+)*\.html(#[\w=-]*)?$/;

export const SITE = new URL("../../", import.meta.url);

const isText = (value) => typeof value === "string";
export const areTexts = (texts) => isText(texts?.kernel) && (texts.python === undefined || isText(texts.python));
export const same = (one, other) => one?.kernel === other?.kernel && one?.python === other?.python;

export function isRecord(record) {
  return (
    ["draft", "result", "aside"].includes(record?.kind) &&
    [record.id, record.title, record.file, record.page, record.tag ?? ""].every(isText) &&
    [record.at, record.score ?? 0, record.maxScore ?? 0].every(Number.isFinite) &&
    PAGE.test(record.page) &&
    areTexts(record.texts) &&
    areTexts(record.starter ?? record.texts)
  );
}

const keyOf = ({ kind, id, tag }) => `${PREFIX}${kind}:${id}${tag ? `:${tag}` : ""}`;

function parse(key) {
  try {
    const record = JSON.parse(localStorage.getItem(key));
    return isRecord(record) && keyOf(record) === key ? record : null;
  } catch {
    return null; // blocked storage holds nothing, and says so at the first write
  }
}

export const read = (kind, id, tag) => parse(keyOf({ kind, id, tag }));

// These three throw where storage is blocked or full.
export const write = (record) => localStorage.setItem(keyOf(record), JSON.stringify(record));
export const remove = (record) => localStorage.removeItem(keyOf(record));
export const all = () => Object.keys(localStorage).filter((key) => key.startsWith(PREFIX)).map(parse).filter(Boolean);

export const newTag = () => crypto.getRandomValues(new Uint32Array(2)).reduce((tag, word) => tag + word.toString(36), "");

export function setAside(record, tag = newTag()) {
  const isKept = all().some((other) => other.kind === "aside" && other.id === record.id && same(other.texts, record.texts));
  if (!isKept) write({ ...record, kind: "aside", tag });
}

/** Keeps a result unless a better one is kept already. */
export function keepBest(result) {
  const rank = ({ passed, score }) => (passed ? Infinity : (score ?? 0));
  const kept = read("result", result.id);
  if (!kept || rank(result) > rank(kept) || (rank(result) === rank(kept) && result.at > kept.at)) write(result);
}

/** Calls back when another tab may have changed something. A page that was in the background hears no event. */
export function watch(callback) {
  addEventListener("storage", callback);
  addEventListener("pageshow", ({ persisted }) => persisted && callback());
}

export const whyNot = (error) =>
  error.name === "QuotaExceededError" ? "This browser's storage is full" : "This browser does not let the page store anything";
