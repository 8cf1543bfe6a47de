// WORDS is set by the page. Plotly's own code comes before this.
const root = document.documentElement;
const css = (element, name) => getComputedStyle(element).getPropertyValue(name).trim();
const isFolded = element => element.closest("details:not([open]), :root:not(.paper) .panel[hidden]");
const all = selector => [...document.querySelectorAll(selector)].filter(one => !isFolded(one));

// Charts

// Plotly scales y to all the data, which flattens a zoomed-in stretch.
function fitToView(chart) {
  const [first, last] = chart.layout.xaxis.range;
  const seen = chart.data
    .filter(trace => trace.visible !== "legendonly")
    .flatMap(trace => trace.y.filter((y, i) => y !== null && first <= trace.x[i] && trace.x[i] <= last));
  if (!seen.length || chart.layout.xaxis.autorange) return Plotly.relayout(chart, {"yaxis.autorange": true});
  const low = seen.reduce((a, b) => Math.min(a, b)), high = seen.reduce((a, b) => Math.max(a, b));
  const room = (high - low) / 20 || 0.01;
  return Plotly.relayout(chart, {"yaxis.range": [low - room, high + room]});
}

// The legend adds to the height, so that however long it is, it neither scrolls nor crowds the plot.
// Nothing here is awaited: a browser prints as soon as its "beforeprint" handlers return.
function fitToPlace(chart) {
  if (chart.layout.width !== chart.clientWidth) Plotly.relayout(chart, {width: chart.clientWidth});
  const legend = chart.querySelector(".infolayer .legend .bg");
  const height = parseInt(css(chart, "--plot-height")) + (legend ? legend.height.baseVal.value : 0);
  if (chart.layout.height !== height) Plotly.relayout(chart, {height});
}

function draw(chart) {
  const {data, layout} = JSON.parse(chart.nextElementSibling.textContent);
  const dated = layout.xaxis.type === "date";
  if (document.body.matches(".handout")) layout.margin.t = 8;
  else if (dated) layout.xaxis.rangeselector = {buttons: WORDS.zooms, x: 1, xanchor: "right", y: 1.02, bgcolor: "#f2f5f9", font: {size: 11}};
  // On a phone a drag must scroll the page, so only the buttons zoom.
  if (matchMedia("(pointer: coarse)").matches) layout.dragmode = false;
  if (data[0].type === "heatmap") data[0].colorscale = [[0, css(root, "--loss")], [0.5, "#f7f7f7"], [1, css(root, "--gain")]];
  layout.font.family = css(document.body, "font-family");
  layout.legend.maxheight = 10000;
  layout.legend.traceorder = data[0].stackgroup ? "reversed" : "normal";
  layout.width = chart.clientWidth;
  layout.height = parseInt(css(chart, "--plot-height")) + 29;
  Plotly.newPlot(chart, data, layout, {displayModeBar: false, showTips: false, typesetMath: false, doubleClick: "autosize"});
  if (dated && !data[0].stackgroup) {
    chart.on("plotly_relayout", change => Object.keys(change).some(key => key.startsWith("xaxis")) && fitToView(chart));
    chart.on("plotly_restyle", () => fitToView(chart));
    if (!chart.layout.xaxis.autorange) fitToView(chart);
  }
}

// Tables

function showWhatIsHidden(scroll) {
  const hidden = scroll.scrollWidth - scroll.clientWidth;
  scroll.parentElement.classList.toggle("wide", hidden > 1);
  scroll.parentElement.classList.toggle("more", hidden - scroll.scrollLeft > 1);
}

