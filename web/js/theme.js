// Light or dark: the system's choice until the masthead's button overrules it. A page loads this as a classic
// script in its head, so that the first paint is right. Canvases redraw on the document's "theme-changed".
{
  const KEY = "pertoken.theme.v1";
  const root = document.documentElement;
  const system = matchMedia("(prefers-color-scheme: dark)");
  const button = document.createElement("button");
  const isDark = () => (root.dataset.theme ? root.dataset.theme === "dark" : system.matches);

  const announce = () => {
    button.title = button.ariaLabel = `Switch to the ${isDark() ? "light" : "dark"} theme`;
    document.dispatchEvent(new Event("theme-changed"));
  };

  try {
    const stored = localStorage.getItem(KEY);
    if (stored === "light" || stored === "dark") root.dataset.theme = stored;
  } catch {
    // Storage is blocked, so the system's choice stands.
  }

  button.textContent = "◐";
  button.addEventListener("click", () => {
    root.dataset.theme = isDark() ? "light" : "dark";
    announce();
    try {
      localStorage.setItem(KEY, root.dataset.theme);
    } catch {
      // The choice lasts until the page is left.
    }
  });
  system.addEventListener("change", announce);
  addEventListener("DOMContentLoaded", () => {
    document.querySelector(".masthead nav")?.append(button);
    announce();
  });
}
