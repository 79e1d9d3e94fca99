import js from "@eslint/js";
import globals from "globals";
import typescript from "typescript-eslint";

const message = "Names, paths and source come from a trace, and must stay text.";

export default typescript.config(js.configs.recommended, typescript.configs.strict, {
  languageOptions: { globals: { ...globals.browser, ...globals.node } },
  rules: {
    "max-len": ["error", 125],
    "no-restricted-properties": [
      "error",
      ...["innerHTML", "outerHTML", "insertAdjacentHTML"].map((property) => ({ property, message })),
    ],
  },
});
