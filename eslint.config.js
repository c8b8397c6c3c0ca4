import js from "@eslint/js";
import globals from "globals";

export default [
  { ignores: ["target", "dist"] },
  js.configs.recommended,
  { files: ["crates/gateway/**", "**/clients/dashboard.js"], languageOptions: { globals: globals.browser } },
  { ignores: ["crates/gateway/**"], languageOptions: { globals: globals.node } },
];
