// Runs a request in a confined worker. docs/browser.md describes requests and replies.

import { download } from "./download.js";
import { checked } from "./replies.js";
import { sandbox } from "./sandbox.js";

// How many seconds a script's worker may be silent after each kind of message. See gpubook/browser/patience.py.
const SILENCE = { running: 8, compiling: 60, overdue: 2 };
const STAGES = { running: "Running", compiling: "Compiling", overdue: "Running" };
const ENDLESS =
  "Loop that never ends: Python did not come back from one step, and was stopped. " +
  "Check that each loop can end. If the step is only very long, give it less to do.";
const OLD_BROWSER =
  "This browser is too old to run kernels, or has WebAssembly turned off. " +
  "Use a recent Chrome, Edge, Firefox or Safari.";
const FROM_DISK =
  "A page that is opened from disk cannot run kernels. In the book's folder, run `make serve`, " +
  "and open the address that it prints.";

let startWorker;
// A script can change anything in its worker, so exercises and assignments have another.
const workers = { scripts: null, checks: null };
let queue = Promise.resolve();

/** Requests run one at a time. It rejects with a message for the reader, or with an AbortError. */
export function run(request, { onProgress = () => {}, signal = new AbortController().signal } = {}) {
  const stopped = new Promise((_, reject) => {
    const stop = () => reject(new DOMException("Stopped.", "AbortError"));
    signal.aborted ? stop() : signal.addEventListener("abort", stop);
  });
  const report = (progress) => signal.aborted || onProgress(progress);
  report({ stage: "Waiting to start" });
  const reply = queue.then(() => signal.aborted || answer(request, report, signal, stopped));
  queue = reply.catch(() => {});
  return Promise.race([stopped, reply]);
}

async function answer(request, onProgress, signal, stopped) {
  startWorker ??= await prepare(onProgress, signal);
  const kind = request.kind === "script" ? "scripts" : "checks";
  const worker = (workers[kind] ??= started(kind));
  if (!worker.isReady) onProgress({ stage: "Starting Python and the compiler" });
  try {
    await Promise.race([stopped, worker.ready]);
  } catch (error) {
    if (!signal.aborted) [workers[kind]] = [null, worker.end()];
    throw error;
  }
  try {
    return await Promise.race([stopped, ask(worker, request, onProgress)]);
  } catch (error) {
    worker.end();
    workers[kind] = started(kind); // now, while the reader is still reading or editing
    if (error !== ENDLESS) throw error;
    return { passed: false, outputs: [{ type: "error", text: ENDLESS }], marks: [] };
  } finally {
    clearInterval(worker.timer);
  }
}

async function prepare(onProgress, signal) {
  if (location.protocol === "file:") throw new Error(FROM_DISK);
  if (!globalThis.WebAssembly?.Tag || !globalThis.DecompressionStream || !globalThis.Worker) {
    throw new Error(OLD_BROWSER);
  }
  const rest = new AbortController(); // when one part fails, the others stop too
  signal.addEventListener("abort", () => rest.abort());
  try {
    const stage = "Downloading the compiler and Python";
    const archives = await download((bytes) => rest.signal.aborted || onProgress({ stage, ...bytes }), rest.signal);
    return await sandbox(archives, rest.signal);
  } catch (error) {
    rest.abort();
    const cause = error instanceof TypeError ? "" : ` (${error.message})`;
    throw new Error(`The download of the compiler failed${cause}. Check your connection, and try again.`);
  }
}

function started(kind) {
  const worker = startWorker();
  worker.ready = new Promise((resolve, reject) => {
    worker.port.onmessage = ({ data }) => {
      if (data.isReady) resolve((worker.isReady = true));
      if (data.isUnsupported) reject(new Error(OLD_BROWSER));
      if (data.failed) reject(new Error(`Python could not start, perhaps for lack of memory (${data.failed}).`));
    };
  });
  worker.ready.catch(() => {}); // the next request gets the error
  worker.port.postMessage(kind);
  return worker;
}

function ask(worker, request, onProgress) {
  return new Promise((resolve, reject) => {
    let latest, left;
    // It counts, and reads no clock, so that a computer which has slept stops nothing.
    if (request.kind === "script") worker.timer = setInterval(() => (left -= 0.25) > 0 || reject(ENDLESS), 250);
    function heard(doing) {
      if (latest === "overdue" || !Object.hasOwn(STAGES, doing)) return;
      if (doing !== latest) onProgress({ stage: STAGES[(latest = doing)] });
      left = SILENCE[doing];
    }
    worker.port.onmessage = ({ data }) => {
      try {
        if (data.failed) throw new Error(String(data.failed).slice(-300));
        if (data.reply) resolve(checked(JSON.parse(data.reply), request.kind !== "script"));
        else heard(data.doing);
      } catch ({ message }) {
        reject(new Error(`Python broke down, perhaps for lack of memory, and has been restarted (${message}).`));
      }
    };
    heard("running");
    worker.port.postMessage(request);
  });
}
