// Shows a reply while it is being written. Everything that is saved arrives by refreshing the page's live region.
let stream = null;
let written = "";

function showWritten() {
  const place = document.querySelector("[data-events]");
  if (place) place.textContent = written;
}

function followRun() {
  const url = document.hidden ? undefined : document.querySelector("[data-events]")?.dataset.events;
  if (stream?.path !== url) {
    stream?.close();
    stream = url ? Object.assign(new EventSource(url), { path: url }) : null;
    if (stream) listen(stream);
  }
  showWritten();
}

function listen(source) {
  source.addEventListener("text", ({ data }) => {
    const { delta, starts_over } = JSON.parse(data);
    written = (starts_over ? "" : written) + delta;
    showWritten();
  });
  for (const status of ["running", "waiting", "completed", "failed", "cancelled", "unconfirmed"]) {
    source.addEventListener(status, () => {
      written = "";
      if (status !== "running") {
        source.close();
        stream = null;
      }
      refreshLive();
    });
  }
}

followRun();
document.addEventListener("htmx:afterSwap", followRun);
document.addEventListener("visibilitychange", followRun);
document.querySelector("[data-scroll-here]")?.scrollIntoView({ block: "end" });
