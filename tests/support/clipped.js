// What a reader cannot see or reach on this screen.
() => {
  const faults = [], box = one => one.getBoundingClientRect();
  const fault = (what, one) => faults.push(`${what}: ${(one.ariaLabel || one.textContent).trim().slice(0, 60)}`);
  const overflows = one => one.clientWidth && one.scrollWidth > one.clientWidth + 1;
  if (overflows(document.documentElement)) faults.push("the page scrolls sideways");
  for (const one of document.querySelectorAll("h1, h2, h3, h4, p, li, dt, dd, summary, th, td")) {
    if (overflows(one)) fault("text leaves its box", one);
  }
  for (const scroll of [...document.querySelectorAll(".scroll")].filter(overflows)) {
    if (!scroll.parentElement.querySelector(".hint").checkVisibility()) fault("columns are hidden with no sign", scroll);
    scroll.scrollLeft = scroll.scrollWidth;
    const row = scroll.querySelector("tbody tr"), first = box(row.firstElementChild);
    if (Math.abs(first.left - box(scroll).left) > 1) fault("the first column is not pinned", scroll);
    if (first.width > 0.6 * scroll.clientWidth) fault("the first column covers the rest", scroll);
    scroll.scrollLeft = 0;
  }
  for (const chart of document.querySelectorAll(".chart")) {
    const frame = box(chart), plot = chart.querySelector(".nsewdrag");
    if (!plot || box(plot).height < 90 || box(plot).width < 0.45 * frame.width) fault("no room for the plot", chart);
    for (const text of chart.querySelectorAll(".infolayer text, .xtick text, .ytick text, .nsewdrag")) {
      const own = box(text), out = Math.max(frame.left - own.left, own.right - frame.right, frame.top - own.top, own.bottom - frame.bottom);
      if (own.width && out > 1) fault(`cut off from ${chart.ariaLabel}`, text);
    }
  }
  return faults;
}
