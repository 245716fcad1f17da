// Clicks controls that are not links, and records the URLs that they lead to.
// No form is submitted, and no other document is loaded.
globalThis.discovery ??= (() => {
  const { routes } = tracker.state;
  const startEntry = { key: navigation.currentEntry.key, state: history.state };
  const hasPointerCursor = (element) => element !== null && getComputedStyle(element).cursor === "pointer";
  const isClickable = (element) =>
    element.matches("button, [role=link], [role=button], [role=tab], [role=menuitem], [onclick], a") ||
    (hasPointerCursor(element) && !hasPointerCursor(element.parentElement));
  const isLink = (element) => !/^(#?$|javascript:)/i.test(element.closest("a[href]")?.getAttribute("href").trim() ?? "");
  const isOutsideForms = (element) => !element.closest("form, label, select, input, textarea") && !element.form;

  function blockSubmit(event) {
    event.preventDefault();
    event.stopImmediatePropagation();
  }
  addEventListener("submit", blockSubmit, true);
  navigation.addEventListener("navigate", (event) => {
    if (event.navigationType !== "traverse" && !event.formData && !event.sourceElement?.matches("form")) routes.add(event.destination.url);
    if (!event.destination.sameDocument) event.preventDefault();
  });

  const candidates = () =>
    tracker
      .documentAndShadowRoots()
      .flatMap((root) => [...root.querySelectorAll("*")])
      .filter((element) => element instanceof HTMLElement && element.checkVisibility() && isClickable(element) && !isLink(element) && isOutsideForms(element));

  // Gives each candidate a key, made of its tag, its text and its position among candidates with the same two.
  // The key stays the same when the page renders again, so that nothing is clicked twice.
  function keyedCandidates() {
    const counts = new Map();
    return candidates().map((element) => {
      const text = (element.innerText || element.ariaLabel || element.title || "").trim().slice(0, 80).toWellFormed();
      const label = `${element.localName} ${text}`;
      counts.set(label, (counts.get(label) ?? 0) + 1);
      return { key: `${counts.get(label)} ${label}`, text, element };
    });
  }

  return {
    listCandidates: () => keyedCandidates().map(({ key, text }) => [key, text]),
    click: (key) => keyedCandidates().find((candidate) => candidate.key === key)?.element.click(),
    // Routers listen for popstate. Going back sends it, if the click added a history entry. If the click replaced
    // the entry instead, the event has to be sent from here.
    async returnToStart(url) {
      if (navigation.currentEntry.key !== startEntry.key) {
        await navigation.traverseTo(startEntry.key).committed.catch(() => {});
        return;
      }
      history.replaceState(startEntry.state, "", url);
      dispatchEvent(new PopStateEvent("popstate", { state: startEntry.state }));
      dispatchEvent(new HashChangeEvent("hashchange"));
    },
    status: () => ({ url: location.href, routes: [...routes] }),
  };
})();
