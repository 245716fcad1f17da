// Finds the controls that `discover` may click, and the button for a list's next page. It clicks nothing itself.
if (!Object.hasOwn(globalThis, "discovery")) globalThis.discovery = (() => {
  const { describe, queryAll, isVisible, isDisabled, isPressable, isField, hasPointer, linkElements } = elements;
  const { lineage, textOf, labelOf, hintsOf, classOf } = elements;
  const ROW = "tr, [role=row]";
  // The controls of a header only sort or filter the same rows.
  const HEADER = "thead, [role=columnheader]";
  const NEXT_LABEL = /^[^\p{L}]*((go to )?next( page)?|[下后後]一?[页頁]|次へ|次のページ|(load|show|view|see) more( \w+)?|(点击)?(加载|显示|查看)更多)[^\p{L}]*$|^[>›]$/iu;
  const NEXT_NAME = /(^|[\s_-])next([\s_-]|$)|(arrow|chevron|angle)-?right/i;
  const TAB_NAME = /(^|[\s_-])tabs?([_-]+(tab|title|item|nav|bar|link|wrapper))*(\s|$)/i;
  const CURRENT_NAME = /(^|[\s_-])(active|current|curr?|selected|on|this)(\s|$)/i;

  // Whether a click follows an ordinary link, which the crawl finds without clicking.
  function isLink(element) {
    const link = element.closest("a[href]");
    const target = link?.getAttribute("href").trim() ?? "";
    if (/^(#?$|javascript:)/i.test(target)) return false;
    // An anchor such as `#2` that names nothing on show is there for a handler.
    return !/^#[^/!]/.test(target) || isVisible(document.getElementById(target.slice(1)) ?? document.getElementsByName(target.slice(1))[0]);
  }
  const isNumber = (element) => /^\d+$/.test(textOf(element));
  const pressableElements = () =>
    queryAll("*").filter((element) => (isPressable(element) || element.matches("[role=tab]")) && isVisible(element) && !isField(element));

  // Returns the element around a pager's button that also holds its page numbers.
  function pagerAround(element) {
    const holdsNumbers = (holder) => textOf(holder).length < 200 && [...holder.querySelectorAll("*")].some(isNumber);
    const isNamedPager = (holder) => /pag(er|ing|ination)|page-?(bar|nav|box|list)/i.test(`${classOf(holder)} ${holder.ariaLabel}`) && textOf(holder).length < 200;
    const holders = lineage(element).slice(1, 4).filter((holder) => holder !== document.body);
    return holders.findLast(isNamedPager) ?? holders.slice(0, 2).find(holdsNumbers);
  }

  function findNext(pressable) {
    const byLabel = pressable.filter((element) => [textOf(element), element.ariaLabel, element.title].some((name) => NEXT_LABEL.test(name ?? "")));
    const byIcon = pressable.filter((element) => !textOf(element) && NEXT_NAME.test(hintsOf(element)) && pagerAround(element));
    // A button that each row has, such as "Show more", does not turn the page.
    const single = byLabel.length > 2 ? [] : byLabel;
    const named = byLabel.find(pagerAround) ?? byIcon[0] ?? single[0];
    if (named) return named;
    // Without such a button, the next page is the number after the current one.
    for (const holder of new Set(pressable.filter(isNumber).map(pagerAround).filter(Boolean))) {
      const isCurrent = (element) => isNumber(element) && (element.matches("[aria-current]") || CURRENT_NAME.test(classOf(element)));
      const current = [...holder.querySelectorAll("*")].find(isCurrent);
      const following = current && pressable.find((element) => holder.contains(element) && textOf(element) === `${+textOf(current) + 1}`);
      if (following) return following;
    }
    return null;
  }

  function nextButton() {
    const button = findNext(pressableElements());
    return button && !isLink(button) && !button.querySelector("a[href]:not([href^='#'], [href^=javascript])") ? describe([button]) : [];
  }

  // A handler on a table's row cannot be seen, and the row often has no pointer cursor.
  const isDataRow = (element) => element.childElementCount > 1 && !element.querySelector("th:not(:first-child), [role=columnheader], table");
  const sendsForm = (element) => Boolean(element.form) && element.type !== "button";
  // Some sites put a whole page into one form, so the rows and menus in a form are still clicked.
  const isPartOfForm = (element) => element.closest("label") || (element.closest("form") && !element.closest(`${ROW}, li, a, [role=tab]`));
  const groupOf = (element) => lineage(element).slice(0, 3).map((node) => `${node.localName}.${node.classList[0] ?? ""}`).join(" ");

  // A control and its wrapper may both look pressable. They are one control, and not a command that is repeated.
  // The wrapper is kept, because its hints include those of its parts. A tab is kept for its role.
  function withoutDoubles(found) {
    const kept = new Set(found);
    for (const element of found) {
      const wrapper = lineage(element).slice(1).find((node) => kept.has(node));
      if (wrapper && textOf(element) && textOf(wrapper) === textOf(element)) kept.delete(element.matches("[role=tab]") ? wrapper : element);
    }
    return [...kept];
  }

  // `Candidate` in discover.py explains each field.
  function candidates() {
    const pressable = pressableElements();
    const next = findNext(pressable);
    const pager = next && (pagerAround(next) ?? next);
    const rows = queryAll(ROW).filter((row) => isVisible(row) && isDataRow(row) && (hasPointer(row) || ![...row.querySelectorAll("a")].some(isLink)));
    const isWanted = (element) =>
      !(isLink(element) || isDisabled(element) || sendsForm(element) || isPartOfForm(element) || pager?.contains(element) || element.closest(HEADER));
    const elements = withoutDoubles([...new Set([...rows, ...pressable])].filter(isWanted));
    const labelCounts = Map.groupBy(elements, labelOf);
    const isRepeated = (element) => labelCounts.get(labelOf(element)).length > 1 && labelOf(element).length <= 20;
    // Each command of a list's rows is a group of its own, so that its members are told apart by their rows.
    const commandOf = (element) => (isRepeated(element) ? labelOf(element) || hintsOf(element).replace(/\S*\d\S*/g, "") : "");
    const groups = Map.groupBy(elements, (element) => `${groupOf(element)} ${commandOf(element)}`);
    return [...groups].flatMap(([group, members]) =>
      describe(members).map((control, i) => {
        const element = members[i];
        const row = element.closest(ROW);
        const isPicture = [element, ...element.querySelectorAll("img")].some((image) => image.localName === "img" && image.width > 48);
        const isInRow = row && row !== element && (!control.label || (control.label.length <= 12 && element.matches("button, input, [role=button]")));
        // Many libraries give their tabs no role, only a class.
        const isNamedTab = members.length > 1 && lineage(element).slice(0, 2).some((node) => TAB_NAME.test(classOf(node)));
        return { ...control, group, is_tab: control.is_tab || isNamedTab, is_command: !isPicture && element !== row && Boolean(isRepeated(element) || isInRow) };
      }),
    );
  }

  return {
    candidates,
    nextButton,
    // A select in a row of a list sets a value, and is not a menu.
    jumpMenus: () =>
      describe(queryAll("select:not([multiple], :disabled)").filter((select) => isVisible(select) && !(select.closest(ROW)?.childElementCount > 2))),
    links: () => linkElements().map((link) => [link.href, labelOf(link), hintsOf(link)]),
  };
})();
