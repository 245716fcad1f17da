// Runs in the page's own world, before its scripts, and only reports: what is scheduled, asked and built.
// All judgement is in tracker.js, in an isolated world that the page can neither see nor break.
// Built-ins are saved here and none is looked up later, since pages overwrite them.
(() => {
  const { apply, construct, defineProperty, getOwnPropertyDescriptor } = Reflect;
  const { Proxy, Error, CustomEvent, SubmitEvent, HTMLElement, ShadowRoot, Request, Response } = window;
  const { dispatchEvent, addEventListener } = EventTarget.prototype;
  const { appendChild, removeChild } = Node.prototype;
  const { createElement } = Document.prototype;
  const { then } = Promise.prototype;
  const { toString } = Function.prototype;
  const { includes, slice } = String.prototype;
  const channel = document.createComment("");
  apply(dispatchEvent, window, [new FocusEvent("snapshot-crawler", { relatedTarget: channel })]);

  const tell = (what, detail = "") =>
    apply(dispatchEvent, channel, [new CustomEvent(what, { __proto__: null, detail })]);
  // `submitter` is the one event field that carries a node across worlds and out of a closed root.
  const show = (what, submitter) =>
    apply(dispatchEvent, channel, [new SubmitEvent(what, { __proto__: null, submitter })]);
  const quietly = (action) => {
    try {
      return action();
    } catch {}
  };
  const origin = (callback) => {
    const source = typeof callback === "function" ? apply(toString, callback, []) : "";
    const limit = Error.stackTraceLimit;
    Error.stackTraceLimit = 18;
    const stack = quietly(() => `${new Error().stack}`);
    Error.stackTraceLimit = limit;
    return `${apply(slice, source, [0, 300])}\0${stack}`;
  };
  const wrap = (owner, name, call) => {
    if (owner?.[name]) owner[name] = new Proxy(owner[name], { __proto__: null, apply: call });
  };
  const after = (owner, name, report) =>
    wrap(owner, name, (original, self, args) => {
      const result = apply(original, self, args);
      try {
        report(self, args, result);
      } catch {}
      return result;
    });
  const afterNew = (name, report) => {
    const handler = {
      __proto__: null,
      construct(original, args, target) {
        const made = construct(original, args, target === proxy ? original : target);
        quietly(() => report(made, args));
        return made;
      },
    };
    const proxy = window[name] && new Proxy(window[name], handler);
    if (proxy) window[name] = proxy.prototype.constructor = proxy;
  };
  const on = (target, type, listener) => apply(addEventListener, target, [type, listener]);
  let count = 0;

  // Timers

  const timers = (start, stop, kind, delayOf, repeats = "") => {
    wrap(window, start, (original, self, args) => {
      const callback = args[0];
      const isFunction = typeof callback === "function";
      if (isFunction)
        args[0] = function () {
          tell("tick", kind + id);
          return apply(callback, this, arguments);
        };
      const id = apply(original, self, args);
      tell("timer", `${kind}${id}\0${delayOf(args)}\0${isFunction ? repeats : "unseen"}\0${origin(callback)}`);
      return id;
    });
    after(window, stop, (_, args) => tell("end", kind + args[0]));
  };
  const secondArgument = (args) => quietly(() => +args[1]) || 0;
  timers("setTimeout", "clearTimeout", "t", secondArgument);
  timers("setInterval", "clearInterval", "t", secondArgument, "repeats");
  timers("requestAnimationFrame", "cancelAnimationFrame", "f", () => 16);
  timers("requestIdleCallback", "cancelIdleCallback", "i", () => 0);

  // Work that ends off the main thread

  const task = (name) => {
    const id = `p${++count}`;
    tell("task", `${id}\0${name}\0${origin()}`);
    return () => tell("tick", id);
  };
  // The page gets a promise that follows the original, so that a rejection it ignores is still reported.
  const following = (promise, done) =>
    apply(then, promise, [
      (value) => (done(), value),
      (error) => {
        done();
        throw error;
      },
    ]);
  const promising = (owner, ...names) => {
    for (const name of names)
      wrap(owner, name, (original, self, args) => {
        const promise = apply(original, self, args);
        return following(promise, task(self instanceof Response ? `${name} ${self.url}` : name));
      });
  };
  promising(Response.prototype, "json", "text", "arrayBuffer", "blob", "bytes", "formData");
  promising(Blob.prototype, "text", "arrayBuffer", "bytes");
  promising(ReadableStreamDefaultReader.prototype, "read");
  promising(ReadableStream.prototype, "pipeTo");
  promising(HTMLImageElement.prototype, "decode");
  promising(window.WebAssembly, "compile", "instantiate", "compileStreaming", "instantiateStreaming");
  promising(window.SubtleCrypto?.prototype, "decrypt", "encrypt", "digest", "sign", "verify", "importKey", "deriveKey");
  promising(window.CacheStorage?.prototype, "open", "match");
  promising(window.Cache?.prototype, "match", "put");
  promising(window.Scheduler?.prototype, "postTask");
  promising(window, "createImageBitmap");
  const untilEvent = (owner, name, types, targetOf) =>
    after(owner, name, (self, _, result) => {
      const done = task(name);
      for (let i = 0; i < types.length; i++) on(targetOf(self, result), types[i], done);
    });
  untilEvent(IDBFactory.prototype, "open", ["success", "error"], (_, request) => request);
  untilEvent(IDBDatabase.prototype, "transaction", ["complete", "abort"], (_, transaction) => transaction);
  for (const name of ["readAsText", "readAsDataURL", "readAsArrayBuffer"])
    untilEvent(FileReader.prototype, name, ["loadend"], (reader) => reader);
  wrap(HTMLCanvasElement.prototype, "toBlob", (original, self, args) => {
    const callback = args[0];
    const done = task("toBlob");
    if (typeof callback === "function") args[0] = (blob) => (done(), callback(blob));
    try {
      return apply(original, self, args);
    } catch (error) {
      done();
      throw error;
    }
  });

  // Requests, only so that what follows from one is put down to the timer that made it

  const ask = (url) => {
    const id = `r${++count}`;
    quietly(() => tell("ask", `${id}\0${url instanceof Request ? url.url : url}`));
    return () => tell("answer", id);
  };
  wrap(window, "fetch", (original, self, args) => following(apply(original, self, args), ask(args[0])));
  after(XMLHttpRequest.prototype, "open", (request, args) => on(request, "readystatechange", ask(args[1])));

  // Sockets, event streams and workers

  const lines = new WeakMap();
  const { get: lineOf, set: setLine } = WeakMap.prototype;
  const line = (kind) => (target, args) => {
    const id = `l${++count}`;
    const port = kind === "SharedWorker" ? target.port : target;
    apply(setLine, lines, [port, id]);
    tell("line", `${id}\0${kind}\0${args[0]}`);
    on(port, "message", () => tell("tick", id));
    for (let i = 0; i < 2; i++) on(target, i ? "close" : "error", () => tell("end", id));
  };
  const onLine = (what) => (target) => {
    const id = apply(lineOf, lines, [target]);
    if (id) tell(what, id);
  };
  for (const kind of ["WebSocket", "EventSource", "Worker", "SharedWorker"]) afterNew(kind, line(kind));
  after(WebSocket.prototype, "send", onLine("sent"));
  after(Worker.prototype, "postMessage", onLine("sent"));
  after(WebSocket.prototype, "close", onLine("end"));
  after(EventSource.prototype, "close", onLine("end"));
  after(Worker.prototype, "terminate", onLine("end"));

  // Signs that scrolling, or a rendered frame, would bring more

  after(EventTarget.prototype, "addEventListener", (target, args) => {
    const type = args[0];
    if (type === "scroll" || type === "scrollend" || type === "wheel")
      target instanceof HTMLElement ? show("scroller", target) : type !== "wheel" && tell("scrolls");
    else if (typeof type === "string" && type !== "message" && type !== "open" && type !== "error") {
      const id = target && target.withCredentials !== undefined && apply(lineOf, lines, [target]);
      if (id) on(target, type, () => tell("tick", id));
    }
  });
  const watched = (what) => (_, args) => (args[0] instanceof HTMLElement ? show(what, args[0]) : tell("scrolls"));
  after(IntersectionObserver.prototype, "observe", watched("watched"));
  after(ResizeObserver.prototype, "observe", () => tell("paints"));
  const afterAccess = (owner, name, side, report) => {
    const property = getOwnPropertyDescriptor(owner, name);
    after(property, side, report);
    if (property) defineProperty(owner, name, property);
  };
  afterAccess(window, "onscroll", "set", () => tell("scrolls"));
  afterAccess(Document.prototype, "onscroll", "set", () => tell("scrolls"));
  afterAccess(HTMLElement.prototype, "onscroll", "set", (element) => show("scroller", element));

  // What the DOM does not show

  const showRoot = (root) => {
    // Nothing can observe the root yet, so the page never learns of this child.
    const child = apply(appendChild, root, [apply(createElement, document, ["i"])]);
    show("root", child);
    apply(removeChild, root, [child]);
  };
  after(Element.prototype, "attachShadow", (_, __, root) => root instanceof ShadowRoot && showRoot(root));
  after(window.CustomStateSet?.prototype, "add", (_, args) => tell("state", `${args[0]}`));

  const edited = (sheet, source) => {
    if (sheet?.ownerNode instanceof HTMLElement) show("edited", sheet.ownerNode);
    if (typeof source === "string" && apply(includes, source, ["var("])) tell("source", source);
  };
  for (const name of ["insertRule", "deleteRule", "addRule", "removeRule", "replace", "replaceSync"])
    after(CSSStyleSheet.prototype, name, (sheet, args) => edited(sheet, args[0]));
  for (const name of ["insertRule", "deleteRule"])
    after(CSSGroupingRule.prototype, name, (rule, args) => edited(rule.parentStyleSheet, args[0]));
  afterAccess(CSSStyleRule.prototype, "style", "get", (rule) => edited(rule.parentStyleSheet));
  afterAccess(CSSStyleRule.prototype, "selectorText", "set", (rule) => edited(rule.parentStyleSheet));

  afterNew("FontFace", (font, args) => {
    const shape = `${font.weight}\0${font.style}\0${font.unicodeRange}`;
    tell("font", { __proto__: null, family: font.family, source: args[1], shape });
  });
  // A WebGL canvas is otherwise blank by the time that it is read.
  wrap(HTMLCanvasElement.prototype, "getContext", (original, self, args) => {
    if (typeof args[0] === "string" && apply(includes, args[0], ["webgl"]))
      args[1] = { ...args[1], preserveDrawingBuffer: true };
    return apply(original, self, args);
  });

  // As a pop-up blocker would. The address is kept as a link.
  wrap(window, "open", (original, self, args) => {
    const name = `${args[1] ?? ""}`;
    const staysHere = name === "_self" || name === "_top" || name === "_parent" || window[name]?.window;
    if (staysHere) return apply(original, self, args);
    if (args[0]) tell("route", `${args[0]}`);
    return null;
  });
})();
