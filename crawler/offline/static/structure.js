// Shows an archive's pages by section, with counts, sorting and a filter. offline/structure.py makes the data.
// In index.html the data is inside the page. In the viewer, `data-source` and `data-page` give the addresses of the
// data and of a page's screen, and `data-marks` that of the pages that the latest crawl has added or changed.
// The choices are kept in the URL's fragment, so Back, reload and bookmarks work.
(async () => {
  const PAGE_SIZE = 100;
  const SECTIONS_AT_FIRST = 30;
  const KINDS = {
    saved: 'In the archive', file: 'Files', earlier: 'From an earlier crawl', gone: 'Gone from the site',
    added: 'Added', changed: 'Changed', warned: 'With warnings', failed: 'Failed', skipped: 'Skipped',
  };
  const SORTS = { depth: 'By depth', url: 'By URL', title: 'By title', newest: 'Newest first', oldest: 'Oldest first' };

  const container = document.querySelector('#structure');
  const { source, marks, page: pageScreen } = container.dataset;
  let data;
  try {
    data = source ? await (await fetch(source)).json() : JSON.parse(document.querySelector('#structure-data').text);
  } catch (error) {
    container.textContent = `The list of pages could not be loaded: ${error.message}`;
    return;
  }
  const { pages } = data;
  const sections = data.sections.map(([name, parent], id) => ({ id, name, parent, children: [], key: '' }));
  for (const section of sections.slice(1)) {
    sections[section.parent].children.push(section);
    section.key = sections[section.parent].key + section.name;
  }
  const sectionsByKey = new Map(sections.map(section => [section.key, section]));

  function element(tag, properties, ...children) {
    const created = Object.assign(document.createElement(tag), properties);
    created.append(...children.filter(Boolean));
    return created;
  }
  const thousands = number => number.toLocaleString('en');
  const count = number => element('span', { className: 'count' }, thousands(number));
  const cached = compute => {
    const results = new Map();
    return key => results.get(key) ?? results.set(key, compute(key)).get(key);
  };

  // Selecting and ordering

  const compareNames = new Intl.Collator(undefined, { numeric: true }).compare;
  const compareTimes = (a, b) => (pages.savedAt[a] < pages.savedAt[b] ? -1 : +(pages.savedAt[a] > pages.savedAt[b]));
  const titleOf = row => pages.title[row] || pages.url[row].replace(/\/$/, '').split('/').pop();
  const orderOf = cached(sort => {
    const titles = sort === 'title' && pages.url.map((_, row) => titleOf(row));
    const compare = {
      depth: (a, b) => pages.depth[a] - pages.depth[b],
      url: (a, b) => compareNames(pages.url[a], pages.url[b]),
      title: (a, b) => compareNames(titles[a], titles[b]),
      newest: (a, b) => compareTimes(b, a),
      oldest: compareTimes,
    }[sort];
    return [...pages.url.keys()].sort(compare);
  });
  // Full-width letters, which Chinese input methods type, match the ordinary ones.
  const folded = text => text.normalize('NFKC').toLowerCase();
  const searchedTexts = cached(() => pages.url.map((url, row) => folded(`${pages.title[row]} ${url} ${pages.notes[row]}`)));
  const kindsOf = cached(text => text.split(' '));

  function wordsOf(filter) {
    // Addresses are listed with their letters decoded, so a pasted one is decoded too.
    const decoded = filter.replace(/(%[89a-f][\da-f])+/gi, escapes => new URLSearchParams(`x=${escapes}`).get('x'));
    return folded(decoded).split(/\s+/).filter(Boolean);
  }

  // Returns the rows to list, and the counts that each other section and kind would give.
  function select({ section, kind, filter, sort }) {
    const words = wordsOf(filter);
    const texts = words.length && searchedTexts();
    const isInside = [];
    for (const { id, parent } of sections) isInside[id] = id === section.id || Boolean(isInside[parent]);
    const found = { rows: [], bySection: sections.map(() => 0), byKind: {} };
    for (const row of orderOf(sort)) {
      if (texts && !words.every(word => texts[row].includes(word))) continue;
      const kinds = kindsOf(pages.kinds[row]);
      const isListed = isInside[pages.section[row]];
      if (isListed) for (const name of kinds) found.byKind[name] = (found.byKind[name] ?? 0) + 1;
      if (!kinds.includes(kind)) continue;
      found.bySection[pages.section[row]]++;
      if (isListed) found.rows.push(row);
    }
    for (let id = sections.length - 1; id > 0; id--) found.bySection[sections[id].parent] += found.bySection[id];
    return found;
  }

  // The choices in the URL

  function choices() {
    const given = new URLSearchParams(location.hash.slice(1));
    return {
      section: sectionsByKey.get(given.get('section')) ?? sections[0],
      kind: Object.keys(KINDS).find(name => given.has(name)) ?? 'saved',
      filter: given.get('filter') ?? '',
      sort: Object.hasOwn(SORTS, given.get('sort')) ? given.get('sort') : 'depth',
      page: Math.max(parseInt(given.get('page')) || 1, 1),
    };
  }

  function fragment(changes) {
    const { section, kind, filter, sort, page } = { ...choices(), page: 1, ...changes };
    const values = { section: section.key, filter, sort: sort !== 'depth' && sort, page: page > 1 && page };
    const query = new URLSearchParams(Object.entries(values).filter(([, value]) => value)).toString();
    return `#${kind}${query && '&'}${query}`;
  }

  function choice(id, changes, isCurrent, ...content) {
    const link = element('a', { id: `structure-${id}`, href: fragment(changes) }, ...content);
    if (isCurrent) link.setAttribute('aria-current', 'true');
    return link;
  }

  // Drawing

  const sectionLimits = new Map();
  let typingTimer = null;

  function sectionItem(section, path, counts) {
    // The last parameter only tells the pages of a section apart.
    const name = (section.children.length ? section.name : section.name.replace(/(?<=.)&[^&=]*=$/, '')) || 'All sites';
    const label = element('span', { title: name }, name);
    const link = choice(`section-${section.id}`, { section }, section === path[0], label, count(counts[section.id]));
    const item = element('li', {}, link);
    // Sections are made of all URLs. In a shop, every product would be one, because of the skipped URLs below it.
    const children = section.children.filter(child => counts[child.id] > 1 || path.includes(child));
    if (!children.length) return item;
    // A section with most of the pages is open from the start, because it is where a visitor will go.
    const isOpen = path.includes(section) || counts[section.id] > counts[0] / 2;
    item.className = isOpen ? 'open' : 'closed';
    if (!isOpen) return item;
    const limit = sectionLimits.get(section) ?? SECTIONS_AT_FIRST;
    const largest = children.sort((a, b) => counts[b.id] - counts[a.id]);
    const shown = largest.filter((child, rank) => rank < limit || path.includes(child));
    shown.sort((a, b) => compareNames(a.name, b.name));
    const list = element('ul', {}, ...shown.map(child => sectionItem(child, path, counts)));
    if (shown.length < children.length) {
      const onclick = () => {
        sectionLimits.set(section, limit + 10 * SECTIONS_AT_FIRST);
        draw();
      };
      const text = `${thousands(children.length - shown.length)} more sections`;
      list.append(element('li', {}, element('button', { id: `structure-more-${section.id}`, onclick }, text)));
    }
    item.append(list);
    return item;
  }

  function pageItem(row) {
    const url = pages.url[row];
    const kinds = kindsOf(pages.kinds[row]);
    const isSaved = kinds.includes('saved');
    const href = pageScreen ? pageScreen + encodeURIComponent(url) : pages.path[row] || url;
    const link = element('a', { href, rel: 'noreferrer', className: isSaved ? '' : 'unsaved' }, titleOf(row));
    const badge = kinds.includes('gone') ? 'gone' : !isSaved && (pageScreen ? 'not saved' : 'not saved, opens the live page');
    const picture = pages.thumbnail[row] && element('img', { loading: 'lazy', alt: '', src: pages.thumbnail[row] });
    const time = isSaved && element('time', { title: `Saved ${pages.savedAt[row].replace('T', ' ')} UTC` }, pages.savedAt[row].slice(0, 10));
    const change = kinds.find(kind => kind === 'added' || kind === 'changed');
    const mark = change && element('a', { className: `change-mark ${change}`, href: `/page/diff?url=${encodeURIComponent(url)}` }, change);
    const text = element(
      'div', {}, link, mark && ' ', mark, badge && element('span', { className: 'badge' }, badge),
      element('div', { className: 'address' }, url),
      pages.notes[row] && element('div', { className: 'notes' }, pages.notes[row]),
    );
    return element('li', {}, picture && element('a', { href, tabIndex: -1, ariaHidden: 'true' }, picture), text, time);
  }

  function pager(page, last) {
    const step = (id, number, text) => number >= 1 && number <= last && number !== page && choice(id, { page: number }, false, text);
    const position = element('span', {}, `Page ${thousands(page)} of ${thousands(last)}`);
    const steps = [step('first', 1, 'First'), step('previous', page - 1, '← Previous'), position, step('next', page + 1, 'Next →'), step('last', last, 'Last')];
    return last > 1 ? steps.filter(Boolean) : [];
  }

  const filterBox = element('input', { type: 'search', placeholder: 'Filter by title or URL', ariaLabel: 'Filter' });
  const sortBox = element('select', { ariaLabel: 'Sort' }, ...Object.entries(SORTS).map(([value, text]) => new Option(text, value)));
  const kindLinks = element('nav', { className: 'kinds', ariaLabel: 'Kinds of page' });
  const tree = element('nav', { className: 'sections', ariaLabel: 'Sections' });
  const list = element('ul', { className: 'pages' });
  const pagerLinks = element('nav', { className: 'steps', ariaLabel: 'Pages of this list' });
  pagerLinks.onclick = event => event.target.href && container.scrollIntoView();
  const controls = element('div', { className: 'choices' }, filterBox, sortBox);
  container.replaceChildren(controls, kindLinks, tree, element('div', { className: 'listing' }, list, pagerLinks));

  function draw() {
    const chosen = choices();
    const { rows, bySection, byKind } = select(chosen);
    const focusedId = document.activeElement?.id;
    if (!typingTimer && filterBox.value !== chosen.filter) filterBox.value = chosen.filter;
    sortBox.value = chosen.sort;
    const kinds = Object.keys(KINDS).filter(kind => byKind[kind] || kind === chosen.kind || kind === 'saved');
    kindLinks.replaceChildren(...kinds.map(kind => choice(kind, { kind }, kind === chosen.kind, `${KINDS[kind]} `, count(byKind[kind] ?? 0))));
    const path = [];
    for (let section = chosen.section; section; section = sections[section.parent]) path.push(section);
    tree.replaceChildren(element('ul', {}, sectionItem(sections[0], path, bySection)));
    const last = Math.max(Math.ceil(rows.length / PAGE_SIZE), 1);
    const page = Math.min(chosen.page, last);
    list.replaceChildren(...rows.slice((page - 1) * PAGE_SIZE, page * PAGE_SIZE).map(pageItem));
    if (!rows.length) list.append(element('li', { className: 'none' }, 'No page matches.'));
    pagerLinks.replaceChildren(...pager(page, last));
    if (focusedId) document.getElementById(focusedId)?.focus({ preventScroll: true });
  }

  // Typing adds no steps to the history. Browsers limit how often the URL may change, so it waits for a short pause.
  function onTyping(event) {
    clearTimeout(typingTimer);
    typingTimer = setTimeout(() => {
      // An input method is still putting a word together.
      if (event.isComposing) return;
      typingTimer = null;
      location.replace(fragment({ filter: filterBox.value }));
    }, 100);
  }
  for (const type of ['input', 'compositionend']) filterBox.addEventListener(type, onTyping);
  sortBox.onchange = () => location.replace(fragment({ sort: sortBox.value }));
  addEventListener('hashchange', draw);
  draw();

  // Comparing two large crawls takes a while, so the marks are added as they are found.
  const unmarkedKinds = [...pages.kinds];
  while (marks) {
    const { isDone, kinds } = await (await fetch(marks)).json();
    pages.kinds = unmarkedKinds.map((text, row) => `${text} ${kinds[pages.url[row]] ?? ''}`.trim());
    if (Object.keys(kinds).length) draw();
    if (isDone) break;
    await new Promise(resolve => setTimeout(resolve, 2000));
  }
})();
