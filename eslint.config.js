import js from "@eslint/js";
import globals from "globals";

export default [
  { ignores: ["target", "dist"] },
  js.configs.recommended,
  { files: ["crates/*/src/**", "**/clients/{dashboard,coins}.js"], languageOptions: { globals: globals.browser } },
  { ignores: ["crates/*/src/**"], languageOptions: { globals: globals.node } },
];
