// Draws the sections in #data. Names from logs only ever become textContent or canvas text.
/* global Chart */
'use strict';

// Okabe and Ito's colours, which colour-blind readers can tell apart, and two more for either theme.
const COLORS = ['#0072b2', '#d55e00', '#009e73', '#cc79a7', '#e69f00', '#56b4e9', '#888888', '#8c6bd1'];
const ROWS_PER_PAGE = 15;

const report = JSON.parse(document.getElementById('data').textContent);
const warned = new Set(report.sections.flatMap((section) => section.warnsAbout));
// For each name of a chart, the index of its section.
const sectionOfChart = new Map(report.sections.flatMap((section, index) => section.charts.map(({name}) => [name, index])));
// For each section with charts, a function that draws the one of a name, or the present one again.
const showChart = [];

function add(parent, tag, text, className) {
  const element = parent.appendChild(document.createElement(tag));
  if (text) element.textContent = text;
  if (className) element.className = className;
  return element;
}

// Chart.js has no error bars of its own.
const intervals = {
  id: 'intervals',
  beforeDatasetsDraw(chart) {
    const {ctx, scales} = chart;
    chart.data.datasets.forEach((dataset, index) => {
      if (!chart.isDatasetVisible(index)) return;
      ctx.strokeStyle = dataset.borderColor + '99';
      ctx.beginPath();
      dataset.yRanges.forEach(([low, high], i) => {
        const x = scales.x.getPixelForValue(dataset.data[i].x);
        ctx.moveTo(x, scales.y.getPixelForValue(low));
        ctx.lineTo(x, scales.y.getPixelForValue(high));
      });
      ctx.stroke();
    });
  },
};

function toDataset(series, index) {
  const color = COLORS[index % COLORS.length];
  const line = {showLine: true, pointRadius: 0, borderWidth: 2};
  const looks = {
    // A lone point marks something, such as the setting for a goal.
    points: {pointRadius: series.y.length > 200 ? 1.5 : series.y.length > 1 ? 4 : 8},
    line,
    markedLine: {...line, pointRadius: 3},
    dashedLine: {...line, borderDash: [6, 4]},
    filledSteps: {...line, borderWidth: 1, stepped: true, fill: true, backgroundColor: color + '33'},
    bars: {maxBarThickness: 60},
  };
  return {
    label: series.name,
    data: series.style === 'bars' ? series.y : series.y.map((y, i) => ({x: series.x[i], y})),
    names: series.labels,
    yRanges: series.yRanges,
    borderColor: color,
    backgroundColor: color,
    ...looks[series.style],
  };
}

function drawChart(canvas, spec) {
  const theme = getComputedStyle(document.documentElement);
  Chart.defaults.color = theme.getPropertyValue('--quiet');
  const grid = {color: theme.getPropertyValue('--line')};
  const bars = spec.series[0].style === 'bars';
  const axis = (text) => ({title: {display: true, text}, grid});
  const ends = spec.series.flatMap((series) => series.yRanges.flat());
  const y = axis(spec.yTitle);
  if (ends.length > 0) {
    y.suggestedMin = ends.reduce((a, b) => Math.min(a, b));
    y.suggestedMax = ends.reduce((a, b) => Math.max(a, b));
  }
  const x = axis(spec.xTitle);
  if (spec.logX) {
    x.type = 'logarithmic';
    x.afterBuildTicks = (scale) => {
      scale.ticks = scale.ticks.filter((tick) => /^[125]e/.test(tick.value.toExponential(0)));
    };
    x.ticks = {callback: (value) => Number(value.toPrecision(1)).toLocaleString('en')};
  }
  const title = (items) => items.slice(0, 5).map((item) => item.dataset.names[item.dataIndex] || '');
  return new Chart(canvas, {
    type: bars ? 'bar' : 'scatter',
    data: {labels: bars ? spec.series[0].labels : [], datasets: spec.series.map(toDataset)},
    options: {
      animation: false,
      maintainAspectRatio: false,
      scales: {x, y},
      plugins: {legend: {display: spec.series.length > 1}, tooltip: {callbacks: {title}}},
    },
    plugins: [intervals],
  });
}

