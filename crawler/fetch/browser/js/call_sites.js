// Names the place in a page's code that started a timer or a call, from the callback's code and the stack.
globalThis.callSites ??= (() => {
  const hash = (text) => {
    let value = 0;
    for (let i = 0; i < text.length; i++) value = (Math.imul(value, 31) + text.charCodeAt(i)) | 0;
    return value.toString(36);
  };

  // How many stack frames are needed to identify a callback. Usually its code is enough. But a promise's resolver,
  // or the wrapper that a framework puts around every callback, has the same code wherever it is used.
  function identifyingFrameCount(code, frames) {
    if (!code || code.includes("[native code]")) return 3;
    const isWrapper = /\barguments\b/.test(code);
    if (!isWrapper) return 0;
    const fileOf = (frame) => frame.replace(/.*?(https?:|blob:)|:\d+:\d+\)?$/g, "");
    const firstOutsideWrapper = frames.findIndex((frame) => fileOf(frame) !== fileOf(frames[0]));
    return firstOutsideWrapper === -1 ? frames.length : firstOutsideWrapper + 1;
  }

  // Names the place in the code that started an operation. The same code must get the same name on every page,
  // so numbers in the code and positions inside the HTML are left out.
  const namesByCode = new Map();
  function nameOf(code, stack) {
    if (namesByCode.has(code)) return namesByCode.get(code);
    const frames = stack.split("\n").slice(1).filter((frame) => /https?:|blob:/.test(frame));
    const pageUrl = location.href.split("#")[0];
    const positions = frames
      .slice(0, identifyingFrameCount(code, frames))
      .map((frame) => (frame.includes(`${pageUrl}:`) ? "" : frame.replace(/.*\//, "")));
    const name = hash(code.replace(/\d+/g, "") + positions.join());
    if (frames.length && !positions.length) namesByCode.set(code, name);
    return name;
  }

  // Returns the script and the line that started an operation, for people to read.
  function placeOf(code, stack) {
    const frames = stack.split("\n").slice(1).filter((frame) => /https?:/.test(frame));
    const frame = frames[Math.max(identifyingFrameCount(code, frames) - 1, 0)] ?? frames.at(-1);
    if (!frame || frame.includes(`${location.href.split("#")[0]}:`)) return "the page's own script";
    const [, address, line] = frame.match(/(https?:.*):(\d+):\d+\)?$/) ?? [];
    return address ? `${address.split(/[?#]/)[0]}:${line}` : "a script";
  }

  return { nameOf, placeOf };
})();
