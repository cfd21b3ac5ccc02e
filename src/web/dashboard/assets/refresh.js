// Keeps the page fresh. It changes only the nodes that differ, so scrolling, focus and typed text stay as they are.

const SHORTEST_PAUSE_MS = 2000;
const TIME_LIMIT_MS = 25000;

/**
 * Makes the children of `shown` equal to those of `fresh`.
 * @param {Node} shown
 * @param {Node} fresh
 */
function patchChildren(shown, fresh) {
  const old = [...shown.childNodes];
  for (const child of [...fresh.childNodes]) {
    const counterpart = old.shift();
    if (counterpart) patch(counterpart, child);
    else shown.appendChild(child);
  }
  for (const surplus of old) surplus.remove();
}

/**
 * @param {ChildNode} shown
 * @param {ChildNode} fresh
 */
function patch(shown, fresh) {
  if (shown.isEqualNode(fresh)) return;
  if (!(shown instanceof Element && fresh instanceof Element && shown.tagName === fresh.tagName)) {
    shown.replaceWith(fresh);
    return;
  }
  for (const name of shown.getAttributeNames()) {
    // Whether a <details> is open is up to the reader.
    if (name !== "open" && !fresh.hasAttribute(name)) shown.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) shown.setAttribute(name, value);
  patchChildren(shown, fresh);
}

/**
 * @param {Document} page
 * @param {string} selector
 * @returns {Element}
 */
function part(page, selector) {
  const found = page.querySelector(selector);
  if (!found) throw new Error(`the page has no ${selector}`);
  return found;
}

/** After a failure the last content stays, below a notice of the cause. */
async function refresh() {
  const notice = part(document, "#notice");
  try {
    const reply = await fetch(location.href, { signal: AbortSignal.timeout(TIME_LIMIT_MS) });
    const page = new DOMParser().parseFromString(await reply.text(), "text/html");
    patchChildren(notice, part(page, "#notice"));
    if (reply.ok && !isSelecting()) {
      document.title = page.title;
      patchChildren(part(document, "nav"), part(page, "nav"));
      patchChildren(part(document, "main"), part(page, "main"));
    }
  } catch {
    notice.textContent = "The dashboard does not answer. This page will update when it does.";
  }
}

/** @returns {boolean} whether the reader has marked text, which must not change before it is copied */
function isSelecting() {
  return getSelection()?.isCollapsed === false;
}

let pause = SHORTEST_PAUSE_MS;
while (true) {
  await new Promise((resume) => setTimeout(resume, pause));
  // A hidden tab gets no frames, and so asks for nothing.
  await new Promise(requestAnimationFrame);
  const started = performance.now();
  await refresh();
  pause = Math.max(SHORTEST_PAUSE_MS, performance.now() - started);
}
