// Every screen works without this script. It remembers ticked records, and scrolls a snapshot to an anchor.

function rememberSelection(form) {
  const storageKey = `picks ${form.elements.rule.value}`;
  const picks = new Set(JSON.parse(sessionStorage.getItem(storageKey) ?? '[]'));
  const boxes = [...document.querySelectorAll('input[name=pick]')];
  const [clear, compare] = form.querySelectorAll('button');
  const update = () => {
    for (const box of boxes) box.checked = picks.has(box.value);
    compare.textContent = picks.size ? `Compare ${picks.size} ticked` : 'Compare ticked';
    clear.hidden = compare.disabled = !picks.size;
    sessionStorage.setItem(storageKey, JSON.stringify([...picks]));
  };
  for (const box of boxes) {
    box.onchange = () => {
      if (box.checked) picks.add(box.value);
      else picks.delete(box.value);
      update();
    };
  }
  clear.onclick = () => {
    picks.clear();
    update();
  };
  form.onformdata = ({ formData }) => {
    formData.delete('pick');
    for (const pick of picks) formData.append('pick', pick);
  };
  update();
}

// Passes the URL's fragment on to the snapshot. `replace` adds no step to the history, so Back still works at once.
function scrollToFragment(frame) {
  frame.contentWindow.location.replace(frame.src.split('#')[0] + (location.hash || '#'));
}

document.querySelectorAll('#picks').forEach(rememberSelection);
document.querySelectorAll('[data-submits]').forEach(form => (form.onchange = () => form.submit()));
if (document.querySelector('[data-live]')) import('./live.js');
const frame = document.querySelector('iframe');
if (frame) {
  if (location.hash) scrollToFragment(frame);
  addEventListener('hashchange', () => scrollToFragment(frame));
}
