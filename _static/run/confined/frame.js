// The script of sandbox.js's frame. It starts and ends workers, and takes no message from them.
// It keeps the compiled WebAssembly, so that a worker starts quickly after a Stop.

function* filesOf(archive) {
  const bytes = new Uint8Array(archive);
  let start = bytes.indexOf(10) + 1;
  for (const [name, size] of JSON.parse(new TextDecoder().decode(bytes.subarray(0, start)))) {
    yield [name, bytes.subarray(start, (start += size))];
  }
}

async function prepare(archives) {
  const files = archives.flatMap((archive) => [...filesOf(archive)]);
  // A copy of a file, since a view would take its whole archive to each worker.
  const ready = ([name, bytes]) => (name.endsWith(".wasm") ? WebAssembly.compile(bytes) : bytes.slice());
  return new Map(await Promise.all(files.map(async (file) => [file[0], await ready(file)])));
}

onmessage = ({ source, data, ports: [control] }) => {
  if (source !== parent) return;
  onmessage = null;
  const script = URL.createObjectURL(new Blob([data.worker], { type: "text/javascript" }));
  const [prepared, workers] = [prepare(data.archives.splice(0)), new Map()];

  control.onmessage = async ({ data: { start, end }, ports: [port] }) => {
    try {
      const files = await prepared;
      workers.get(end)?.terminate();
      workers.delete(end);
      if (!start) return;
      const worker = workers.set(start, new Worker(script)).get(start);
      worker.onerror = () => control.postMessage(start);
      worker.postMessage(files, [port]);
    } catch (error) {
      port?.postMessage({ failed: String(error), isUnsupported: error instanceof WebAssembly.CompileError });
    }
  };
};
