// Every screen works without this script. It scrolls a snapshot to an anchor.

// Passes the URL's fragment on to the snapshot. `replace` adds no step to the history, so Back still works at once.
function scrollToFragment(frame) {
  frame.contentWindow.location.replace(frame.src.split('#')[0] + (location.hash || '#'));
}

document.querySelectorAll('[data-submits]').forEach(form => (form.onchange = () => form.submit()));
if (document.querySelector('[data-live]')) import('./live.js');
const frame = document.querySelector('iframe');
if (frame) {
  if (location.hash) scrollToFragment(frame);
  addEventListener('hashchange', () => scrollToFragment(frame));
}
