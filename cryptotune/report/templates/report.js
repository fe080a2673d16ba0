const { theme, charts } = JSON.parse(document.getElementById("drawings").textContent);
const sections = [...document.querySelectorAll("section")];
const LABELS = 90; // the room for the labels on the left
const WIDEST_PANEL = 480;

// Panels wrap into rows, and stretch to fill them.
function fitted(spec, width) {
  if (!spec.facet) return spec;
  const count = new Set(spec.data.values.map((row) => row.panel)).size;
  const gap = theme.facet.spacing + (spec.resolve.scale.y ? 35 : 0);
  const room = width - LABELS + gap;
  const columns = Math.max(1, Math.min(count, Math.floor(room / (spec.spec.width + gap))));
  return { ...spec, columns, spec: { ...spec.spec, width: Math.min(WIDEST_PANEL, room / columns - gap) } };
}

// Draws the charts that are shown, at the width they now have.
async function draw() {
  for (const element of document.querySelectorAll(".chart")) {
    const width = element.clientWidth;
    if (!width || element.drawnWidth === width) continue;
    element.drawnWidth = width;
    const spec = fitted(charts[element.dataset.chart], width);
    const config = { ...theme, view: { ...theme.view, continuousWidth: width - LABELS } };
    element.drawing?.finalize();
    const options = { config, mode: "vega-lite", renderer: "svg", actions: false };
    element.drawing = await vegaEmbed(element, structuredClone(spec), options);
  }
}

// One coin is shown at a time: the one that the address names.
function show() {
  const chosen = sections.find((section) => `#${section.id}` === location.hash);
  const shown = chosen ?? sections[0];
  for (const section of sections) section.hidden = section !== shown;
  for (const link of document.querySelectorAll("nav a")) {
    link.setAttribute("aria-current", link.hash === `#${shown.id}`);
  }
  if (chosen) document.getElementById("coins").scrollIntoView();
  draw();
}

let resizing;
addEventListener("resize", () => {
  clearTimeout(resizing);
  resizing = setTimeout(draw, 200);
});
addEventListener("hashchange", show);
show();
