// Fetches the archives that _ext/booksite/run/archives.py makes, keeps them for later visits, and unpacks them.

const PARTS = new URL("parts/", import.meta.url);
const CACHE = `gpubook ${PARTS.pathname}`; // several books may share a host
const STALLED_MS = 30_000;

/** Resolves to a list of archives, each an ArrayBuffer. */
export async function download(onProgress, signal) {
  const parts = await (await get(new URL("index.json", PARTS), { signal, cache: "no-cache" })).json();
  const urls = parts.map(({ name }) => new URL(name, PARTS).href);
  // There is no cache on plain http or in some private windows. The browser's own then has to do.
  const cache = await globalThis.caches?.open(CACHE).catch(() => null);
  for (const { url } of (await cache?.keys()) ?? []) if (!urls.includes(url)) await cache.delete(url);

  const kept = await Promise.all(urls.map((url) => cache?.match(url).then(unpacked).catch(() => null)));
  const total = parts.reduce((sum, { bytes }, index) => sum + (kept[index] ? 0 : bytes), 0);
  let loaded = 0;
  const count = (bytes) => onProgress({ loaded: (loaded += bytes), total });
  if (total) count(0);

  async function fetched(url) {
    const [toUnpack, toKeep] = (await body(url, count, signal)).tee();
    const [archive, copy] = await Promise.all([unpacked({ body: toUnpack }), new Response(toKeep).blob()]);
    await cache?.put(url, new Response(copy)).catch(() => {}); // a full disk costs only the next visit
    return archive;
  }
  return Promise.all(urls.map((url, index) => kept[index] ?? fetched(url)));
}

export async function get(url, options) {
  const response = await fetch(url, options);
  if (!response.ok) throw new Error(`the server answered ${response.status}`);
  return response;
}

async function body(url, count, signal) {
  const ours = new AbortController();
  signal.throwIfAborted();
  signal.addEventListener("abort", () => ours.abort());
  let timer;
  const wait = () => {
    clearTimeout(timer);
    timer = setTimeout(() => ours.abort(new Error("the connection stalled")), STALLED_MS);
  };
  wait();
  const counter = new TransformStream({
    transform(chunk, next) {
      wait();
      count(chunk.length);
      next.enqueue(chunk);
    },
    flush: () => clearTimeout(timer),
  });
  return (await get(url, { signal: ours.signal })).body.pipeThrough(counter);
}

// gzip has a checksum, so a damaged or cut archive fails here.
function unpacked({ body }) {
  return new Response(body.pipeThrough(new DecompressionStream("gzip"))).arrayBuffer();
}
