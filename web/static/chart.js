// One uPlot chart, kept alive across renders.

import {h} from './dom.js';
import {known} from './format.js';
import {PALETTE_SIZE} from './widgets.js';

const HEIGHT = 200;
const DASHES = [[], [8, 4], [2, 4]];

/**
 * @typedef {object} Chart
 * @property {string} title
 * @property {number[]} times
 * @property {{label: string, colour: number, values: Reading[]}[]} lines
 * @property {(value: Reading) => string} format
 * @property {boolean} [fromZero]
 */

/** @type {Map<Element, {plot: uPlot, times: number[]}>} */
const plots = new Map();

/** @param {string} name */
function themed(name) {
  return getComputedStyle(document.documentElement).getPropertyValue(name).trim();
}

/** @param {Reading[]} values */
function lastOf(values) {
  return values.slice(-2).filter(known).pop() ?? null; // The newest step may have just begun.
}

/** @param {uPlot} plot @param {number} line */
function isSparse(plot, line) {
  return plot.data[line].filter(known).length < 3;
}

/** @param {Chart} chart @param {number} width */
function options({lines, format, fromZero}, width) {
  const rule = {stroke: themed('--line'), width: 1};
  const axis = {stroke: themed('--faint'), grid: rule, ticks: {show: false}};
  /** @type {(plot: uPlot, ticks: number[]) => string[]} */
  const labels = (_, ticks) => ticks.map(format);
  /** @type {(plot: uPlot, value: Reading, line: number, at: Reading) => string} */
  const value = (plot, here, line, at) => format(at === null ? lastOf(plot.data[line]) : here);
  /** @type {(plot: uPlot, low: number, high: number) => number[]} */
  const range = (_, low, high) =>
    (fromZero ? [0, high * 1.1 || 1] : [Math.max(low - 4, 0), high + 4]);
  /** @type {(plot: uPlot, time: Reading) => string} */
  const when = (_, time) => (time === null ? 'latest' : new Date(time * 1000).toLocaleString());
  return {
    width,
    height: HEIGHT,
    cursor: {y: false, drag: {x: false}},
    scales: {y: {range}},
    axes: [{...axis, space: 70, size: 40}, {...axis, values: labels, size: 60}],
    series: [{label: 'Time', value: when}, ...lines.map((line, i) => ({
      label: line.label,
      stroke: themed(`--colour-${line.colour % PALETTE_SIZE}`),
      dash: DASHES[i % DASHES.length].map((length) => length * devicePixelRatio),
      width: 1.75,
      points: {show: isSparse},
      value,
    }))],
    legend: {markers: {dash: (/** @type {uPlot} */ _, /** @type {number} */ i) =>
      ['solid', 'dashed', 'dotted'][(i - 1) % DASHES.length]}},
  };
}

function dropDetached() {
  for (const [element, {plot}] of plots) {
    if (!element.isConnected) {
      plot.destroy();
      plots.delete(element);
    }
  }
}

/** @param {HTMLElement} element @param {Chart} chart */
function draw(element, chart) {
  const data = [chart.times, ...chart.lines.map((line) => line.values)];
  const width = element.clientWidth;
  const shown = plots.get(element);
  const plot = shown?.plot ?? new uPlot(options(chart, width), data, element);
  if (shown && shown.times !== chart.times) {
    plot.setData(data);
  }
  if (plot.width !== width) {
    plot.setSize({width, height: HEIGHT});
  }
  plots.set(element, {plot, times: chart.times});
  dropDetached();
}

/** @param {Chart} chart */
export function figure(chart) {
  const key = [themed('--line'), ...chart.lines.map((line) => line.label)].join();
  return h('figure.panel.padded', {key: chart.title},
    h('figcaption', {}, chart.title),
    h('div.plot', {key, hook: (element) => draw(element, chart)}));
}
