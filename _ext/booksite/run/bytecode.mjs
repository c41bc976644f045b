// node bytecode.mjs PYODIDE FOLDER PROGRAM: runs PROGRAM in the page's own Python, with FOLDER at /files.
import { pathToFileURL } from "node:url";

const [pyodide, folder, program] = process.argv.slice(2);
const { loadPyodide } = await import(pathToFileURL(`${pyodide}/pyodide.mjs`));
// Bytecode that knows its lines but not its columns is much smaller.
const python = await loadPyodide({ indexURL: pyodide, env: { PYTHONNODEBUGRANGES: "1" } });
python.mountNodeFS("/files", folder);
python.runPython(program);
