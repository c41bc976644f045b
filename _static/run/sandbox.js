// A frame in which workers can reach no host, and none of the site's storage, whatever headers the host sets.
// Its origin is nobody's, and a worker that is made from a blob inherits the frame's policy.

import { get } from "./download.js";

const POLICY = "default-src 'none'; script-src 'unsafe-inline' 'unsafe-eval' blob:; worker-src blob:";

/** Resolves to a function that starts a worker, and returns its `port` and a way to `end` it. */
export async function sandbox(archives, signal) {
  const [script, worker] = await Promise.all(
    ["confined/frame.js", "confined/worker.js"].map(async (name) =>
      (await get(new URL(name, import.meta.url), { signal, cache: "no-cache" })).text(),
    ),
  );
  const frame = Object.assign(document.createElement("iframe"), { hidden: true, title: "Runs your code" });
  frame.sandbox = "allow-scripts";
  frame.srcdoc = `<meta http-equiv="Content-Security-Policy" content="${POLICY}"><script>${script}</script>`;
  await new Promise((loaded) => {
    frame.onload = loaded;
    document.body.append(frame);
  });
  const { port1: control, port2 } = new MessageChannel();
  frame.contentWindow.postMessage({ archives, worker }, "*", [port2, ...archives]);

  let started = 0;
  control.start();
  return () => {
    const { port1: port, port2 } = new MessageChannel();
    const id = ++started;
    control.postMessage({ start: id }, [port2]);
    // The frame says so if this browser will not run the worker's script.
    control.addEventListener("message", ({ data }) => data === id && port.onmessage({ data: { isUnsupported: true } }));
    return { port, end: () => (port.close(), control.postMessage({ end: id })) };
  };
}
