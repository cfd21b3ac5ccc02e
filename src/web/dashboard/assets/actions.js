// Asks and acts without leaving the page. Without this script, the same links and forms lead to pages of their own.

import { failureOf, load, part } from "./page.js";
import { refresh } from "./refresh.js";

const TOAST_MS = 10000;

const dialog = /** @type {HTMLDialogElement} */ (part(document, "dialog"));
const toast = part(document, "#toast");
let toastTimer = 0;

/**
 * A failure stays until it is closed.
 * @param {string} text
 * @param {"good" | "bad"} tone
 */
function announce(text, tone) {
  const close = Object.assign(document.createElement("button"), { textContent: "Close" });
  close.addEventListener("click", () => toast.replaceChildren());
  toast.className = tone;
  toast.replaceChildren(Object.assign(document.createElement("span"), { textContent: text }), close);
  clearTimeout(toastTimer);
  if (tone === "good") toastTimer = setTimeout(() => toast.replaceChildren(), TOAST_MS);
}

/** @param {HTMLAnchorElement} link */
async function ask(link) {
  const page = await load(link.href);
  const failure = failureOf(page);
  if (failure) return announce(failure, "bad");
  dialog.replaceChildren(part(page, ".question"));
  dialog.showModal();
}

/** @param {HTMLFormElement} form */
async function act(form) {
  const body = new URLSearchParams();
  for (const [name, value] of new FormData(form)) body.append(name, String(value));
  const page = await load(form.action, { method: "POST", body });
  const failure = failureOf(page);
  // Beside the fields, so that a mistake in one of them can be mended.
  const complaint = form.closest("dialog[open]")?.querySelector(".error");
  if (failure && complaint) return complaint.replaceChildren(failure);
  form.closest("dialog")?.close();
  announce(failure ?? part(page, "#outcome h1").textContent ?? "", failure ? "bad" : "good");
  await refresh();
  // The button that had the focus may have gone with the action.
  if (document.activeElement === document.body) part(document, "main").focus({ preventScroll: true });
}

/**
 * Ignores a second click while the first is under way.
 * @param {Element} control
 * @param {() => Promise<void>} work
 * @param {string} ifUnanswered
 */
async function once(control, work, ifUnanswered) {
  if (control.ariaBusy) return;
  control.ariaBusy = "true";
  try {
    await work();
  } catch {
    dialog.close();
    announce(ifUnanswered, "bad");
  }
  control.ariaBusy = null;
}

document.addEventListener("click", (event) => {
  const link = event.target instanceof Element && event.target.closest("a");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  if (link.matches("[data-asks]")) {
    event.preventDefault();
    once(link, () => ask(link), "The dashboard does not answer.");
  } else if (link.matches("dialog [data-closes]")) {
    event.preventDefault();
    dialog.close();
  }
});

document.addEventListener("submit", (event) => {
  const form = event.target;
  if (!(form instanceof HTMLFormElement) || form.method !== "post" || form.matches("main > .question")) return;
  event.preventDefault();
  once(form, () => act(form), "The dashboard did not answer, so this may or may not have been done.");
});
