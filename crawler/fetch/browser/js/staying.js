// Keeps the page from leaving during an operation, and from sending forms and messages while the write guard is active.
// control_hooks.js asks it, with events that can be cancelled.
if (!Object.hasOwn(globalThis, "staying")) globalThis.staying = (() => {
  const { state } = tracker;
  // `stay` is a value of `Stay` in controls.py, and is null between operations.
  let stay = null;
  let isReadOnly = false;
  const blocked = [];
  const pathOf = (url) => url.origin + url.pathname + (/^#!?\//.test(url.hash) ? url.hash.split("?")[0] : "");
  function stopsRoute(url, isReplace) {
    if (!url || url.href === location.href) return false;
    const isOtherPath = pathOf(url) !== pathOf(location);
    if (stay === "path" || isReplace) return Boolean(stay) && isOtherPath;
    // The handler of a link such as `#2` runs on `hashchange`, so a change of the anchor alone must go through.
    return stay === "url" && (isOtherPath || url.search !== location.search || /^#!?\//.test(url.hash));
  }
  function stop(event, url) {
    event.preventDefault();
    state.routes.add(url.href);
  }
  for (const name of ["pushState", "replaceState"])
    addEventListener(`snapshot-crawler-${name}`, (event) => {
      const url = URL.parse(event.detail, document.baseURI);
      if (stopsRoute(url, name === "replaceState")) stop(event, url);
    });
  addEventListener("snapshot-crawler-emptyWindow", (event) => {
    if (stay) event.preventDefault();
  });
  addEventListener("snapshot-crawler-message", (event) => {
    if (!isReadOnly) return;
    event.preventDefault();
    blocked.push(event.detail.split("?")[0]);
  });
  let isChoosingOption = false;
  // A form may have a new window or a frame as its target, so the `navigate` event would not see it.
  function onSubmit(event) {
    const form = event.relatedTarget ?? event.target;
    const attribute = (name) => Element.prototype.getAttribute.call(form, name) ?? "";
    const url = URL.parse(attribute("action"), document.baseURI);
    if (!isReadOnly || !url || attribute("method") === "dialog") return;
    event.preventDefault();
    if (isChoosingOption && attribute("method").toLowerCase() !== "post") {
      // A jump menu sends a GET form, whose URL is no more than a link.
      url.search = new URLSearchParams(new FormData(form));
      state.routes.add(url.href);
    } else {
      blocked.push(`a form to ${url.origin}${url.pathname}`);
    }
  }
  addEventListener("submit", onSubmit, true);
  addEventListener("snapshot-crawler-submit", onSubmit);
  addEventListener("snapshot-crawler-detachedLink", (event) => {
    if (stay) stop(event, new URL(event.detail));
  });
  navigation.addEventListener("navigate", (event) => {
    const url = new URL(event.destination.url);
    if (event.navigationType === "traverse" || !url.protocol.startsWith("http")) return;
    if (event.destination.sameDocument) {
      if (stopsRoute(url, event.navigationType === "replace")) stop(event, url);
    } else if (stay && !event.formData) {
      stop(event, url);
    }
  });

  return {
    set(newStay) {
      stay = newStay;
      isChoosingOption = false;
    },
    expectJumpMenu() {
      isChoosingOption = true;
    },
    // Returns what has been blocked since the last call.
    setReadOnly(value) {
      isReadOnly = value;
      return blocked.splice(0);
    },
  };
})();
