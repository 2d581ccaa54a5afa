import js from "@eslint/js";

export default [
  js.configs.recommended,
  {
    rules: {
      "no-undef": "off", // tsc knows the browser's names, and checks this.
      "eqeqeq": "error",
      "no-eval": "error",
      "no-shadow": "error",
      "prefer-const": "error",
      // Names are other people's text, so nothing may be parsed as HTML.
      "no-restricted-properties": ["error", { property: "innerHTML" }, { property: "outerHTML" },
        { property: "insertAdjacentHTML" }, { object: "document", property: "write" }],
    },
  },
];
