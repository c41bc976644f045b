// Starts Python and Clang from the files that it is handed, and passes requests to gpubook.browser.

const TICK_MS = 100;
const SIGINT = 2;

function load(bytes) {
  // A blob's address cannot be the base of another.
  const text = new TextDecoder().decode(bytes).replaceAll("import.meta.url", '"file:///"');
  return import(URL.createObjectURL(new Blob([text], { type: "text/javascript" })));
}

// Both packages fetch their own files, and compile their WebAssembly from the response. Ours is compiled.
function serve(files) {
  self.fetch = async (url) => {
    const name = String(url).split("/").pop();
    const file = files.get(name);
    return new Response(file instanceof Uint8Array ? file : "", { headers: { name } });
  };
  WebAssembly.compileStreaming = async (response) => files.get((await response).headers.get("name"));
  WebAssembly.instantiateStreaming = async (response, imports) => {
    const module = await WebAssembly.compileStreaming(response);
    return { module, instance: await WebAssembly.instantiate(module, imports) };
  };
}

async function startClang(files, port) {
  const { runLLVM, Exit } = await load(files.get("bundle.js"));
  await runLLVM(null, {}, { fetchProgress() {} });
  return (request) => {
    port.postMessage({ doing: "compiling" });
    const [flags, sources] = JSON.parse(request);
    const streams = { stdout: "", stderr: "" };
    const into = (name, decoder = new TextDecoder()) => (bytes) => {
      if (bytes) streams[name] += decoder.decode(bytes, { stream: true });
    };
    let status = 0;
    try {
      runLLVM(["clang", ...flags], sources, { synchronously: true, stdout: into("stdout"), stderr: into("stderr") });
    } catch (error) {
      status = error instanceof Exit ? error.code : 1;
      if (!(error instanceof Exit)) streams.stderr += String(error);
    }
    port.postMessage({ doing: "running" });
    return JSON.stringify([status, streams.stdout, streams.stderr]);
  };
}

async function startPython(files, failed) {
  self.importScripts = undefined; // Pyodide refuses a worker that has it
  const [{ loadPyodide }, core] = await Promise.all([files.get("pyodide.mjs"), files.get("pyodide.asm.mjs")].map(load));
  const python = await loadPyodide({
    indexURL: "file:///",
    createPyodideModule: core.default,
    lockFileContents: { info: { abi_version: "2026_0" }, packages: {} },
    jsglobals: {},
    stdin: () => null,
    env: { GPUBOOK_COMPILER: "clang" },
  });
  python._api.on_fatal = failed;
  for (const [name, bytes] of files) {
    if (!name.includes("/")) continue;
    python.FS.mkdirTree(`/${name.slice(0, name.lastIndexOf("/"))}`);
    python.FS.writeFile(`/${name}`, bytes, { canOwn: true });
  }
  return python;
}

// Python polls this for signals. A true SharedArrayBuffer would need headers from the host.
function ticker() {
  let next = 0;
  return {
    get 0() {
      if (performance.now() < next) return 0;
      next = performance.now() + TICK_MS;
      return SIGINT;
    },
    set 0(_) {},
  };
}

onmessage = async ({ data: files, ports: [port] }) => {
  const failed = (error) => port.postMessage({ failed: String(error) });
  try {
    const realFetch = fetch;
    serve(files);
    const [clang, python] = await Promise.all([startClang(files, port), startPython(files, failed)]);
    self.fetch = realFetch;
    const tell = (doing) => port.postMessage({ doing });
    const kind = await new Promise((resolve) => (port.onmessage = ({ data }) => resolve(data)));
    const answer = python.pyimport("gpubook.browser.worker").start(kind, clang, tell);
    if (kind === "scripts") python.setInterruptBuffer(ticker());
    port.onmessage = ({ data: request }) => {
      try {
        port.postMessage({ reply: answer(JSON.stringify(request)) });
      } catch (error) {
        failed(error);
      }
    };
    port.postMessage({ isReady: true });
  } catch (error) {
    failed(error);
  }
};
