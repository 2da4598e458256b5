// Small behaviours that markup asks for with data attributes.
const on = (type, selector, handle) =>
  document.addEventListener(type, (event) => {
    const element = event.target.closest?.(selector);
    if (element) handle(element, event);
  });

const isTyping = (event) => event.target.closest("input:not([type=checkbox]), textarea, select") !== null;

function toast(text) {
  const note = document.querySelector("#toast").content.firstElementChild.cloneNode(true);
  note.querySelector("p").textContent = text;
  document.querySelector(".toasts").replaceChildren(note);
}

on("click", "[data-dismiss]", (button) => button.parentElement.remove());
on("animationend", ".toast.success", (note) => note.remove());

on("click", "[data-theme-switch]", () => {
  const root = document.documentElement;
  const isDark = root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  root.dataset.theme = isDark ? "light" : "dark";
  localStorage.setItem("theme", root.dataset.theme);
});

on("click", "[data-copy]", async (button) => {
  const field = button.parentElement.querySelector("input");
  field.select();
  // The clipboard API exists only on HTTPS and localhost.
  await (navigator.clipboard?.writeText(field.value).catch(() => {}) ?? document.execCommand("copy"));
  button.textContent = "Copied";
});

on("click", "[data-insert]", (button) => {
  const field = button.form.querySelector("textarea");
  field.setRangeText(button.dataset.insert, field.selectionStart, field.selectionEnd, "end");
  field.focus();
});

// Arrow keys change a closed select at every step, so those choices are sent on Enter or on leaving.
function sendChoice(field) {
  field.isUnsent = field.isStepping = false;
  field.form.requestSubmit();
}
on("keydown", "[data-submit-on-change]", (_, { target, key }) => {
  if (key === "Enter" && target.isUnsent) sendChoice(target);
  else target.isStepping = target.matches("select") && key !== "Enter";
});
on("pointerdown", "[data-submit-on-change]", (_, { target }) => (target.isStepping = false));
on("change", "[data-submit-on-change]", (_, { target }) => (target.isStepping ? (target.isUnsent = true) : sendChoice(target)));
on("focusout", "[data-submit-on-change]", (_, { target }) => target.isUnsent && sendChoice(target));

on("submit", "form", (form, event) => {
  const question = event.submitter?.dataset.confirm;
  // A double click must not make two cards.
  const isRepeat = form.method === "post" && event.timeStamp - (form.sentAt ?? -Infinity) < 1000;
  if (isRepeat || (question && !confirm(question))) event.preventDefault();
  else form.sentAt = event.timeStamp;
});

document.addEventListener("click", (event) => {
  for (const menu of document.querySelectorAll(".menu[open]")) menu.open = menu.contains(event.target);
  document.querySelector(".sidebar")?.classList.toggle("open", !!event.target.closest("[data-sidebar], .sidebar.open"));
});

document.addEventListener("keydown", (event) => {
  if (event.key === "Escape") {
    document.querySelectorAll(".menu[open]").forEach((menu) => (menu.open = false));
    event.target.closest("input, textarea, select")?.blur();
  }
  const isVisible = (element) => element.checkVisibility() && !element.closest("[inert]");
  if (event.key === "Enter" && (event.metaKey || event.ctrlKey) && event.target.form) {
    [...event.target.form.querySelectorAll("button.primary:not([data-key])")].find(isVisible)?.click();
  }
  if (event.metaKey || event.ctrlKey || event.altKey || event.repeat || isTyping(event)) return;
  const target = [...document.querySelectorAll("[data-key]")].find((one) => one.dataset.key === event.key && isVisible(one));
  if (!target) return;
  event.preventDefault();
  target.matches("input, textarea") ? target.focus() : target.click();
});

// <div data-show-when="kind=agent"> is shown only while the form's field has that value.
function showWhatApplies() {
  for (const part of document.querySelectorAll("[data-show-when]")) {
    const [name, values] = part.dataset.showWhen.split("=");
    part.hidden = !values.split(",").includes(part.closest("form").elements[name].value);
  }
  // A list of optional choices shows one more than is filled in.
  for (const list of document.querySelectorAll("[data-grows]")) {
    const filled = [...list.children].findLastIndex((row) => row.querySelector("input, select").value);
    [...list.children].forEach((row, place) => (row.hidden = place > Math.max(filled + 1, 1)));
  }
}
document.addEventListener("input", showWhatApplies);
document.addEventListener("change", showWhatApplies);
showWhatApplies();

// Live regions rest while nobody is looking, and never change under someone's hands.
const isBusy = (region) => document.hidden || region.querySelector(".menu[open], .sortable-chosen, select:focus, textarea:focus, .reworded textarea") !== null;
on("htmx:beforeRequest", "[data-live]", (region, event) => {
  if (event.detail.elt === region && isBusy(region)) event.preventDefault();
});
on("htmx:beforeSwap", "[data-live]", (region, event) => {
  if (isBusy(region)) event.detail.shouldSwap = false;
});
Idiomorph.defaults.callbacks.beforeAttributeUpdated = (name) => name !== "open";

function refreshLive() {
  for (const region of document.querySelectorAll("[data-live]")) htmx.trigger(region, "refresh");
}
document.addEventListener("refresh-live", refreshLive);
document.addEventListener("visibilitychange", refreshLive);

document.addEventListener("htmx:responseError", (event) => {
  const { elt, xhr } = event.detail;
  // What the page shows was deleted, or access to it has ended.
  if (elt.matches("[data-live]")) xhr.status === 404 && location.reload();
  else toast(xhr.responseText.slice(0, 300));
});
document.addEventListener("htmx:sendError", (event) => {
  if (!event.detail.elt.matches("[data-live]")) toast("TeamUp can't be reached, so that was not saved.");
});
