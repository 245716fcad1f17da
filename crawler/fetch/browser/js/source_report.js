// Reports what later pages can learn from this one: which task sources brought content, and which never ended.
// tracker.js explains the terms.
globalThis.sourceReport ??= (() => {
  const { operations, nodeChanges, FRAME_MS, awaitedOperations, hasPendingOperation, isLateTimer, isKnownEndless, knownEndlessSource } = tracker;
  const now = () => performance.now();

  // Returns, for each task source, how many runs it needed to make its last lasting change.
  function countUsefulRuns() {
    const usefulRuns = new Map();
    for (const { source, run, count, changedAt, contentChanged, grew } of nodeChanges.values()) {
      if (!source) continue;
      const isRecent = run >= source.runs - 1 || now() - changedAt < 1000;
      const keepsChanging = count > 1 && isRecent && hasPendingOperation(source);
      const timerDelay = source.name.split("/")[1];
      const isSlideShow = !contentChanged && timerDelay >= 500;
      let runs = run;
      // A live feed is worth its first few items. A clock is worth none.
      if (keepsChanging) runs = grew ? 3 : 0;
      else if (isSlideShow) runs = 0;
      usefulRuns.set(source, Math.max(usefulRuns.get(source) ?? 0, runs));
    }
    return usefulRuns;
  }

  // A pending timer that never ran with this delay may get a new delay each time, so its call site is reported.
  const sourceToReport = (source) => (source.runs || !source.callSite ? source : source.callSite);

  // A timer shows that it is endless only by running, for about a second or more. One that is pending for another
  // reason, such as a busy page that leaves it no turn, would run and end on other pages.
  function seemsEndless(operation) {
    if (operation.kind !== "timer") return true;
    return !isLateTimer(operation) && sourceToReport(operation.source).runs * Math.max(operation.delay, 100) >= 1000;
  }

  // `SourceReport` in frame_status.py explains each field. `gaveUp` says that the crawler has stopped waiting.
  function make(gaveUp) {
    const usefulRuns = countUsefulRuns();
    const abandoned = gaveUp ? awaitedOperations() : [];
    // The first tick of a clock looks like content, so a single run counts only if it was also the last.
    const useful = [...usefulRuns].filter(([source, runs]) => runs && (source.runs > 1 || !hasPendingOperation(source)));
    function describeEndless({ kind, source, delay }) {
      const reported = sourceToReport(source);
      // A loop of animation frames may draw on a canvas, which is no change to the DOM.
      const isSilent = kind === "timer" && delay !== FRAME_MS && !reported.hasEdited && !reported.requestPath;
      return [reported.name, reported.requestPath, usefulRuns.get(reported) ?? 0, isSilent];
    }
    return {
      useful: useful.map(([source, runs]) => [source.name, runs]),
      endless: abandoned.filter(seemsEndless).map(describeEndless),
      skipped: [...operations.values()]
        .filter((operation) => isKnownEndless(operation) && !operation.source.changedContent)
        .map(({ source }) => knownEndlessSource(source).name),
      hasLateTimer: abandoned.some(isLateTimer),
      isStillGrowing: [...nodeChanges.values()].some(
        ({ source, grew, count, grewAt }) => grew && count > 2 && now() - grewAt < 1500 && hasPendingOperation(source),
      ),
    };
  }

  return { make };
})();
