// Lets staying.js stop a route change, a new window, a form or a message that a click causes.
// Like hooks.js, it runs in the page's own world. It changes nothing until staying.js refuses something.
(() => {
  const { apply } = Reflect;
  const { Proxy, CustomEvent, FocusEvent, PopStateEvent, DOMException, queueMicrotask } = window;
  const { dispatchEvent } = EventTarget.prototype;
  const isAllowed = (name, detail) =>
    apply(dispatchEvent, window, [new CustomEvent(`snapshot-crawler-${name}`, { __proto__: null, detail, cancelable: true })]);
  const wrap = (owner, name, replacement) => {
    owner[name] = new Proxy(owner[name], { __proto__: null, apply: replacement });
  };

  // A router draws the new route even if the URL does not change, and the list would then lose its tab and page.
  function stopRouter() {
    // A router that has already switched goes back when it gets this event, before it has drawn anything.
    apply(dispatchEvent, window, [new PopStateEvent("popstate", { __proto__: null, state: history.state })]);
    // Any other router is stopped by an error. Some catch every error except one of this type.
    const error = new DOMException("The route change was stopped", "DataCloneError");
    // Others log the error and go on, so logging it throws it again.
    for (const level of ["error", "warn"]) {
      const log = console[level];
      console[level] = (...args) => {
        if (args.includes(error)) throw error;
        apply(log, console, args);
      };
      apply(queueMicrotask, window, [() => (console[level] = log)]);
    }
    throw error;
  }
  for (const name of ["pushState", "replaceState"])
    wrap(History.prototype, name, (original, self, args) => {
      if (args[2] && !isAllowed(name, `${args[2]}`)) stopRouter();
      return apply(original, self, args);
    });

  // Some pages open an empty window at once, and give it a URL later.
  wrap(window, "open", (original, self, args) => {
    const isEmpty = !args[0] || args[0] === "about:blank";
    if (!isEmpty || isAllowed("emptyWindow")) return apply(original, self, args);
    const go = (url) => void apply(original, self, [url]);
    const location = {
      assign: go,
      replace: go,
      set href(url) {
        go(url);
      },
    };
    return Object.defineProperty({ focus() {}, close() {} }, "location", { get: () => location, set: go });
  });

  wrap(WebSocket.prototype, "send", (original, self, args) => {
    if (isAllowed("message", `a WebSocket message to ${self.url}`)) apply(original, self, args);
  });
  // A beacon may be sent while the page is being left, when its request can no longer be intercepted.
  wrap(Navigator.prototype, "sendBeacon", (original, self, args) => !isAllowed("message", `a beacon to ${args[0]}`) || apply(original, self, args));
  // Unlike a click on its button, this method sends no `submit` event.
  wrap(HTMLFormElement.prototype, "submit", (original, self, args) => {
    const event = new FocusEvent("snapshot-crawler-submit", { __proto__: null, relatedTarget: self, cancelable: true });
    if (apply(dispatchEvent, window, [event])) apply(original, self, args);
  });
  // The click on a link that is not in the document reaches no listener of the window.
  wrap(HTMLElement.prototype, "click", (original, self, args) => {
    if (self.isConnected || self.localName !== "a" || !self.href || isAllowed("detachedLink", self.href)) apply(original, self, args);
  });
})();
