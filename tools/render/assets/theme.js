// The pages follow the system's theme until the reader picks the other one.

const THEME_KEY = "headroom-theme";

/** @param {(storage: Storage) => void} use */
function withStorage(use) {
  try {
    use(localStorage);
  } catch {
    // Some browsers refuse storage to a file. The choice then lasts until the page is closed.
  }
}

export function restoreTheme() {
  withStorage((storage) => {
    document.documentElement.dataset.theme = storage.getItem(THEME_KEY) ?? "";
  });
}

export function switchTheme() {
  const { dataset } = document.documentElement;
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const other = (dataset.theme || system) === "dark" ? "light" : "dark";
  dataset.theme = other === system ? "" : other;
  withStorage((storage) => storage.setItem(THEME_KEY, dataset.theme ?? ""));
}
