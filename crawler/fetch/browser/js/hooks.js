// Wraps browser APIs, to report the timers, requests, connections and styles that the page creates.
// It runs in the page's own JavaScript world, before the page's scripts. It decides nothing: tracker.js receives the
// reports, in an isolated world that the page can neither see nor break, and explains the terms used here.
// Pages overwrite built-ins, so all that are needed later are saved first.
(() => {
  const { apply, construct, defineProperty, getOwnPropertyDescriptor } = Reflect;
  const { Proxy, Error, CustomEvent, SubmitEvent, HTMLElement, ShadowRoot, Request, Response } = window;
  const { dispatchEvent, addEventListener } = EventTarget.prototype;
  const { appendChild, removeChild } = Node.prototype;
  const { createElement } = Document.prototype;
  const { then } = Promise.prototype;
  const { toString } = Function.prototype;
  const { includes, slice } = String.prototype;
  // The two worlds share only the DOM. Reports are therefore events on this node, which is never in the document.
  const channel = document.createComment("");
  apply(dispatchEvent, window, [new FocusEvent("snapshot-crawler", { relatedTarget: channel })]);

  // `type` names a handler in tracker.js, and `detail` holds the handler's arguments, separated by "\0".
  const report = (type, detail = "") =>
    apply(dispatchEvent, channel, [new CustomEvent(type, { __proto__: null, detail })]);
  // `submitter` is the only event field that can carry a node to another world and out of a closed shadow root.
  const reportElement = (type, element) =>
    apply(dispatchEvent, channel, [new SubmitEvent(type, { __proto__: null, submitter: element })]);
  const ignoreErrors = (action) => {
    try {
      return action();
    } catch {}
  };
  function currentStack() {
    const limit = Error.stackTraceLimit;
    Error.stackTraceLimit = 18;
    const stack = ignoreErrors(() => `${new Error().stack}`);
    Error.stackTraceLimit = limit;
    return stack;
  }
  // Returns the start of the callback's code and a stack, from which call_sites.js names a task source. Reading the stack
  // is slow, so it is read only once for code that is enough to identify its callback.
  const firstStacks = { __proto__: null };
  const codeAndStack = (callback) => {
    const code = typeof callback === "function" ? apply(slice, apply(toString, callback, []), [0, 300]) : "";
    const needsStack = !code || apply(includes, code, ["[native code]"]) || apply(includes, code, ["arguments"]);
    return `${code}\0${needsStack ? currentStack() : (firstStacks[code] ??= currentStack())}`;
  };
  // Replaces a method, if the browser has it. A Proxy still looks like native code to the page.
  const wrap = (owner, name, replacement) => {
    if (owner?.[name]) owner[name] = new Proxy(owner[name], { __proto__: null, apply: replacement });
  };
  const afterCall = (owner, name, hook) =>
    wrap(owner, name, (original, self, args) => {
      const result = apply(original, self, args);
      try {
        hook(self, args, result);
      } catch {}
      return result;
    });
  // `accessor` is "get" or "set".
  const afterAccess = (owner, name, accessor, hook) => {
    const property = getOwnPropertyDescriptor(owner, name);
    afterCall(property, accessor, hook);
    if (property) defineProperty(owner, name, property);
  };
  const afterConstruct = (className, hook) => {
    if (!window[className]) return;
    const proxy = new Proxy(window[className], {
      __proto__: null,
      construct(original, args, target) {
        const instance = construct(original, args, target === proxy ? original : target);
        ignoreErrors(() => hook(instance, args));
        return instance;
      },
    });
    window[className] = proxy.prototype.constructor = proxy;
  };
  const listen = (target, type, listener) => apply(addEventListener, target, [type, listener]);
  let lastId = 0;

  // Timers

  // Each kind of timer has its own series of ids, which `idPrefix` keeps apart.
  const hookTimer = (startName, cancelName, idPrefix, delayOf, mode = "once") => {
    wrap(window, startName, (original, self, args) => {
      const callback = args[0];
      const isFunction = typeof callback === "function";
      if (isFunction)
        args[0] = function () {
          report("operationRan", idPrefix + id);
          return apply(callback, this, arguments);
        };
      const id = apply(original, self, args);
      report("timerStarted", `${idPrefix}${id}\0${delayOf(args)}\0${isFunction ? mode : "string"}\0${codeAndStack(callback)}`);
      return id;
    });
    afterCall(window, cancelName, (_, args) => report("operationEnded", idPrefix + args[0]));
  };
  const secondArgument = (args) => ignoreErrors(() => +args[1]) || 0;
  hookTimer("setTimeout", "clearTimeout", "timer", secondArgument);
  hookTimer("setInterval", "clearInterval", "timer", secondArgument, "repeats");
  hookTimer("requestAnimationFrame", "cancelAnimationFrame", "frame", () => 16);
  hookTimer("requestIdleCallback", "cancelIdleCallback", "idle", () => 0);

  // Asynchronous calls, whose work is done outside the main thread

  // Reports the start of a call, and returns a function that reports its end.
  const startAsyncCall = (name) => {
    const id = `call${++lastId}`;
    report("asyncCallStarted", `${id}\0${name}\0${codeAndStack()}`);
    return () => report("operationRan", id);
  };
  // The page gets a new promise with the same result. If the page ignores a rejection, the browser therefore still
  // reports it as unhandled.
  const whenSettled = (promise, done) =>
    apply(then, promise, [
      (value) => {
        done();
        return value;
      },
      (error) => {
        done();
        throw error;
      },
    ]);
  const hookPromises = (owner, ...names) => {
    for (const name of names)
      wrap(owner, name, (original, self, args) => {
        const promise = apply(original, self, args);
        return whenSettled(promise, startAsyncCall(self instanceof Response ? `${name} ${self.url}` : name));
      });
  };
  hookPromises(Response.prototype, "json", "text", "arrayBuffer", "blob", "bytes", "formData");
  hookPromises(Blob.prototype, "text", "arrayBuffer", "bytes");
  hookPromises(ReadableStreamDefaultReader.prototype, "read");
  hookPromises(ReadableStream.prototype, "pipeTo");
  hookPromises(HTMLImageElement.prototype, "decode");
  hookPromises(window.WebAssembly, "compile", "instantiate", "compileStreaming", "instantiateStreaming");
  hookPromises(window.SubtleCrypto?.prototype, "decrypt", "encrypt", "digest", "sign", "verify", "importKey", "deriveKey");
  hookPromises(window.CacheStorage?.prototype, "open", "match");
  hookPromises(window.Cache?.prototype, "match", "put");
  hookPromises(window.Scheduler?.prototype, "postTask");
  hookPromises(window, "createImageBitmap");
  // Hooks a method whose work ends with one of `eventTypes`, sent to the object that `targetOf` returns.
  const hookUntilEvent = (owner, name, eventTypes, targetOf) =>
    afterCall(owner, name, (self, _, result) => {
      const done = startAsyncCall(name);
      for (let i = 0; i < eventTypes.length; i++) listen(targetOf(self, result), eventTypes[i], done);
    });
  hookUntilEvent(IDBFactory.prototype, "open", ["success", "error"], (_, request) => request);
  hookUntilEvent(IDBDatabase.prototype, "transaction", ["complete", "abort"], (_, transaction) => transaction);
  for (const name of ["readAsText", "readAsDataURL", "readAsArrayBuffer"])
    hookUntilEvent(FileReader.prototype, name, ["loadend"], (reader) => reader);
  wrap(HTMLCanvasElement.prototype, "toBlob", (original, self, args) => {
    const callback = args[0];
    const done = startAsyncCall("toBlob");
    if (typeof callback === "function")
      args[0] = (blob) => {
        done();
        return callback(blob);
      };
    try {
      return apply(original, self, args);
    } catch (error) {
      done();
      throw error;
    }
  });

  // Requests. traffic.py waits for them. They are reported here only so that the changes which follow a response
  // can be attributed to the timer that made the request.

  const startRequest = (url) => {
    const id = `request${++lastId}`;
    ignoreErrors(() => report("requestSent", `${id}\0${url instanceof Request ? url.url : url}`));
    return (hasEnded = true) => report("responseReceived", `${id}\0${hasEnded}`);
  };
  wrap(window, "fetch", (original, self, args) => whenSettled(apply(original, self, args), startRequest(args[0])));
  afterCall(XMLHttpRequest.prototype, "open", (request, args) => {
    const reportResponse = startRequest(args[1]);
    listen(request, "readystatechange", () => reportResponse(request.readyState === 4));
  });

  // Connections: sockets, event streams and workers

  const connectionIds = new WeakMap();
  const { get: weakMapGet, set: weakMapSet } = WeakMap.prototype;
  for (const className of ["WebSocket", "EventSource", "Worker", "SharedWorker"])
    afterConstruct(className, (connection, args) => {
      const id = `connection${++lastId}`;
      const port = className === "SharedWorker" ? connection.port : connection;
      apply(weakMapSet, connectionIds, [port, id]);
      report("connectionOpened", `${id}\0${className}\0${args[0]}`);
      listen(port, "message", () => report("operationRan", id));
      listen(connection, "error", () => report("operationEnded", id));
      listen(connection, "close", () => report("operationEnded", id));
    });
  const reportForConnection = (type) => (connection) => {
    const id = apply(weakMapGet, connectionIds, [connection]);
    if (id) report(type, id);
  };
  afterCall(WebSocket.prototype, "send", reportForConnection("messageSent"));
  afterCall(Worker.prototype, "postMessage", reportForConnection("messageSent"));
  afterCall(WebSocket.prototype, "close", reportForConnection("operationEnded"));
  afterCall(EventSource.prototype, "close", reportForConnection("operationEnded"));
  afterCall(Worker.prototype, "terminate", reportForConnection("operationEnded"));

  // Listeners and observers, which show that scrolling or a rendered frame may bring more content

  // A page that holds back its scripts until the first input gives one handler to several devices.
  const INPUT_DEVICES = { __proto__: null, mousemove: 1, mouseover: 1, pointermove: 1, keydown: 2, touchstart: 3, touchmove: 3 };
  const typeOfHandler = new WeakMap();
  function noteInputHandler(target, type, handler) {
    if (target !== window && target !== document && target !== document.body && target !== document.documentElement) return;
    const earlierType = apply(weakMapGet, typeOfHandler, [handler]);
    apply(weakMapSet, typeOfHandler, [handler, type]);
    if (!earlierType || INPUT_DEVICES[earlierType] === INPUT_DEVICES[type]) return;
    // A carousel follows a drag with this pair.
    const isDrag = (type === "pointermove" && earlierType === "touchmove") || (type === "touchmove" && earlierType === "pointermove");
    if (!isDrag) report("firstInputAwaited");
  }

  afterCall(EventTarget.prototype, "addEventListener", (target, args) => {
    const type = args[0];
    if (INPUT_DEVICES[type]) noteInputHandler(target ?? window, type, args[1]);
    if (type === "scroll" || type === "scrollend" || type === "wheel") {
      if (target instanceof HTMLElement) reportElement("scrollListenerAdded", target);
      else if (type !== "wheel") report("pageScrollListenerAdded");
      return;
    }
    // An EventSource can also deliver its messages as events with names that the server chooses.
    const isOtherEvent = typeof type === "string" && type !== "message" && type !== "open" && type !== "error";
    if (isOtherEvent && target?.withCredentials !== undefined) {
      const id = apply(weakMapGet, connectionIds, [target]);
      if (id) listen(target, type, () => report("operationRan", id));
    }
  });
  afterCall(IntersectionObserver.prototype, "observe", (_, args) => {
    if (args[0] instanceof HTMLElement) reportElement("intersectionObserved", args[0]);
    else report("pageScrollListenerAdded");
  });
  afterCall(ResizeObserver.prototype, "observe", () => report("frameNeeded"));
  afterAccess(window, "onscroll", "set", () => report("pageScrollListenerAdded"));
  afterAccess(Document.prototype, "onscroll", "set", () => report("pageScrollListenerAdded"));
  afterAccess(HTMLElement.prototype, "onscroll", "set", (element) => reportElement("scrollListenerAdded", element));

  // State that a capture needs, but that cannot be read from the DOM later

  afterCall(Element.prototype, "attachShadow", (_, __, root) => {
    if (!(root instanceof ShadowRoot)) return;
    // Only an element can be reported, so the root gets a temporary child. Nothing can observe the root yet,
    // so the page never notices this.
    const child = apply(appendChild, root, [apply(createElement, document, ["i"])]);
    reportElement("shadowRootAttached", child);
    apply(removeChild, root, [child]);
  });
  afterCall(window.CustomStateSet?.prototype, "add", (_, args) => report("customStateAdded", `${args[0]}`));

  const reportStyleEdit = (sheet, css) => {
    if (sheet?.ownerNode instanceof HTMLElement) reportElement("styleSheetEdited", sheet.ownerNode);
    // The browser cannot always give back a rule that uses var(), so styles.js needs the original text.
    if (typeof css === "string" && apply(includes, css, ["var("])) report("cssInserted", css);
  };
  for (const name of ["insertRule", "deleteRule", "addRule", "removeRule", "replace", "replaceSync"])
    afterCall(CSSStyleSheet.prototype, name, (sheet, args) => reportStyleEdit(sheet, args[0]));
  for (const name of ["insertRule", "deleteRule"])
    afterCall(CSSGroupingRule.prototype, name, (rule, args) => reportStyleEdit(rule.parentStyleSheet, args[0]));
  afterAccess(CSSStyleRule.prototype, "style", "get", (rule) => reportStyleEdit(rule.parentStyleSheet));
  afterAccess(CSSStyleRule.prototype, "selectorText", "set", (rule) => reportStyleEdit(rule.parentStyleSheet));

  afterConstruct("FontFace", (font, args) => {
    const descriptors = `${font.weight}\0${font.style}\0${font.unicodeRange}`;
    report("fontCreated", { __proto__: null, family: font.family, source: args[1], descriptors });
  });
  // Without `preserveDrawingBuffer`, a WebGL canvas is blank by the time that it is captured.
  wrap(HTMLCanvasElement.prototype, "getContext", (original, self, args) => {
    if (typeof args[0] === "string" && apply(includes, args[0], ["webgl"]))
      args[1] = { ...args[1], preserveDrawingBuffer: true };
    return apply(original, self, args);
  });

  // Refuse to open a new window, as a pop-up blocker would. Its URL is kept as a link.
  wrap(window, "open", (original, self, args) => {
    const name = `${args[1] ?? ""}`;
    const targetsExistingFrame = name === "_self" || name === "_top" || name === "_parent" || window[name]?.window;
    if (targetsExistingFrame) return apply(original, self, args);
    if (args[0]) report("windowOpened", `${args[0]}`);
    return null;
  });
})();
