import js from "@eslint/js";
import globals from "globals";

export default [
  { ignores: [".*/", "_build/", "build/", "lib/gpubook/show/widgets/bundles/"] },
  js.configs.recommended,
  { languageOptions: { globals: globals.browser } },
  { files: ["tools/**", "**/*.mjs"], languageOptions: { globals: globals.node } },
  { files: ["_ext/**/*.js", "_static/**"], languageOptions: { sourceType: "script" } },
  { files: ["_static/run/**"], ignores: ["_static/run/start.js"], languageOptions: { sourceType: "module" } },
];