// Paper does not scroll. So a wide table becomes several, each with the columns that name a row.
function splitForPaper(scroll) {
  const table = scroll.firstElementChild, room = scroll.clientWidth;
  if (table.offsetWidth <= room + 1) return;
  const headings = [...table.rows[0].cells], widths = headings.map(cell => cell.getBoundingClientRect().width);
  const widthOf = columns => columns.reduce((sum, at) => sum + widths[at], 0);
  const keys = [0];
  for (let at = 1; at < headings.length && !headings[at].matches(".number") && widthOf([...keys, at]) < room / 2; at++) keys.push(at);
  const others = [...widths.keys()].slice(keys.length), free = room - widthOf(keys);
  const even = widthOf(others) / Math.ceil(widthOf(others) / free), parts = [[]];
  for (const at of others) {
    const part = parts.at(-1);
    if (part.length && (widthOf(part) >= even || widthOf([...part, at]) > free)) parts.push([at]);
    else part.push(at);
  }
  for (const [number, part] of parts.entries()) {
    const copy = table.cloneNode(true);
    for (const row of copy.rows) [...row.cells].forEach((cell, at) => keys.includes(at) || part.includes(at) || cell.remove());
    if (number) copy.createCaption().textContent = WORDS.continued;
    copy.className = "part";
    scroll.append(copy);
  }
  table.hidden = true;
}

// Definitions

const tip = document.getElementById("tip");

function define({target}) {
  const term = target.closest?.("dfn");
  tip.hidden = !term;
  if (!term) return;
  tip.textContent = term.dataset.tip;
  const {left, top, bottom} = term.getBoundingClientRect(), {offsetWidth: width, offsetHeight: height} = tip;
  tip.style.left = `${Math.max(8, Math.min(left, root.clientWidth - width - 8))}px`;
  tip.style.top = `${bottom + height + 14 < innerHeight ? bottom + 6 : top - height - 6}px`;
}

// The page

// What is printed on a sheet of A4, with a little to spare.
const SHEET_PX = 990;
let isPrinting = false;

// The second sheet starts with the first section that the first sheet has no room for.
function overrunsTwoSheets() {
  const {top, bottom} = document.body.getBoundingClientRect();
  const next = all("section").map(one => one.getBoundingClientRect()).find(box => box.bottom > top + SHEET_PX);
  return bottom - next?.top > SHEET_PX;
}

function layOut() {
  const onPaper = isPrinting || matchMedia("print").matches;
  root.classList.toggle("paper", onPaper);
  for (const part of document.querySelectorAll("table.part")) part.remove();
  for (const table of document.querySelectorAll("table[hidden]")) table.hidden = false;
  all(".scroll").forEach(onPaper ? splitForPaper : showWhatIsHidden);
  document.body.classList.remove("crowded");
  // Plotly logs errors if the axes leave no room to plot, as they may while a window is resized.
  for (const chart of all(".chart").filter(one => one.clientWidth >= 120)) {
    if (!chart.data) draw(chart);
    fitToPlace(chart);
  }
  if (onPaper && document.body.matches(".handout") && overrunsTwoSheets()) {
    document.body.classList.add("crowded");
    all(".chart").forEach(fitToPlace);
  }
}

// The address names the tab, so that a link, a reload and the back button all keep it.
function showTab() {
  const shown = document.getElementById(location.hash.slice(1))?.closest(".panel") ?? document.getElementById("summary");
  for (const panel of document.querySelectorAll(".panel")) panel.hidden = panel !== shown;
  for (const link of document.querySelectorAll("nav > a")) link.ariaCurrent = link.hash === `#${shown.id}` ? "page" : null;
  layOut();
}

showTab();
addEventListener("hashchange", showTab);
for (const event of ["pointerover", "focusin", "click"]) addEventListener(event, define);
// Unfolding several at once fires an event for each.
let waiting;
const layOutSoon = () => (cancelAnimationFrame(waiting), waiting = requestAnimationFrame(layOut));
addEventListener("resize", layOutSoon);
addEventListener("toggle", layOutSoon, true);
addEventListener("scroll", ({target}) => (tip.hidden = true, target.matches?.(".scroll") && showWhatIsHidden(target)), true);
addEventListener("beforeprint", () => (isPrinting = true, layOut()));
addEventListener("afterprint", () => (isPrinting = false, layOut()));
matchMedia("print").addEventListener("change", () => isPrinting || layOut());
