const ticks = [...document.querySelectorAll("[name=proposal]")];

function countTicks() {
  const count = document.querySelector("[data-ticked]");
  if (count) count.textContent = ticks.filter((tick) => tick.checked).length;
}
document.addEventListener("change", countTicks);
countTicks();

document.addEventListener("keydown", (event) => {
  if (isTyping(event)) return;
  const step = { j: 1, k: -1 }[event.key];
  const tick = step && ticks[ticks.indexOf(document.activeElement) + step];
  tick?.focus?.();
  tick?.closest?.("article").scrollIntoView({ block: "start" });
});
