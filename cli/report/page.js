// Draws the sections in #data. Names from logs only ever become textContent or canvas text.
/* global Chart */
'use strict';

const COLORS = ['#0072b2', '#d55e00', '#009e73', '#cc79a7', '#e69f00', '#56b4e9', '#444444'];
const ROWS_PER_PAGE = 15;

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
    points: {pointRadius: series.y.length > 200 ? 1.5 : 4},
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
  const bars = spec.series[0].style === 'bars';
  const axis = (text) => ({title: {display: true, text}});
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
  const picker = specs.length > 1 ? add(parent, 'select') : null;
  const canvas = add(add(parent, 'div', '', 'chart'), 'canvas');
  let chart = drawChart(canvas, specs[0]);
  if (!picker) return;
  picker.setAttribute('aria-label', 'Chart to show');
  for (const spec of specs) add(picker, 'option', spec.name);
  picker.addEventListener('change', () => {
    chart.destroy();
    chart = drawChart(canvas, specs[picker.selectedIndex]);
  });
}

function compareCells(a, b, isText) {
  return isText ? a.text.localeCompare(b.text) : (a.number ?? -Infinity) - (b.number ?? -Infinity) || 0;
}

// A long table gets a filter and pages. A click on a heading sorts by it.
function addTable(parent, {header, rows, textColumns}) {
  const controls = add(parent, 'div');
  controls.hidden = rows.length <= ROWS_PER_PAGE;
  const filter = add(controls, 'input');
  filter.placeholder = 'Filter';
  const [back, forward] = ['Previous', 'Next'].map((text) => add(controls, 'button', text));
  const position = add(controls, 'span');
  const table = add(add(parent, 'div', '', 'table'), 'table');
  const headings = add(add(table, 'thead'), 'tr');
  const body = add(table, 'tbody');
  const classOf = (column) => (column < textColumns ? 'text' : '');
  let first = 0;
  let direction = 1;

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
      const line = add(body, 'tr');
      row.forEach((cell, column) => add(line, 'td', cell.text, classOf(column)));
    }
  }

  header.forEach((name, column) => {
    add(headings, 'th', name, classOf(column)).addEventListener('click', () => {
      direction = -direction;
      rows.sort((a, b) => direction * compareCells(a[column], b[column], column < textColumns));
      show(0);
    });
  });
  filter.addEventListener('input', () => show(0));
  back.addEventListener('click', () => show(first - ROWS_PER_PAGE));
  forward.addEventListener('click', () => show(first + ROWS_PER_PAGE));
  show(0);
}

const report = JSON.parse(document.getElementById('data').textContent);
document.title = report.title;
add(document.body, 'h1', report.title);
const contents = add(document.body, 'nav');
report.sections.forEach((section, index) => {
  const element = add(document.body, 'section');
  if (section.title) {
    add(element, 'h2', section.title).id = `section-${index}`;
    add(contents, 'a', section.title).href = `#section-${index}`;
  }
  if (section.note) add(element, 'p', section.note);
  if (section.charts.length > 0) addCharts(element, section.charts);
  if (section.rows.length > 0) addTable(element, section);
});
