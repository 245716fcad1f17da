// Clicks things that are not links, to see where they lead. Nothing is submitted, and no other page is loaded.
globalThis.discovery ??= (() => {
  const { routes } = tracker.state;
  const start = { key: navigation.currentEntry.key, state: history.state };
  const pointer = (element) => element && getComputedStyle(element).cursor === "pointer";
  const isClickable = (element) =>
    element.matches("button, [role=link], [role=button], [role=tab], [role=menuitem], [onclick], a") ||
    (pointer(element) && !pointer(element.parentElement));
  const isLink = (element) => !/^(#?$|javascript:)/i.test(element.closest("a[href]")?.getAttribute("href").trim() ?? "");
  const isSafe = (element) => !element.closest("form, label, select, input, textarea") && !element.form;

  addEventListener("submit", (event) => (event.preventDefault(), event.stopImmediatePropagation()), true);
  navigation.addEventListener("navigate", (event) => {
    if (event.navigationType !== "traverse" && !event.formData && !event.sourceElement?.matches("form")) routes.add(event.destination.url);
    if (!event.destination.sameDocument) event.preventDefault();
  });

  const candidates = () =>
    tracker
      .scopes()
      .flatMap((scope) => [...scope.querySelectorAll("*")])
      .filter((element) => element instanceof HTMLElement && element.checkVisibility() && isClickable(element) && !isLink(element) && isSafe(element));

  // Names that outlast a new rendering, so that nothing is clicked twice.
  function named() {
    const seen = new Map();
    return candidates().map((element) => {
      const text = (element.innerText || element.ariaLabel || element.title || "").trim().slice(0, 80).toWellFormed();
      const name = `${element.localName} ${text}`;
      seen.set(name, (seen.get(name) ?? 0) + 1);
      return [`${seen.get(name)} ${name}`, text, element];
    });
  }

  return {
    list: () => named().map(([name, text]) => [name, text]),
    click: (wanted) => named().find(([name]) => name === wanted)?.[2].click(),
    // Routers listen for popstate, whether the click pushed its route or replaced ours.
    async goHome(url) {
      if (navigation.currentEntry.key !== start.key) return void (await navigation.traverseTo(start.key).committed.catch(() => {}));
      history.replaceState(start.state, "", url);
      dispatchEvent(new PopStateEvent("popstate", { state: start.state }));
      dispatchEvent(new HashChangeEvent("hashchange"));
    },
    where: () => ({ url: location.href, routes: [...routes] }),
  };
})();
