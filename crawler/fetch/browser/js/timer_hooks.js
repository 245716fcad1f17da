// Runs the page's timers early, when fast_forward.js asks for it. Like hooks.js, it runs in the page's own world.
//
// The page and its server should not notice. So a callback that runs early reads the time at which it was due, and a
// request is held back until the skipped time has really passed.
(() => {
  const { apply, construct } = Reflect;
  const { Proxy, Promise, Request, CustomEvent, WeakMap, queueMicrotask, reportError, performance } = window;
  const { setTimeout: startTimeout, setInterval: startInterval, clearTimeout: cancelTimer, cancelAnimationFrame } = window;
  const { addEventListener, dispatchEvent } = EventTarget.prototype;
  const { get: weakMapGet, set: weakMapSet } = WeakMap.prototype;
  const { getTime, setTime } = Date.prototype;
  const { split } = String.prototype;
  const { now: realNow } = Performance.prototype;
  const now = () => apply(realNow, performance, []);
  const wrap = (owner, name, replacement) => {
    owner[name] = new Proxy(owner[name], { __proto__: null, apply: replacement });
  };
  const ignoreErrors = (action) => {
    try {
      return action();
    } catch {}
  };

  // All times are in milliseconds.
  const timers = { __proto__: null }; // id, as hooks.js reports it → pending timer
  const frames = { __proto__: null }; // the same for the callbacks of animation frames
  let skippedTime = 0; // how far the page's timers are ahead of real time
  let holdsRequests = true;
  let heldRequests = null; // functions that send a request, or null if none is being held
  let pausedUntil = 0; // timers stand still until then, because requests are being held
  let clockOffset = 0; // is added to the time while a callback runs early
  let channel; // the node on which hooks.js reports to the isolated world

  // Timers

  function reschedule(timer, dueAt) {
    cancelTimer(timer.browserId);
    timer.dueAt = dueAt;
    timer.browserId = startTimeout(() => {
      if (timer.repeats) timer.browserId = startInterval(timer.run, timer.delay);
      timer.run();
    }, dueAt - now());
  }

  // Timers that the callback starts take over its offset, so the time never goes back for a chain of callbacks.
  function call(timer, callback, args) {
    if (!timer.clockOffset) return apply(callback, window, args);
    clockOffset = timer.clockOffset;
    try {
      apply(callback, window, args);
    } finally {
      // A promise's resolver has no code of its own: the code that awaits the promise runs in the next microtask.
      if (timer.resolvesPromise) queueMicrotask(() => (clockOffset = 0));
      else clockOffset = 0;
    }
  }

  for (const name of ["setTimeout", "setInterval"])
    wrap(window, name, (original, self, args) => {
      const callback = args[0];
      if (typeof callback !== "function") return apply(original, self, args);
      const callbackArgs = [];
      for (let i = 2; i < args.length; i++) callbackArgs[i - 2] = args[i];
      const delay = args[1] | 0;
      const timer = { __proto__: null, delay, repeats: name === "setInterval", dueAt: now() + delay, clockOffset };
      timer.run = () => {
        if (timer.repeats) timer.dueAt = now() + delay;
        else delete timers[`timer${id}`];
        call(timer, callback, callbackArgs);
      };
      const id = apply(original, self, [timer.run, delay]);
      timer.browserId = id;
      timers[`timer${id}`] = timer;
      if (heldRequests) reschedule(timer, pausedUntil + delay);
      return id;
    });
  for (const name of ["clearTimeout", "clearInterval"])
    wrap(window, name, (original, self, args) => {
      const id = `timer${args[0] | 0}`;
      if (timers[id]) cancelTimer(timers[id].browserId);
      delete timers[id];
      return apply(original, self, args);
    });

  wrap(window, "requestAnimationFrame", (original, self, args) => {
    const callback = args[0];
    if (typeof callback !== "function") return apply(original, self, args);
    const frame = { __proto__: null, clockOffset };
    frame.run = (timestamp) => {
      delete frames[`frame${frame.browserId}`];
      call(frame, callback, [timestamp + frame.clockOffset]);
    };
    frame.browserId = apply(original, self, [frame.run]);
    frames[`frame${frame.browserId}`] = frame;
    return frame.browserId;
  });
  wrap(window, "cancelAnimationFrame", (original, self, args) => {
    delete frames[`frame${args[0] | 0}`];
    return apply(original, self, args);
  });

  // Each command comes from fast_forward.js, with its arguments separated by spaces.
  const commands = {
    __proto__: null,
    // The arguments are the time to skip, whether to hold requests, and the ids of the timers that move.
    moveTimers(args) {
      const milliseconds = +args[0];
      skippedTime += milliseconds;
      holdsRequests = args[1] === "true";
      for (let i = 2; i < args.length; i++) {
        const timer = timers[args[i]];
        if (!timer) continue;
        timer.clockOffset += milliseconds;
        reschedule(timer, timer.dueAt - milliseconds);
      }
    },
    // The arguments are the length of a frame, and the ids of the callbacks to run.
    runFrames(args) {
      for (let i = 1; i < args.length; i++) {
        const frame = frames[args[i]];
        if (!frame) continue;
        cancelAnimationFrame(frame.browserId);
        frame.clockOffset += +args[0];
        try {
          frame.run(now());
        } catch (error) {
          reportError(error);
        }
      }
    },
    // The arguments are the ids of the callbacks that only resolve a promise.
    markResolvers(ids) {
      for (let i = 0; i < ids.length; i++) {
        const timer = timers[ids[i]] ?? frames[ids[i]];
        if (timer) timer.resolvesPromise = true;
      }
    },
    forgetSkippedTime() {
      skippedTime = 0;
    },
  };
  const onChannel = (event) => {
    channel = event.relatedTarget;
    for (const name in commands)
      apply(addEventListener, channel, [name, ({ detail }) => commands[name](apply(split, detail, [" "]))]);
  };
  apply(addEventListener, window, ["snapshot-crawler", onChannel, { once: true }]);

  // The clock. It is moved only for callbacks that run early. Frameworks compare it with the time stamps of events,
  // and would ignore a click if it stayed ahead.

  const withOffset = (original, self, args) => apply(original, self, args) + clockOffset;
  wrap(Performance.prototype, "now", withOffset);
  wrap(Date, "now", withOffset);
  const dateProxy = new Proxy(Date, {
    __proto__: null,
    construct(original, args, target) {
      const date = construct(original, args, target === dateProxy ? original : target);
      if (clockOffset && !args.length) apply(setTime, date, [apply(getTime, date, []) + clockOffset]);
      return date;
    },
  });
  window.Date = dateProxy.prototype.constructor = dateProxy;

  // Requests. A server may need the time that its page waits, for example to finish a job or to keep a rate limit.

  const mustHold = () => heldRequests !== null || (holdsRequests && skippedTime > 0);
  const report = (type, detail) => apply(dispatchEvent, channel, [new CustomEvent(type, { __proto__: null, detail })]);

  // All timers stand still meanwhile, so that a request's own time limit does not run out before it is sent.
  function hold(send) {
    if (!heldRequests) {
      const pause = skippedTime;
      heldRequests = [];
      skippedTime = 0;
      pausedUntil = now() + pause;
      startTimeout(release, pause);
      for (const id in timers) {
        timers[id].clockOffset = timers[id].clockOffset > pause ? timers[id].clockOffset - pause : 0;
        reschedule(timers[id], timers[id].dueAt + pause);
      }
      report("requestsHeld", `${pause}`);
    }
    heldRequests[heldRequests.length] = send;
  }

  function release() {
    const requests = heldRequests;
    heldRequests = null;
    for (let i = 0; i < requests.length; i++) ignoreErrors(requests[i]);
    report("requestsReleased", "");
  }

  wrap(window, "fetch", (original, self, args) => {
    if (!mustHold()) return apply(original, self, args);
    return new Promise((resolve) => {
      // The request is built at once, because the page may change its options afterwards.
      const request = construct(Request, args);
      hold(() => resolve(apply(original, self, [request])));
    });
  });
  wrap(AbortSignal, "timeout", (original, self, args) => {
    if (!mustHold()) return apply(original, self, args);
    return apply(original, self, [+args[0] + (heldRequests ? pausedUntil - now() : skippedTime)]);
  });

  // XMLHttpRequest → a token for its latest `open`, or null if it is synchronous or was aborted.
  const openings = new WeakMap();
  wrap(XMLHttpRequest.prototype, "open", (original, self, args) => {
    const result = apply(original, self, args);
    const isAsynchronous = args.length < 3 || args[2];
    apply(weakMapSet, openings, [self, isAsynchronous ? {} : null]);
    return result;
  });
  wrap(XMLHttpRequest.prototype, "abort", (original, self, args) => {
    apply(weakMapSet, openings, [self, null]);
    return apply(original, self, args);
  });
  wrap(XMLHttpRequest.prototype, "send", (original, self, args) => {
    const opening = apply(weakMapGet, openings, [self]);
    if (!opening || !mustHold()) return apply(original, self, args);
    hold(() => {
      if (apply(weakMapGet, openings, [self]) === opening) apply(original, self, args);
    });
  });
})();
