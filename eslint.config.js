import js from "@eslint/js";
import globals from "globals";

export default [
  { ignores: ["build*/", ".deps/"] },
  js.configs.recommended,
  { rules: { eqeqeq: "error", "prefer-const": "error", "no-var": "error" } },
  { files: ["web/**"], languageOptions: { globals: globals.browser } },
  // Browser tests hold functions that run in the page.
  {
    files: ["tests/**", "scripts/**"],
    languageOptions: { globals: { ...globals.node, ...globals.browser } },
  },
];
