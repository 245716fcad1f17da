// Judges, from what hooks.js reports and the DOM shows, whether the page may still add content.
// A "loop" is one source of work: a timer's call site, a socket, a worker. Each time that it runs is a tick.
globalThis.tracker ??= (() => {
  const LONGEST_TIMER = 4000;
  const LINGER = 400; // for a further message, after one that changed the page
  const LONGEST_REPLY = 1500;
  const now = () => performance.now();
  const waits = new Map();
  const loops = new Map();
  const requests = new Map();
  const touched = new Map();
  const later = new Map();
  const state = {
    roots: new Map(), // shadow host → root
    edited: new Set(),
    sources: [],
    states: new Set(),
    fonts: [],
    routes: new Set(),
    scrollers: new Set(),
    watched: new Set(),
    scrolls: false,
    paints: false,
    changes: 0, // to content
    edits: 0, // to anything
    removals: 0,
  };
  let habits = {};
  let cause = null;
  let causeAt = 0;
  let grewAt = 0;
  let wake = () => {};

  if (window === top && !document.referrer && performance.getEntriesByType("navigation")[0]?.type === "navigate")
    try {
      window.name = "";
      sessionStorage.clear();
      Object.assign(sessionStorage, globalThis.signedInStorage?.[location.origin]);
    } catch {}

  const hash = (text) => {
    let value = 0;
    for (let i = 0; i < text.length; i++) value = (Math.imul(value, 31) + text.charCodeAt(i)) | 0;
    return value.toString(36);
  };
  const absolute = (url) => URL.parse(url, document.baseURI);

  // The same code must get the same name on every page, wherever in the HTML it stands.
  function callSite(source, stack) {
    const frames = stack.split("\n").slice(1).filter((frame) => /https?:|blob:/.test(frame));
    const here = location.href.split("#")[0];
    // A promise's resolver, or the wrapper that a framework puts around every callback, says nothing by itself.
    const file = (frame) => frame.replace(/.*?(https?:|blob:)|:\d+:\d+\)?$/g, "");
    const beyondWrapper = () => frames.findIndex((frame) => file(frame) !== file(frames[0])) + 1 || frames.length;
    const depth = !source || source.includes("[native code]") ? 3 : /\barguments\b/.test(source) ? beyondWrapper() : 0;
    const site = frames.slice(0, depth).map((frame) => (frame.includes(`${here}:`) ? "" : frame.replace(/.*\//, "")));
    return hash(source.replace(/\d+/g, "") + site.join());
  }

  function loopNamed(name, family) {
    if (!loops.has(name)) loops.set(name, { name, family, ticks: 0, asked: "", useful: false });
    return loops.get(name);
  }

  function begin(id, wait) {
    const { loop } = wait;
    waits.set(id, { ...wait, isFirst: !loop.ticks && (loop.family?.ticks ?? 0) < 3, since: now() });
  }

  const reports = {
    timer(id, delay, mode, source, stack) {
      if (delay > LONGEST_TIMER) return void later.set(id, +delay);
      const site = callSite(source, stack);
      begin(id, { kind: "timer", delay: +delay, mode, loop: loopNamed(`${site}/${delay}`, loopNamed(site)) });
      if (mode === "unseen") sleep(+delay).then(() => reports.tick(id));
    },
    task(id, name, source, stack) {
      const loop = loopNamed(`${name.split("?")[0]} ${callSite(source, stack)}`);
      begin(id, { kind: "task", loop, parent: now() - causeAt < 8 ? cause : null });
    },
    line(id, kind, url) {
      const address = absolute(url);
      const name = address?.protocol.match(/^(http|ws)/) ? address.host + address.pathname : "inline";
      const loop = loopNamed(`${kind} ${name.replace(/\w*\d\w*/g, "0")}`);
      if (name !== "inline") loop.asked = (address.pathname + address.search).replace(/[\w.-]{10,}/g, "");
      begin(id, { kind: "line", mode: "repeats", sends: 0, loop });
    },
    sent(id) {
      const wait = waits.get(id);
      if (wait) Object.assign(wait, { owed: true }, ++wait.sends <= 3 && { askedAt: now() });
    },
    tick(id) {
      const wait = waits.get(id);
      if (!wait) return void (later.delete(id), (cause = null));
      wait.loop.ticks++;
      if (wait.loop.family) wait.loop.family.ticks++;
      Object.assign(wait, { isFirst: false, owed: false, since: now() });
      [cause, causeAt] = [wait.parent ?? wait.loop, now()];
      if (wait.mode !== "repeats") waits.delete(id);
      wake();
    },
    end(id) {
      later.delete(id);
      waits.delete(id);
      wake();
    },
    ask(id, url) {
      const loop = now() - causeAt < 8 ? cause : null;
      if (loop) loop.asked = absolute(url)?.pathname ?? "";
      requests.set(id, loop);
    },
    answer(id) {
      [cause, causeAt] = [requests.get(id), now()];
    },
    scrolls: () => (state.scrolls = true),
    paints: () => (state.paints = true),
    state: (name) => state.states.add(name),
    source: (...text) => state.sources.push(text.join("\0")),
    route: (url) => absolute(url) && state.routes.add(absolute(url).href),
  };
  const shown = {
    root: (child) => addRoot(child.parentNode),
    edited: (element) => state.edited.add(element),
    scroller: (element) => state.scrollers.add(element),
    watched: (element) => state.watched.add(element),
  };
  addEventListener(
    "snapshot-crawler",
    ({ relatedTarget: channel }) => {
      for (const name in reports)
        channel.addEventListener(name, (event) => reports[name](...event.detail.split("\0")));
      for (const name in shown) channel.addEventListener(name, (event) => shown[name](event.submitter));
      channel.addEventListener("font", (event) => state.fonts.push(event.detail));
    },
    { once: true },
  );

  // Changes

  const observer = new MutationObserver(noteChanges);
  const observe = (root) =>
    observer.observe(root, { subtree: true, childList: true, characterData: true, attributes: true });
  function addRoot(root) {
    state.roots.set(root.host, root);
    observe(root);
  }
  if (document.readyState === "loading") document.addEventListener("readystatechange", () => observe(document), { once: true });
  else observe(document);

  const isContent = (node) => !/^(SCRIPT|STYLE|LINK|META|#comment)$/.test(node.nodeName);
  function noteChanges(records) {
    const gains = new Map();
    for (const { type, target, addedNodes, removedNodes } of records) {
      const node = type === "characterData" ? target.parentNode : target;
      if (!node || !isContent(node) || node === document.head) continue;
      if (type === "attributes") gains.set(node, gains.get(node));
      else {
        const [added, removed] = [addedNodes, removedNodes].map((nodes) => [...nodes].filter(isContent));
        if (type === "childList" && !added.length && !removed.length) continue;
        state.removals += removed.filter((child) => child.nodeType === 1).length;
        gains.set(node, (gains.get(node) ?? 0) + added.length - removed.length);
      }
    }
    const loop = now() - causeAt < 100 ? cause : null;
    for (const [node, gain] of gains) noteChange(node, gain, loop);
    wake();
  }

  // A clock or a slide show keeps changing without ever holding more; content grows.
  function noteChange(node, gain, loop) {
    const past = touched.get(node) ?? { count: 0, letters: 3, children: 0, most: 0 };
    const change = { ...past, count: past.count + 1, at: now(), loop, tick: loop?.ticks };
    touched.set(node, change);
    state.edits++;
    if (gain === undefined) return;
    state.changes++;
    change.isText = true;
    change.children += gain;
    change.most = Math.max(change.children, past.most);
    const letters = node.firstElementChild ? "" : node.textContent.replace(/\P{L}/gu, "");
    Object.assign(change, { letters: Math.max(letters.length, past.letters), start: letters.slice(0, 20) });
    const isLonger = change.letters > past.letters && letters.startsWith(past.start ?? "");
    change.grew = node.firstElementChild ? change.most > past.most || !past.isText : isLonger;
    if (change.grew) grewAt = now();
    if (loop) loop.useful = true;
  }

  // Waiting

  const sleep = (delay) => scheduler.postTask(() => {}, { delay });
  // Runs only once every task that the page has queued, as through a MessageChannel, has run.
  const drained = () => Promise.race([scheduler.postTask(() => {}, { priority: "background" }), sleep(150)]);
  // Scroll handlers and observers run only with a frame. A busy machine is slow to make one; a hidden page makes none.
  let getsFrames = true;
  async function frame() {
    const longest = !getsFrames || document.hidden ? 200 : window === top ? 3000 : 1000;
    getsFrames = Boolean(await Promise.race([new Promise(requestAnimationFrame), sleep(longest)]));
    await drained();
  }

  function isExcused({ loop, owed, askedAt }) {
    // A line that is idle on one page may be asked something on the next.
    if (owed && now() - askedAt < LONGEST_REPLY) return false;
    const ticks = habits[`${loop.name} ${loop.asked}`] ?? habits[loop.name] ?? habits[loop.family?.name];
    return ticks !== undefined && (!ticks || (loop.useful && loop.ticks >= ticks) || loop.ticks >= 2 * ticks + 2);
  }
  const hasAnswered = (wait) => wait.kind === "line" && wait.loop.useful && !wait.owed && now() - wait.since > LINGER;
  const awaited = () => [...waits.values()].filter((wait) => !isExcused(wait) && !hasAnswered(wait));

  const scopes = () => [document, ...[...state.roots.values()].filter((root) => root.host.isConnected)];
  const firstAnimated = new WeakMap();
  // What is animated again and again, as a carousel is, makes no entrance.
  function isEntrance(animation) {
    const { endTime, localTime } = animation.effect?.getComputedTiming() ?? {};
    const target = animation.effect?.target;
    if (animation.playState !== "running" || !target || !(endTime - localTime <= LONGEST_TIMER)) return false;
    // Its end is announced only with a frame.
    state.paints = true;
    if (!firstAnimated.has(target)) firstAnimated.set(target, now() + endTime - localTime + 1000);
    return now() < firstAnimated.get(target);
  }
  addEventListener("animationstart", () => (state.paints = true), true);
  const isAnimating = () => scopes().some((scope) => scope.getAnimations().some(isEntrance));

  function status(known) {
    habits = known;
    // Only layout makes the browser ask for fonts and background images.
    document.documentElement?.getBoundingClientRect();
    for (const element of document.querySelectorAll("[onscroll]"))
      element === document.body ? (state.scrolls = true) : state.scrollers.add(element);
    const pending = awaited();
    return {
      busy: pending.length > 0 || isAnimating(),
      promised: pending.some((wait) => wait.kind === "timer" && wait.isFirst && now() - wait.since < wait.delay + 1000),
      loading: document.readyState,
      grewAgo: grewAt ? (now() - grewAt) / 1000 : null,
      edits: state.edits,
      alive: waits.size > 0 || [...later.values()].some((delay) => delay < 60_000),
      review: review(false),
      scrolls: state.scrolls || state.watched.size > 0 || [...state.scrollers].some(canScroll),
    };
  }
  const canScroll = (element) => element.scrollHeight > element.clientHeight + 4 && element.clientHeight > 40;

  async function settle(known, longest) {
    habits = known;
    const end = now() + longest;
    for (let calm = 0; calm < 2 && now() < end; ) {
      const changes = state.changes;
      if (awaited().length) await Promise.race([new Promise((resolve) => (wake = resolve)), sleep(100)]);
      else if (calm && isAnimating()) (calm = -1), await sleep(50);
      else if (calm && (state.paints || state.watched.size)) await frame();
      await drained();
      const restless = waits.size > 0 && now() - grewAt > 50;
      calm = awaited().length || (changes !== state.changes && !restless) ? 0 : calm + 1;
    }
    return status(known);
  }

  // How many ticks of each loop brought something that then stayed.
  function usefulTicks() {
    const useful = new Map();
    for (const { loop, tick, count, at, isText, grew } of touched.values()) {
      if (!loop) continue;
      const goesOn = count > 1 && (tick >= loop.ticks - 1 || now() - at < 1000) && isPending(loop);
      const isSlideShow = !isText && loop.name.split("/")[1] >= 500;
      const ticks = goesOn ? (grew ? 3 : 0) : isSlideShow ? 0 : tick;
      useful.set(loop, Math.max(useful.get(loop) ?? 0, ticks));
    }
    return useful;
  }
  const isPending = (loop) => [...waits.values()].some((wait) => wait.loop === loop);

  // `gaveUp`: whatever is still awaited has shown that it does not end.
  function review(gaveUp) {
    const useful = usefulTicks();
    const endless = gaveUp ? awaited().map(({ loop }) => (loop.ticks || !loop.family ? loop : loop.family)) : [];
    return {
      useful: [...useful].filter(([loop, ticks]) => ticks && loop.ticks > 1).map(([loop, ticks]) => [loop.name, ticks]),
      asking: [...waits.values()].filter(({ kind, loop }) => kind === "timer" && loop.asked).map(({ loop }) => [loop.name, loop.asked]),
      endless: endless.map((loop) => [loop.name, loop.asked, useful.get(loop) ?? 0]),
      growing: [...touched.values()].some(({ loop, grew, count, at }) => grew && count > 2 && now() - at < 1500 && isPending(loop)),
    };
  }

  function changeRoute(url) {
    const oldURL = location.href;
    touched.clear();
    requests.clear();
    state.routes.clear();
    for (const loop of loops.values()) if (!isPending(loop)) loop.ticks = 0;
    scrollTo({ top: 0, behavior: "instant" });
    history.pushState(null, "", url);
    dispatchEvent(new PopStateEvent("popstate"));
    if (oldURL.split("#")[0] === url.split("#")[0]) dispatchEvent(new HashChangeEvent("hashchange", { oldURL, newURL: url }));
  }

  function looksUnfinished() {
    const text = document.body?.innerText.trim() ?? "";
    const isEmpty = !text && !document.querySelector("img, canvas, svg, video, iframe, frame") && !state.roots.size;
    return isEmpty || (text.length < 2000 && /^\W*(loading|please wait|(正在|数据)?加载中?|请稍[候后等]).{0,12}$/im.test(text));
  }

  // A link to a new window is noted, and no window opened.
  addEventListener("click", (event) => {
    const link = event.composedPath().find((node) => node.matches?.("a[href]"));
    const target = link && (link.target || document.querySelector("base[target]")?.target);
    if (target === "_blank" && !event.defaultPrevented) {
      event.preventDefault();
      reports.route(link.href);
    }
  });

  const shortWork = () => awaited().some((wait) => wait.kind === "timer" && wait.mode !== "repeats" && wait.delay <= 500);
  return { state, settle, status, review, changeRoute, looksUnfinished, addRoot, scopes, canScroll, sleep, frame, shortWork };
})();
