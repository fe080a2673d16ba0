const { theme, charts } = JSON.parse(document.getElementById("drawings").textContent);
const sections = [...document.querySelectorAll("section")];
const AXIS_ROOM = 80;

// Draws the charts that are shown, at the width they now have.
async function draw() {
  for (const element of document.querySelectorAll(".chart")) {
    const width = element.clientWidth;
    if (!width || element.drawnWidth === width) continue;
    element.drawnWidth = width;
    const { spec, panel } = charts[element.dataset.chart];
    const config = {
      ...theme,
      view: { ...theme.view, continuousWidth: width - AXIS_ROOM },
      facet: { ...theme.facet, columns: Math.max(1, Math.floor((width - AXIS_ROOM / 2) / panel)) },
    };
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
