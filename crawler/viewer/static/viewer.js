// Every screen works without this. It adds live updates, and ticks that last from page to page.

async function keepLive() {
  for (let live; (live = document.querySelector('[data-live]')); ) {
    await new Promise(done => setTimeout(done, live.dataset.live === 'slowly' ? 5000 : 1000));
    const html = document.hidden ? '' : await fetch(location.href).then(reply => reply.text(), () => '');
    const main = html && new DOMParser().parseFromString(html, 'text/html').querySelector('main');
    const shown = document.querySelector('main');
    if (main && main.innerHTML !== shown.innerHTML) shown.replaceWith(main);
  }
}

function keepTicks(form) {
  const store = `picks ${form.elements.rule.value}`;
  const picks = new Set(JSON.parse(sessionStorage.getItem(store) ?? '[]'));
  const boxes = [...document.querySelectorAll('input[name=pick]')];
  const [clear, compare] = form.querySelectorAll('button');
  const show = () => {
    for (const box of boxes) box.checked = picks.has(box.value);
    compare.textContent = picks.size ? `Compare ${picks.size} ticked` : 'Compare ticked';
    clear.hidden = compare.disabled = !picks.size;
    sessionStorage.setItem(store, JSON.stringify([...picks]));
  };
  for (const box of boxes) box.onchange = () => show(box.checked ? picks.add(box.value) : picks.delete(box.value));
  clear.onclick = () => show(picks.clear());
  form.onformdata = ({ formData }) => {
    formData.delete('pick');
    for (const pick of picks) formData.append('pick', pick);
  };
  show();
}

keepLive();
document.querySelectorAll('#picks').forEach(keepTicks);
document.querySelectorAll('[data-submits]').forEach(form => (form.onchange = () => form.submit()));
// A link to a place in a page leads there in its snapshot.
const frame = document.querySelector('iframe');
if (frame && location.hash) frame.src = frame.src.split('#')[0] + location.hash;
