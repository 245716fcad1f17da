// Skips the time in which a page would only be idle, by running its timers, frame callbacks and animations early.
// timer_hooks.js moves the timers, and tracker.js explains the terms. All times are in milliseconds.
globalThis.fastForward ??= (() => {
  const { maxTimerDelay } = globalThis.readinessLimits;
  const { state, FRAME_MS } = tracker;
  // A shorter wait costs less than skipping it does.
  const MIN_SKIP_MS = 40;
  // A timer that comes back again and again is a loop, such as a clock or a countdown. It runs in real time.
  const MAX_EARLY_RUNS_OF_SOURCE = 2;
  const MAX_EARLY_RUNS_OF_CALL_SITE = 5;
  // The first frames of a loop are real ones, because the page may be waiting for its layout.
  const MIN_REAL_FRAMES = 6;
  // A loop that needs longer than this for its early frames is drawing something, and is left to run in real time.
  const MAX_FRAME_LOOP_WORK_MS = 1000;
  // A server may check the time that a request carries, so the page's clock gets no further ahead than about this.
  const MAX_CLOCK_OFFSET_MS = 60_000;
  const now = () => performance.now();
  const earlyRuns = new Map(); // task source → how often it has run early since the page was last ready
  const requestResults = new Map(); // name of a task source → whether content followed its requests
  let lastSkip = null;

  const isFrame = ({ id }) => id.startsWith("frame");
  const isTimer = ({ id, mode }) => id.startsWith("timer") && mode !== "string";
  const earlyRunsOf = (source) => earlyRuns.get(source) ?? 0;
  const timeLeft = (timer) => timer.dueAt - now();
  function animationTimeLeft(animation) {
    const { endTime, localTime } = animation.effect.getComputedTiming();
    return animation.playbackRate < 0 ? localTime : endTime - localTime;
  }

  function canRunEarly(operation) {
    const { source } = operation;
    if (state.clockOffset >= MAX_CLOCK_OFFSET_MS) return false;
    if (earlyRunsOf(source.callSite) >= MAX_EARLY_RUNS_OF_CALL_SITE) return false;
    if (isFrame(operation)) return source.runs >= MIN_REAL_FRAMES && !source.isSlow;
    return isTimer(operation) && earlyRunsOf(source) < MAX_EARLY_RUNS_OF_SOURCE;
  }

  // Returns how much time can be skipped while the frame waits for these operations and animations, or 0.
  function skippableTime(operations, animations = []) {
    if (document.readyState === "loading" || !operations.every(canRunEarly)) return 0;
    const timers = operations.filter(isTimer);
    let milliseconds = Math.max(0, ...animations.map(animationTimeLeft));
    if (timers.length) milliseconds = Math.min(...timers.map(timeLeft));
    else if (operations.length) milliseconds = maxTimerDelay;
    return milliseconds < MIN_SKIP_MS ? 0 : Math.ceil(milliseconds);
  }

  function countEarlyRun(operations) {
    const sources = new Set(operations.flatMap(({ source }) => [source, source.callSite]));
    for (const source of sources) earlyRuns.set(source, earlyRunsOf(source) + 1);
  }

  const idsOf = (operations) => operations.map(({ id }) => id);
  // Long timers are not waited for. They move with the others, because they would have run during a long enough wait.
  const longTimers = () => [...tracker.longTimers.values()].filter((timer) => timeLeft(timer) > 0);
  const movingTimers = () => [...tracker.awaitedOperations().filter(isTimer), ...longTimers()];

  // Moves the page's clock and these timers forward.
  function moveTimers(timers, milliseconds, holdsRequests) {
    for (const timer of timers) timer.dueAt -= milliseconds;
    state.clockOffset += milliseconds;
    tracker.sendCommand("moveTimers", milliseconds, holdsRequests, ...idsOf(timers));
  }

  function moveAnimations(milliseconds) {
    for (const animation of tracker.awaitedAnimations())
      animation.currentTime += Math.min(milliseconds, animationTimeLeft(animation)) * Math.sign(animation.playbackRate);
  }

  // Runs the loops of animation frames for this long, or until they start other work or a timer is nearly due. Returns
  // the time skipped. A loop that has added nothing by the longest delay that is waited for is not waited for any more.
  async function runFrameLoops(milliseconds) {
    const otherWork = () => [state.requestCount, state.growthCount, ...idsOf(tracker.awaitedOperations().filter((operation) => !isFrame(operation)))].join();
    const otherWorkBefore = otherWork();
    const startedAt = now();
    let skipped = 0;
    while (skipped < milliseconds) {
      const frames = tracker.awaitedOperations().filter(isFrame);
      const timers = movingTimers();
      if (!frames.length || timers.some((timer) => timeLeft(timer) < 2 * FRAME_MS)) break;
      moveTimers(timers, FRAME_MS, true);
      skipped += FRAME_MS;
      tracker.sendCommand("runFrames", ...idsOf(frames));
      // This lets the page's promises and our observer of the DOM run.
      await scheduler.yield();
      const hasStartedWork = otherWork() !== otherWorkBefore;
      for (const { source } of frames) {
        source.idleFrameTime = hasStartedWork ? 0 : (source.idleFrameTime ?? 0) + FRAME_MS;
        source.isSlow = now() - startedAt > MAX_FRAME_LOOP_WORK_MS;
      }
      if (hasStartedWork) countEarlyRun(frames);
      if (hasStartedWork || frames[0].source.isSlow) break;
    }
    return skipped;
  }

  // Skips up to `milliseconds`, but not past the next timer. Returns the time skipped.
  function skipToNextTimer(milliseconds, emptySources) {
    const timers = movingTimers();
    milliseconds = Math.max(Math.min(milliseconds, ...timers.map((timer) => Math.ceil(timeLeft(timer)))), 0);
    const dueTimers = tracker.awaitedOperations().filter((operation) => isTimer(operation) && timeLeft(operation) < milliseconds + MIN_SKIP_MS);
    countEarlyRun(dueTimers);
    const names = dueTimers.map(({ source }) => source.name);
    lastSkip = { names, requestCount: state.requestCount, contentChanges: state.contentChanges };
    moveTimers(timers, milliseconds, !names.length || !names.every((name) => emptySources.includes(name)));
    return milliseconds;
  }

  // Skips up to `milliseconds`, unless the page has run since the status that had this `runCount`. Returns the time
  // skipped. The requests of the `emptySources` have brought no content on other pages, so they are not held back.
  async function skip(milliseconds, runCount, emptySources) {
    if (state.runCount !== runCount || !tracker.awaitedOperations().every(canRunEarly)) return 0;
    recordLastSkip();
    // A carousel's timer is about to hide its first slide.
    carousels.rememberNewCarousels();
    const hasFrames = tracker.awaitedOperations().some(isFrame);
    const requestCount = state.requestCount;
    let skipped = hasFrames ? await runFrameLoops(milliseconds) : 0;
    // Frames stop just short of the next timer, which then counts as running early. They may also have started other work.
    const isStillIdle = state.runCount === runCount && state.requestCount === requestCount && tracker.awaitedOperations().every(canRunEarly);
    if (isStillIdle) skipped += skipToNextTimer(hasFrames ? 0 : milliseconds, emptySources);
    moveAnimations(skipped);
    return skipped;
  }

  // Runs the next of these timers now, and returns whether it could. It is for timers that only put off a scroll handler.
  function runNextTimer(timers) {
    if (!timers.every(isTimer) || state.clockOffset >= MAX_CLOCK_OFFSET_MS) return false;
    const milliseconds = Math.ceil(Math.min(...timers.map(timeLeft)));
    if (milliseconds > 0) moveTimers(timers, milliseconds, false);
    tracker.sendCommand("forgetSkippedTime");
    return true;
  }

  // Any change to the content counts, whatever caused it. A mistake then only makes later pages wait.
  function recordLastSkip() {
    if (lastSkip && state.requestCount > lastSkip.requestCount) {
      const hasChanged = state.contentChanges > lastSkip.contentChanges;
      for (const name of lastSkip.names) requestResults.set(name, hasChanged || Boolean(requestResults.get(name)));
    }
    lastSkip = null;
  }

  // Call this when the page is ready. Returns the sources that ran early and sent requests, each with whether content
  // followed.
  function finish() {
    recordLastSkip();
    earlyRuns.clear();
    tracker.sendCommand("forgetSkippedTime");
    const results = [...requestResults];
    requestResults.clear();
    return results;
  }

  return { canRunEarly, skippableTime, skip, runNextTimer, finish };
})();
