// Shows a button that lists the missing fields, and resolves when the user clicks it (`browser.pause_on_missing`).
(missing) =>
  new Promise((resolve) => {
    const host = document.documentElement.appendChild(document.createElement("snapshot-crawler-panel"));
    const button = host.attachShadow({ mode: "open" }).appendChild(document.createElement("button"));
    button.textContent = `Missing: ${missing.join(", ")}. Click to go on`;
    button.style.cssText = `position:fixed;z-index:2147483647;top:12px;right:12px;padding:12px 18px;border:0;
      border-radius:8px;background:#b42318;color:#fff;font:600 15px system-ui;cursor:pointer`;
    button.onclick = () => {
      host.remove();
      resolve();
    };
  })
