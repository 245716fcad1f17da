// Keeps the main part of a screen up to date, for as long as it has an element with `data-live`.

const notice = Object.assign(document.createElement('p'), { id: 'disconnected', className: 'notice', role: 'alert' });

// Changes only what differs, so that the focus and any selected text stay.
function update(current, latest) {
  if (current.isEqualNode(latest)) return;
  if (current.nodeName !== latest.nodeName || current.nodeType !== Node.ELEMENT_NODE) return current.replaceWith(latest);
  for (const name of current.getAttributeNames()) if (!latest.hasAttribute(name)) current.removeAttribute(name);
  for (const { name, value } of latest.attributes) current.setAttribute(name, value);
  const [old, children] = [[...current.childNodes], [...latest.childNodes]];
  children.forEach((child, index) => (old[index] ? update(old[index], child) : current.append(child)));
  for (const extra of old.slice(children.length)) extra.remove();
}

function show(screen) {
  const main = document.querySelector('main');
  const focused = main.contains(document.activeElement) && document.activeElement.href;
  update(main, screen.querySelector('main'));
  // A list may have a new order, and then the focus follows its link.
  if (focused && document.activeElement.href !== focused) {
    [...main.querySelectorAll('a')].find(link => link.href === focused)?.focus({ preventScroll: true });
  }
}

// The next answer from the viewer replaces all of this again.
function showDisconnected(live) {
  if (live.classList.contains('disconnected')) return;
  live.classList.add('disconnected');
  for (const badge of live.querySelectorAll('.badge.running')) {
    Object.assign(badge, { className: 'badge', textContent: 'unknown' });
  }
  notice.textContent = `The viewer has not answered since ${new Date().toLocaleTimeString()}, so this screen is out of date. Start it again with crawler serve.`;
  document.querySelector('main').before(notice);
}

async function pollForUpdates() {
  for (let live; (live = document.querySelector('[data-live]')); ) {
    await new Promise(resolve => setTimeout(resolve, live.dataset.live === 'slowly' ? 5000 : 1000));
    if (document.hidden) continue;
    const html = await fetch(location.href, { signal: AbortSignal.timeout(30_000) })
      .then(response => response.text())
      .catch(() => '');
    const screen = new DOMParser().parseFromString(html, 'text/html');
    if (!screen.querySelector('main')) {
      showDisconnected(live);
    } else if (screen.title !== document.title) {
      // This is another screen, which may have scripts and styles of its own.
      return location.reload();
    } else {
      notice.remove();
      show(screen);
    }
  }
}

pollForUpdates();
