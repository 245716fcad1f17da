// Chromium offers to translate a page in a bubble that covers the panel. Since version 138 no flag turns that off,
// but this tag does. The browser looks for it once the page has loaded.
if (window === top)
  addEventListener("DOMContentLoaded", () => {
    document.head?.append(Object.assign(document.createElement("meta"), { name: "google", content: "notranslate" }));
  });
