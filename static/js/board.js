// Drag and drop. The "Move to" menu does the same without a pointer.
function enableDragging() {
  for (const lane of document.querySelectorAll(".cards[data-status]")) {
    if (Sortable.get(lane)) continue;
    Sortable.create(lane, {
      group: "cards",
      animation: 120,
      delay: 250,
      delayOnTouchOnly: true,
      filter: ".menu",
      preventOnFilter: false,
      onEnd({ item, from, to, oldIndex, newIndex }) {
        if (from === to && oldIndex === newIndex) return;
        const values = { status: to.dataset.status, after: item.previousElementSibling?.dataset.id ?? "" };
        htmx.ajax("POST", item.dataset.move, { values, swap: "none" });
      },
    });
  }
}
enableDragging();
document.addEventListener("htmx:afterSettle", enableDragging);