function addCharts(parent, specs) {
  const picker = add(parent, 'select');
  picker.hidden = specs.length === 1;
  picker.setAttribute('aria-label', 'Chart to show');
  for (const spec of specs) add(picker, 'option', spec.name);
  const canvas = add(add(parent, 'div', '', 'chart'), 'canvas');
  canvas.setAttribute('role', 'img');
  let chart = null;

  function show(name) {
    if (name !== undefined) picker.selectedIndex = specs.findIndex((spec) => spec.name === name);
    const spec = specs[picker.selectedIndex];
    if (chart) chart.destroy();
    chart = drawChart(canvas, spec);
    canvas.setAttribute('aria-label', `${spec.name}: ${spec.yTitle} against ${spec.xTitle}`);
  }

  picker.addEventListener('change', () => show());
  show();
  return show;
}

// Figures that are not known come last in either direction.
function compareCells(a, b, direction) {
  if (a.number === null && b.number === null) return direction * a.text.localeCompare(b.text, 'en', {numeric: true});
  if (a.number === null || b.number === null) return a.number === null ? 1 : -1;
  return direction * (a.number - b.number);
}

// A row's name links to the chart of that name, if there is one.
function addName(cell, name) {
  const section = sectionOfChart.get(name);
  if (section === undefined) return add(cell, 'span', name);
  const link = add(cell, 'a', name);
  link.href = `#section-${section}`;
  link.addEventListener('click', () => showChart[section](name));
}

// A long table gets a filter and pages. Each heading is a button that sorts by its column.
function addTable(parent, {title, header, rows, textColumns}) {
  const controls = add(parent, 'div');
  controls.hidden = rows.length <= ROWS_PER_PAGE;
  const filter = add(controls, 'input');
  filter.type = 'search';
  filter.placeholder = 'Filter by name';
  filter.setAttribute('aria-label', 'Filter by name');
  const [back, forward] = ['Previous', 'Next'].map((text) => add(controls, 'button', text));
  const position = add(controls, 'span');
  position.setAttribute('role', 'status');
  const table = add(add(parent, 'div', '', 'table'), 'table');
  table.setAttribute('aria-label', title);
  const headings = add(add(table, 'thead'), 'tr');
  const body = add(table, 'tbody');
  const classOf = (column) => (column < textColumns ? 'text' : '');
  let first = 0;

  function show(from) {
    const wanted = filter.value.toLowerCase();
    const matching = rows.filter((row) => row.slice(0, textColumns).some((cell) => cell.text.toLowerCase().includes(wanted)));
    const page = matching.slice(from, from + ROWS_PER_PAGE);
    first = from;
    back.disabled = from === 0;
    forward.disabled = from + page.length >= matching.length;
    position.textContent = `${Math.min(from + 1, matching.length)} to ${from + page.length} of ${matching.length}`;
    body.replaceChildren();
    for (const row of page) {
      const line = add(body, 'tr', '', warned.has(row[0].text) ? 'warned' : '');
      addName(add(line, 'td', '', classOf(0)), row[0].text);
      row.slice(1).forEach((cell, i) => add(add(line, 'td', '', classOf(i + 1)), 'span', cell.text));
    }
  }

  header.forEach((name, column) => {
    const heading = add(headings, 'th', '', classOf(column));
    heading.scope = 'col';
    // Names start from A, and figures from the largest.
    add(heading, 'button', name).addEventListener('click', () => {
      const before = heading.getAttribute('aria-sort');
      const ascending = before ? before === 'descending' : column < textColumns;
      for (const other of headings.children) other.removeAttribute('aria-sort');
      heading.setAttribute('aria-sort', ascending ? 'ascending' : 'descending');
      rows.sort((a, b) => compareCells(a[column], b[column], ascending ? 1 : -1));
      show(0);
    });
  });
  filter.addEventListener('input', () => show(0));
  back.addEventListener('click', () => show(first - ROWS_PER_PAGE));
  forward.addEventListener('click', () => show(first + ROWS_PER_PAGE));
  show(0);
}

// The first section has the answer, so the list of contents comes after it.
document.title = report.title;
add(document.body, 'h1', report.title);
const contents = document.createElement('nav');
report.sections.forEach((section, index) => {
  const element = add(document.body, 'section', '', section.warnsAbout.length > 0 ? 'warning' : '');
  element.id = `section-${index}`;
  if (index === 0) document.body.append(contents);
  if (section.title) add(element, 'h2', section.title);
  if (section.title && index > 0) add(contents, 'a', section.title).href = `#${element.id}`;
  if (section.charts.length > 0) showChart[index] = addCharts(element, section.charts);
  if (section.rows.length > 0) addTable(element, section);
  if (section.note) add(element, 'p', section.note);
});
matchMedia('(prefers-color-scheme: dark)').addEventListener('change', () => showChart.forEach((show) => show()));
