// Runs the page's timers early, when fast_forward.js asks for it. Like hooks.js, it runs in the page's own world.
//
// The page and its server should not notice. So the page's clock moves forward with its timers, and a
// request is held back until the skipped time has really passed.
(() => {
  const { apply, construct, defineProperty, getOwnPropertyDescriptor } = Reflect;
  const { max, round } = Math;
  const { Proxy, Promise, Request, CustomEvent, WeakMap, IdleDeadline, reportError, performance, scheduler } = window;
  const { setTimeout: startTimeout, setInterval: startInterval, clearTimeout: cancelTimer, cancelAnimationFrame, cancelIdleCallback } = window;
  const { postTask } = scheduler;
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
  const IDLE_PERIOD_MS = 50;
  const timers = { __proto__: null }; // id, as hooks.js reports it → pending timer
  const frames = { __proto__: null }; // the same for the callbacks of animation frames
  const pendingIdleCallbacks = { __proto__: null }; // the browser's id → true
  let skippedTime = 0; // how much time was skipped since the page was last ready, or last had its requests held
  let holdsRequests = true;
  let heldRequests = null; // functions that send a request, or null if none is being held
  let pausedUntil = 0; // timers and the clock stand still until then, because requests are being held
  let clockOffset = 0; // how far the page's clock is ahead of real time, once the pause is over
  let channel; // the node on which hooks.js reports to the isolated world
  const toPageTime = (time) => max(time, pausedUntil) + clockOffset;

  // Timers

  function reschedule(timer, dueAt) {
    cancelTimer(timer.browserId);
    timer.dueAt = dueAt;
    timer.browserId = startTimeout(() => {
      if (timer.repeats) timer.browserId = startInterval(timer.run, timer.delay);
      timer.run();
    }, dueAt - now());
  }

  for (const name of ["setTimeout", "setInterval"])
    wrap(window, name, (original, self, args) => {
      const callback = args[0];
      if (typeof callback !== "function") return apply(original, self, args);
      const callbackArgs = [];
      for (let i = 2; i < args.length; i++) callbackArgs[i - 2] = args[i];
      const delay = args[1] | 0;
      const timer = { __proto__: null, delay, repeats: name === "setInterval", dueAt: now() + delay };
      timer.run = () => {
        if (timer.repeats) timer.dueAt = now() + delay;
        else delete timers[`timer${id}`];
        apply(callback, window, callbackArgs);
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
    const frame = { __proto__: null };
    frame.run = (timestamp) => {
      delete frames[`frame${frame.browserId}`];
      apply(callback, window, [toPageTime(timestamp)]);
    };
    frame.browserId = apply(original, self, [frame.run]);
    frames[`frame${frame.browserId}`] = frame;
    return frame.browserId;
  });
  wrap(window, "cancelAnimationFrame", (original, self, args) => {
    delete frames[`frame${args[0] | 0}`];
    return apply(original, self, args);
  });

  // On a busy machine the browser may leave an idle callback waiting for seconds, although the page has nothing else to
  // do. So after a short time the callback runs as a task of the lowest priority.
  wrap(window, "requestIdleCallback", (original, self, args) => {
    const callback = args[0];
    if (typeof callback !== "function") return apply(original, self, args);
    const run = (deadline) => {
      delete pendingIdleCallbacks[id];
      apply(callback, window, [deadline]);
    };
    const runIfPending = () => {
      if (!pendingIdleCallbacks[id]) return;
      cancelIdleCallback(id);
      const endsAt = now() + IDLE_PERIOD_MS;
      try {
        run({ __proto__: IdleDeadline.prototype, didTimeout: false, timeRemaining: () => max(endsAt - now(), 0) });
      } catch (error) {
        reportError(error);
      }
    };
    const id = apply(original, self, [run, args[1]]);
    pendingIdleCallbacks[id] = true;
    apply(postTask, scheduler, [runIfPending, { priority: "background", delay: IDLE_PERIOD_MS }]);
    return id;
  });
  wrap(window, "cancelIdleCallback", (original, self, args) => {
    delete pendingIdleCallbacks[args[0] | 0];
    return apply(original, self, args);
  });

  // Each command comes from fast_forward.js, with its arguments separated by spaces.
  const commands = {
    __proto__: null,
    // The arguments are the time to skip, whether to hold requests, and the ids of the timers that move.
    moveTimers(args) {
      const milliseconds = +args[0];
      skippedTime += milliseconds;
      clockOffset += milliseconds;
      holdsRequests = args[1] === "true";
      for (let i = 2; i < args.length; i++) {
        const timer = timers[args[i]];
        if (timer) reschedule(timer, timer.dueAt - milliseconds);
      }
    },
    // The arguments are the ids of the callbacks to run.
    runFrames(ids) {
      for (let i = 0; i < ids.length; i++) {
        const frame = frames[ids[i]];
        if (!frame) continue;
        cancelAnimationFrame(frame.browserId);
        try {
          frame.run(now());
        } catch (error) {
          reportError(error);
        }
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

  // The clock. It never goes back, and every way to read it moves alike. Frameworks compare `Date.now()` with an earlier
  // reading, `performance.now()` with an event's time stamp, and both with the start of an animation.

  const currentOffset = () => (heldRequests ? max(pausedUntil - now(), 0) : 0) + clockOffset;
  const wrapAccessor = (owner, name, accessor, replacement) => {
    const property = getOwnPropertyDescriptor(owner, name);
    wrap(property, accessor, replacement);
    defineProperty(owner, name, property);
  };
  // An animation's times are null before it starts, and are percentages if scrolling drives it.
  const readPageTime = (original, self, args) => {
    const time = apply(original, self, args);
    return typeof time === "number" ? toPageTime(time) : time;
  };
  wrap(Performance.prototype, "now", readPageTime);
  wrapAccessor(Event.prototype, "timeStamp", "get", readPageTime);
  wrapAccessor(AnimationTimeline.prototype, "currentTime", "get", readPageTime);
  wrapAccessor(Animation.prototype, "startTime", "get", (original, self, args) => {
    const time = apply(original, self, args);
    return typeof time === "number" ? time + currentOffset() : time;
  });
  wrapAccessor(Animation.prototype, "startTime", "set", (original, self, args) =>
    apply(original, self, typeof args[0] === "number" ? [args[0] - currentOffset()] : args),
  );
  wrap(Date, "now", (original, self, args) => apply(original, self, args) + round(currentOffset()));
  const dateProxy = new Proxy(Date, {
    __proto__: null,
    construct(original, args, target) {
      const date = construct(original, args, target === dateProxy ? original : target);
      if (!args.length) apply(setTime, date, [apply(getTime, date, []) + round(currentOffset())]);
      return date;
    },
  });
  window.Date = dateProxy.prototype.constructor = dateProxy;

  // Requests. A server may need the time that its page waits, for example to finish a job or to keep a rate limit.

  const mustHold = () => heldRequests !== null || (holdsRequests && skippedTime > 0);
  const report = (type, detail) => apply(dispatchEvent, channel, [new CustomEvent(type, { __proto__: null, detail })]);

  // Timers and the clock stand still meanwhile, so that a request's own time limit does not run out before it is sent.
  function hold(send) {
    if (!heldRequests) {
      const pause = skippedTime;
      heldRequests = [];
      skippedTime = 0;
      pausedUntil = now() + pause;
      startTimeout(release, pause);
      clockOffset -= pause;
      for (const id in timers) reschedule(timers[id], timers[id].dueAt + pause);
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
