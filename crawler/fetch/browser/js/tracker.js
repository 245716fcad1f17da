// Decides whether the page may still add content, from what hooks.js reports and from changes to the DOM.
// It runs in an isolated world: it shares the page's DOM, but none of the page's JavaScript objects.
//
// Terms:
// - An "operation" is something that will call the page's code later. It is a timer, an asynchronous call (such as
//   `response.json()`), or a connection (a WebSocket, an EventSource or a worker).
// - A "task source" is where operations come from, for example one `setTimeout` call in the code with one delay. Its
//   name is the same on every page of a site, so readiness_stats.py can remember the sources that never end.
// - A "run" is one call of the page's code by a task source: a timer fires, or a message arrives.
globalThis.tracker ??= (() => {
  // These are in milliseconds. readiness_limits.py sets and explains them.
  const { nextMessageTimeout, replyTimeout } = globalThis.readinessLimits;
  let { maxTimerDelay } = globalThis.readinessLimits;
  // A request, an asynchronous call or a DOM change that comes this soon after a run was caused by that run.
  const CALL_ATTRIBUTION_MS = 8;
  const CHANGE_ATTRIBUTION_MS = 100;
  // A known endless timer is still waited for during as many runs as fit in this time. A page often starts up in a few
  // quick runs of the same scheduler that keeps an animation going on other pages.
  const START_UP_MS = 150;
  const FRAME_MS = 16;
  // A timer is late if it has not run this long after it was due.
  const LATE_MS = 1000;
  // A carousel shows each slide for at least this long.
  const MIN_SLIDE_MS = 1000;
  // A page that has had tasks waiting in this many checks in a row is always busy.
  const MAX_BUSY_CHECKS = 20;
  const TIMER_NAMES = { frame: "animation frames", idle: "an idle callback" };
  const now = () => performance.now();
  const operations = new Map(); // id → pending operation
  const taskSources = new Map(); // name → task source
  const requestSources = new Map(); // request id → the task source that made the request
  const openRequests = new Set(); // the ids of the requests that have no response yet
  const nodeChanges = new Map(); // node → summary of its changes so far
  const longTimers = new Map(); // id → { id, delay, dueAt }, for timers that are too long to wait for
  // What the other scripts in this world need to know about the page.
  const state = {
    roots: new Map(), // shadow host → shadow root, closed roots included
    editedStyleElements: new Set(), // <style> and <link> elements whose sheet a script has changed
    insertedCss: [], // the CSS text with var() that scripts have inserted
    customStates: new Set(), // the names that :state() may match
    fonts: [], // fonts made with `new FontFace`
    routes: new Set(), // URLs that the page tried to open
    scrollListeners: new Set(), // elements that have a scroll handler
    observedElements: new Set(), // targets of an IntersectionObserver
    listensToPageScroll: false,
    awaitsFirstInput: false,
    needsFrame: false, // whether some callback runs only when the browser renders a frame
    contentChanges: 0, // counts changes to text and children
    edits: 0, // counts all changes, also those to attributes
    runCount: 0, // counts the runs that were waited for, except for animation frames
    growthCount: 0, // counts the changes in which a node grew
    clockOffset: 0, // how many milliseconds the page's clock is ahead of real time
    requestCount: 0, // counts the calls of `fetch` and XMLHttpRequest
  };
  // Task sources that never ended on earlier pages: name → `EndlessSource`, as in readiness_stats.py.
  let endlessSources = {};
  let lastRunSource = null;
  let lastRunAt = 0;
  let lastSlowTimer = null;
  let lastGrowthAt = 0;
  let wakeUp = () => {};
  let channel = null;
  // Timers stand still until this time, because timer_hooks.js is holding requests back.
  let pausedUntil = 0;
  const waits = new Map(); // cause → the seconds waited for it since the last status

  // Tabs are reused, so clear what the previous page left, and restore the storage of the signed-in session.
  if (window === top && !document.referrer && performance.getEntriesByType("navigation")[0]?.type === "navigate") {
    try {
      window.name = "";
      sessionStorage.clear();
      Object.assign(sessionStorage, globalThis.signedInStorage?.[location.origin]);
    } catch {}
  }

  const absoluteUrl = (url) => URL.parse(url, document.baseURI);
  const sourceThatRanWithin = (milliseconds) => (now() - lastRunAt < milliseconds ? lastRunSource : null);

  // Task sources and their operations

  // A timer's source also has a `callSite`: a second source, which stands for the same code with any delay.
  // `requestPath` is the path that the source last requested.
  function taskSourceNamed(name, callSite) {
    if (!taskSources.has(name)) taskSources.set(name, { name, callSite, runs: 0, requestPath: "", changedContent: false });
    return taskSources.get(name);
  }

  function addOperation(id, operation) {
    const { source } = operation;
    const isFirstRun = !source.runs && (source.callSite?.runs ?? 0) < 3;
    const waitingSince = Math.max(now(), pausedUntil);
    operations.set(id, { ...operation, id, isFirstRun, waitingSince, dueAt: waitingSince + operation.delay });
  }

  // The run may give an idle loop of animation frames something to do, so the loop is waited for again.
  function countRun() {
    state.runCount++;
    for (const { source } of operations.values()) source.idleFrameTime = 0;
  }

  // Handlers for the reports of hooks.js that carry text. Every argument is a string.
  const textHandlers = {
    // `mode` is "once", "repeats", or "string" for a timer that was given a string of code.
    timerStarted(id, delay, mode, code, stack) {
      if (delay > maxTimerDelay) {
        longTimers.set(id, { id, delay: +delay, dueAt: Math.max(now(), pausedUntil) + +delay });
        return;
      }
      const callSite = callSites.nameOf(code, stack);
      const source = taskSourceNamed(`${callSite}/${delay}`, taskSourceNamed(callSite));
      // Short delays are often random, as when text is typed out, so they share one description.
      const timerName = delay < 100 ? "short timers" : `a timer of ${Math.round(delay) / 1000} s`;
      source.describe ??= () => `${TIMER_NAMES[id.replace(/\d+/, "")] ?? timerName} from ${callSites.placeOf(code, stack)}`;
      addOperation(id, { kind: "timer", delay: +delay, mode, source });
      // hooks.js cannot see a string of code run, so assume that it runs on time.
      if (mode === "string") sleep(+delay).then(() => textHandlers.operationRan(id));
    },
    asyncCallStarted(id, name, code, stack) {
      const source = taskSourceNamed(`${name.split("?")[0]} ${callSites.nameOf(code, stack)}`);
      source.describe ??= () => `a call of ${name.split(" ")[0]}() from ${callSites.placeOf(code, stack)}`;
      addOperation(id, { kind: "asyncCall", source, startedBy: sourceThatRanWithin(CALL_ATTRIBUTION_MS) });
    },
    // Ids and tokens in the URL differ from page to page, so they are left out of the name and the path.
    connectionOpened(id, type, url) {
      const address = absoluteUrl(url);
      const name = address?.protocol.match(/^(http|ws)/) ? address.host + address.pathname : "inline";
      const source = taskSourceNamed(`${type} ${name.replace(/\w*\d\w*/g, "0")}`);
      source.describe = () => `a message from the ${source.name}`;
      if (name !== "inline") source.requestPath = (address.pathname + address.search).replace(/[\w.-]{10,}/g, "");
      addOperation(id, { kind: "connection", mode: "repeats", messagesSent: 0, source });
    },
    messageSent(id) {
      const connection = operations.get(id);
      if (!connection) return;
      connection.awaitsReply = true;
      connection.messagesSent++;
      // Only the first messages restart the wait for a reply, so that a heartbeat cannot extend it for ever.
      if (connection.messagesSent <= 3) connection.sentAt = now();
    },
    operationRan(id) {
      const operation = operations.get(id);
      if (!operation) {
        if (longTimers.delete(id)) countRun();
        lastRunSource = null;
        return;
      }
      const { source } = operation;
      if (!id.startsWith("frame") && isAwaited(operation)) countRun();
      source.runs++;
      if (source.callSite) source.callSite.runs++;
      Object.assign(operation, { isFirstRun: false, awaitsReply: false, waitingSince: now(), dueAt: now() + operation.delay });
      lastRunSource = operation.startedBy ?? source;
      lastRunAt = now();
      if (operation.kind === "timer" && operation.delay >= MIN_SLIDE_MS) lastSlowTimer = { source, ranAt: now() };
      if (operation.mode !== "repeats") operations.delete(id);
      wakeUp();
    },
    operationEnded(id) {
      longTimers.delete(id);
      operations.delete(id);
      wakeUp();
    },
    // The pause is waited for like the timer whose requests are held, as if that had yet to run.
    requestsHeld(pause) {
      const { describe, runs = 0 } = lastRunSource ?? {};
      for (const operation of operations.values()) {
        operation.dueAt += +pause;
        operation.waitingSince += +pause;
      }
      for (const timer of longTimers.values()) timer.dueAt += +pause;
      state.clockOffset -= +pause;
      const source = taskSourceNamed("held requests", taskSourceNamed("held requests' call site"));
      source.describe = () => `a request to be due, after ${describe?.() ?? "a timer"}`;
      addOperation("held", { kind: "timer", delay: +pause, mode: "once", source });
      operations.get("held").isFirstRun = runs <= 1;
      pausedUntil = now() + +pause;
    },
    requestsReleased: () => textHandlers.operationEnded("held"),
    requestSent(id, url) {
      state.requestCount++;
      const source = sourceThatRanWithin(CALL_ATTRIBUTION_MS);
      if (source) source.requestPath = absoluteUrl(url)?.pathname ?? "";
      requestSources.set(id, source);
      openRequests.add(id);
    },
    // What the page does with a response counts as the work of the source that made the request.
    responseReceived(id, hasEnded) {
      if (hasEnded === "true") openRequests.delete(id);
      lastRunSource = requestSources.get(id);
      lastRunAt = now();
    },
    pageScrollListenerAdded() {
      state.listensToPageScroll = true;
    },
    firstInputAwaited() {
      state.awaitsFirstInput = true;
    },
    frameNeeded() {
      state.needsFrame = true;
    },
    customStateAdded: (name) => state.customStates.add(name),
    cssInserted: (...parts) => state.insertedCss.push(parts.join("\0")),
    windowOpened(url) {
      const address = absoluteUrl(url);
      if (address) state.routes.add(address.href);
    },
  };
  // Handlers for the reports of hooks.js that carry an element.
  const elementHandlers = {
    shadowRootAttached: (child) => addRoot(child.parentNode),
    styleSheetEdited: (element) => state.editedStyleElements.add(element),
    scrollListenerAdded: (element) => state.scrollListeners.add(element),
    intersectionObserved: (element) => state.observedElements.add(element),
  };
  // hooks.js sends this event once, to hand over the node on which it dispatches all of its reports.
  addEventListener(
    "snapshot-crawler",
    ({ relatedTarget }) => {
      channel = relatedTarget;
      for (const name in textHandlers)
        channel.addEventListener(name, (event) => textHandlers[name](...event.detail.split("\0")));
      for (const name in elementHandlers) channel.addEventListener(name, (event) => elementHandlers[name](event.submitter));
      channel.addEventListener("fontCreated", (event) => state.fonts.push(event.detail));
    },
    { once: true },
  );

  // Sends a command to timer_hooks.js.
  const sendCommand = (name, ...args) => channel?.dispatchEvent(new CustomEvent(name, { detail: args.join(" ") }));

  // Changes to the DOM

  const observer = new MutationObserver(recordMutations);
  const observe = (root) =>
    observer.observe(root, { subtree: true, childList: true, characterData: true, attributes: true });
  function addRoot(root) {
    state.roots.set(root.host, root);
    observe(root);
  }
  // Observing starts once the HTML is parsed, because the parser's own insertions are not changes by the page.
  if (document.readyState === "loading") document.addEventListener("readystatechange", () => observe(document), { once: true });
  else observe(document);

  const isContent = (node) => !/^(SCRIPT|STYLE|LINK|META|#comment)$/.test(node.nodeName);
  function recordMutations(records) {
    // Node → children added minus children removed. The value is undefined if only attributes changed.
    const childDeltas = new Map();
    for (const { type, target, addedNodes, removedNodes } of records) {
      const node = type === "characterData" ? target.parentNode : target;
      if (!node || !isContent(node) || node === document.head) continue;
      const movesSlides = type !== "characterData" && carousels.isMovingPart(node) && [...addedNodes, ...removedNodes].every(carousels.isMovingPart);
      if (movesSlides && now() - lastSlowTimer?.ranAt < 2 * CHANGE_ATTRIBUTION_MS) lastSlowTimer.source.callSite.movesSlides = true;
      // A carousel that loops moves its slides from one end to the other, which adds no content.
      if (type === "attributes" || movesSlides) {
        if (!childDeltas.has(node)) childDeltas.set(node, undefined);
        continue;
      }
      const added = [...addedNodes].filter(isContent);
      const removed = [...removedNodes].filter(isContent);
      if (type === "childList" && !added.length && !removed.length) continue;
      childDeltas.set(node, (childDeltas.get(node) ?? 0) + added.length - removed.length);
    }
    let source = sourceThatRanWithin(CHANGE_ATTRIBUTION_MS);
    if (source?.isBackground || source?.ranBeforeClick) source = null;
    for (const [node, childDelta] of childDeltas) recordNodeChange(node, childDelta, source);
    wakeUp();
  }

  // A loop of animation frames has always just run. It must not get the credit for what a click changes, or later
  // pages would wait for it.
  function noteLoopsBeforeClick() {
    for (const { kind, delay, source } of operations.values())
      if (kind === "timer" && delay === FRAME_MS && source.runs * FRAME_MS > START_UP_MS) source.ranBeforeClick = true;
  }
  addEventListener("click", noteLoopsBeforeClick, true);

  // Records a change, and whether the node "grew": it has more children, or longer text, than ever before.
  // Content that is still arriving grows. A clock or a slide show keeps changing, but does not grow.
  function recordNodeChange(node, childDelta, source) {
    // Up to three letters, such as a clock's "PM", do not count as growth.
    const previous = nodeChanges.get(node) ?? { count: 0, maxLetters: 3, children: 0, maxChildren: 0 };
    const change = { ...previous, count: previous.count + 1, changedAt: now(), source, run: source?.runs };
    nodeChanges.set(node, change);
    state.edits++;
    if (source) source.hasEdited = true;
    if (childDelta === undefined) return;
    state.contentChanges++;
    change.contentChanged = true;
    change.children += childDelta;
    change.maxChildren = Math.max(change.children, previous.maxChildren);
    const letters = node.firstElementChild ? "" : node.textContent.replace(/\P{L}/gu, "");
    change.maxLetters = Math.max(letters.length, previous.maxLetters);
    change.firstLetters = letters.slice(0, 20);
    if (node.firstElementChild) change.grew = change.maxChildren > previous.maxChildren || !previous.contentChanged;
    else change.grew = change.maxLetters > previous.maxLetters && letters.startsWith(previous.firstLetters ?? "");
    if (change.grew) {
      lastGrowthAt = change.grewAt = now();
      state.growthCount++;
    }
    if (source) source.changedContent = true;
  }

  // Waiting

  const sleep = (delay) => scheduler.postTask(() => {}, { delay });
  // Resolves to true once every task that the page has queued, for example through a MessageChannel, has run. Resolves
  // to false if that takes too long.
  const queuedTasksDone = () => Promise.race([scheduler.postTask(() => true, { priority: "background" }), sleep(150).then(() => false)]);

  // Waits for the queued tasks, and returns whether the page is still working through them, as a framework does for a
  // while on a busy machine. A page that never runs out of tasks is waited for only once.
  let busyChecksInRow = 0;
  async function isStillWorking() {
    busyChecksInRow = (await queuedTasksDone()) ? 0 : busyChecksInRow + 1;
    return busyChecksInRow > 0 && busyChecksInRow <= MAX_BUSY_CHECKS;
  }

  // Scroll handlers and observers run only when the browser renders a frame. A busy machine is slow to render one,
  // and a hidden page renders none.
  let lastFrameArrived = true;
  async function nextFrame() {
    let timeout = window === top ? 3000 : 1000;
    if (!lastFrameArrived || document.hidden) timeout = 200;
    lastFrameArrived = Boolean(await Promise.race([new Promise(requestAnimationFrame), sleep(timeout)]));
    await queuedTasksDone();
  }

  // Returns the source, or else its call site, if that never ended on earlier pages.
  function knownEndlessSource(source) {
    const known = [source, source.callSite].find((candidate) => candidate && endlessSources[candidate.name]);
    const path = known && endlessSources[known.name].requestPath;
    const requestsOtherPath = path && source.requestPath && source.requestPath !== path;
    return requestsOtherPath ? undefined : known;
  }

  // Whether the operation's source never ended on earlier pages, and has had the runs that brought content there.
  function isKnownEndless({ kind, source, delay, awaitsReply, sentAt }) {
    // A connection that was idle on one page may be sent a request on the next.
    if (awaitsReply && now() - sentAt < replyTimeout) return false;
    const known = knownEndlessSource(source);
    if (!known) return false;
    if (kind === "timer" && known.runs < Math.floor(START_UP_MS / Math.max(delay, FRAME_MS))) return false;
    const { usefulRuns } = endlessSources[known.name];
    if (usefulRuns === 0) return true;
    // A source that has brought no content on this page yet gets extra runs.
    return known.runs >= (source.changedContent ? usefulRuns : 2 * usefulRuns + 2);
  }
  // Whether this is a connection that has delivered content and has been silent since.
  const isFinishedConnection = ({ kind, source, awaitsReply, waitingSince }) =>
    kind === "connection" && source.changedContent && !awaitsReply && now() - waitingSince > nextMessageTimeout;
  // Whether this timer has moved a carousel on, and has changed nothing else.
  const isSlideTimer = ({ kind, delay, source }) => kind === "timer" && delay >= MIN_SLIDE_MS && source.callSite.movesSlides && !source.changedContent;
  // Whether this is a loop of animation frames that fast_forward.js has run for long enough, with no result.
  const isIdleFrameLoop = ({ source }) => source.idleFrameTime >= maxTimerDelay;
  const isAwaited = (operation) =>
    !isKnownEndless(operation) && !isFinishedConnection(operation) && !isSlideTimer(operation) && !isIdleFrameLoop(operation) && !operation.source.isBackground;
  const awaitedOperations = () => [...operations.values()].filter(isAwaited);
  const hasPendingOperation = (source) => [...operations.values()].some((operation) => operation.source === source);
  const isLateTimer = ({ kind, waitingSince, delay }) => kind === "timer" && now() - waitingSince > delay + LATE_MS;
  const shortTimers = () => awaitedOperations().filter(({ kind, mode, delay }) => kind === "timer" && mode !== "repeats" && delay <= 500);

  const documentAndShadowRoots = () => [document, ...[...state.roots.values()].filter((root) => root.host.isConnected)];

  // Only an element's first animation is waited for. An element that is animated again and again, as in a carousel,
  // is not new content that is appearing.
  const animationDeadlines = new WeakMap();
  function isAwaitedAnimation(animation) {
    const { endTime, localTime } = animation.effect?.getComputedTiming() ?? {};
    const target = animation.effect?.target;
    const endsSoon = endTime - localTime <= maxTimerDelay;
    if (animation.playState !== "running" || !target || !endsSoon) return false;
    // The `animationend` event is sent only when a frame is rendered.
    state.needsFrame = true;
    if (!animationDeadlines.has(target)) animationDeadlines.set(target, now() + endTime - localTime + 1000);
    return now() < animationDeadlines.get(target);
  }
  addEventListener("animationstart", textHandlers.frameNeeded, true);
  const awaitedAnimations = () => documentAndShadowRoots().flatMap((root) => root.getAnimations().filter(isAwaitedAnimation));
  // Whether an animation is running whose rest cannot be skipped.
  function hasBlockingAnimation() {
    const animations = awaitedAnimations();
    return animations.length > 0 && !fastForward.skippableTime(awaitedOperations(), animations);
  }

  const canScroll = (element) => element.scrollHeight > element.clientHeight + 4 && element.clientHeight > 40;

  // Returns the state of this frame. `FrameStatus` in frame_status.py explains each field.
  // `isQuiet` is false if the frame may still have tasks to run, so that no timer may run early.
  function status(knownEndlessSources, isQuiet = true) {
    endlessSources = knownEndlessSources;
    // The browser requests fonts and background images only during layout, so force one.
    document.documentElement?.getBoundingClientRect();
    for (const element of document.querySelectorAll("[onscroll]")) {
      if (element === document.body) state.listensToPageScroll = true;
      else state.scrollListeners.add(element);
    }
    // An idle loop of frames that has ended is waited for again if it starts anew.
    for (const source of taskSources.values()) if (source.idleFrameTime && !hasPendingOperation(source)) source.idleFrameTime = 0;
    const awaited = awaitedOperations();
    const isNewTimer = (operation) => operation.kind === "timer" && operation.isFirstRun && !isLateTimer(operation);
    const animations = awaitedAnimations();
    const runsInRealTime = (operation) => operation.kind === "timer" && !fastForward.canRunEarly(operation);
    const timesLeft = awaited.map((operation) => (runsInRealTime(operation) ? Math.max(operation.dueAt - now(), 0) : 0));
    const waitsSoFar = [...waits];
    waits.clear();
    return {
      isBusy: awaited.length > 0 || animations.length > 0,
      skippableMs: isQuiet ? fastForward.skippableTime(awaited, animations) : 0,
      secondsToNextTimer: timesLeft.length && !animations.length ? Math.min(...timesLeft) / 1000 : 0,
      runCount: state.runCount,
      waits: waitsSoFar,
      hasNewTimer: awaited.some(isNewTimer),
      readyState: document.readyState,
      secondsSinceGrowth: lastGrowthAt ? (now() - lastGrowthAt) / 1000 : null,
      edits: state.edits,
      hasBackgroundWork: operations.size > 0 || [...longTimers.values()].some(({ delay }) => delay < 60_000),
      sources: sourceReport.make(false),
      awaitsFirstInput: state.awaitsFirstInput,
      reactsToScrolling:
        state.listensToPageScroll ||
        state.observedElements.size > 0 ||
        [...state.scrollListeners].some((element) => canScroll(element) || element.scrollWidth > element.clientWidth + 4),
    };
  }

  // Returns the operation that the frame has to wait for, unless there is none or the wait can be skipped.
  function blockingOperation() {
    const awaited = awaitedOperations();
    if (fastForward.skippableTime(awaited)) return undefined;
    return awaited.find((operation) => !fastForward.canRunEarly(operation)) ?? awaited.sort((a, b) => a.dueAt - b.dueAt)[0];
  }

  // Waits until the frame has nothing to do in two checks in a row, or for `timeout` milliseconds. Returns its status.
  async function waitUntilIdle(knownEndlessSources, timeout) {
    endlessSources = knownEndlessSources;
    const deadline = now() + timeout;
    let idleChecks = 0;
    while (idleChecks < 2 && now() < deadline) {
      const changesBefore = state.contentChanges;
      const startedAt = now();
      const operation = blockingOperation();
      let cause = "scripts and rendering";
      if (operation) {
        cause = operation.source.describe();
        await Promise.race([new Promise((resolve) => (wakeUp = resolve)), sleep(100)]);
      } else if (idleChecks && hasBlockingAnimation()) {
        cause = "an animation";
        idleChecks = -1; // This check does not count as idle.
        await sleep(50);
      } else if (idleChecks && (state.needsFrame || state.observedElements.size)) {
        await nextFrame();
      }
      const isWorking = await isStillWorking();
      waits.set(cause, (waits.get(cause) ?? 0) + (now() - startedAt) / 1000);
      // While an endless source such as a clock is running, only growth counts as a change.
      const ignoresChanges = operations.size > 0 && now() - lastGrowthAt > 50;
      const hasChanged = changesBefore !== state.contentChanges && !ignoresChanges;
      if (blockingOperation() || hasChanged || isWorking) idleChecks = 0;
      else idleChecks++;
    }
    const result = status(knownEndlessSources, idleChecks === 2);
    return { ...result, isBusy: result.isBusy || idleChecks < 2 };
  }

  // Makes a single-page application show `url`, with the events that the browser's Back button would send.
  function changeRoute(url) {
    const oldURL = location.href;
    nodeChanges.clear();
    requestSources.clear();
    state.routes.clear();
    for (const source of taskSources.values()) if (!hasPendingOperation(source)) source.runs = 0;
    scrollTo({ top: 0, behavior: "instant" });
    history.pushState(null, "", url);
    dispatchEvent(new PopStateEvent("popstate"));
    if (oldURL.split("#")[0] === url.split("#")[0]) dispatchEvent(new HashChangeEvent("hashchange", { oldURL, newURL: url }));
  }

  // Call this on a page that is ready. Later waits then ignore long timers, and the loops that are running already.
  function waitOnlyForTimersUpTo(milliseconds) {
    for (const { kind, source } of operations.values()) if (kind === "timer" && source.runs > 2) source.isBackground = true;
    maxTimerDelay = Math.min(maxTimerDelay, milliseconds);
    for (const [id, { kind, delay, dueAt }] of operations) {
      if (kind !== "timer" || delay <= maxTimerDelay) continue;
      operations.delete(id);
      longTimers.set(id, { id, delay, dueAt });
    }
  }

  // Whether the page is empty, or shows a message such as "Loading".
  function looksUnfinished() {
    const text = document.body?.innerText.trim() ?? "";
    const isEmpty = !text && !document.querySelector("img, canvas, svg, video, iframe, frame") && !state.roots.size;
    return isEmpty || (text.length < 2000 && /^\W*(loading|please wait|(正在|数据)?加载中?|请稍[候后等]).{0,12}$/im.test(text));
  }

  // When a link to a new window is clicked, record its URL and open no window.
  addEventListener("click", (event) => {
    const link = event.composedPath().find((node) => node.matches?.("a[href]"));
    if (!link) return;
    const target = link.target || document.querySelector("base[target]")?.target;
    if (target === "_blank" && !event.defaultPrevented) {
      event.preventDefault();
      textHandlers.windowOpened(link.href);
    }
  });

  return {
    state,
    waitUntilIdle,
    operations,
    longTimers,
    nodeChanges,
    awaitedOperations,
    hasPendingOperation,
    isLateTimer,
    isKnownEndless,
    knownEndlessSource,
    sendCommand,
    status,
    changeRoute,
    waitOnlyForTimersUpTo,
    looksUnfinished,
    addRoot,
    documentAndShadowRoots,
    canScroll,
    sleep,
    nextFrame,
    shortTimers,
    hasOpenRequest: () => openRequests.size > 0,
    awaitedAnimations,
    FRAME_MS,
  };
})();
