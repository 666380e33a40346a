// Whether each device gives right answers, and how fast it is.

import {h} from './dom.js';
import {known, moment, percent, scaled, sentence, whole} from './format.js';
import {badge, gpuName, meter, note, section, table} from './widgets.js';

/** @param {Status} status @param {{gpu: string | null, slot?: string | null}} entry */
function deviceName(status, {gpu, slot}) {
  const cpu = slot ? `CPU of ${slot}` : 'CPU';
  return h('span.nowrap', {}, gpu ? gpuName(status, gpu) : cpu);
}

/** @param {Status} status */
function selftestTable(status) {
  const rows = status.selftests.map((test) => [
    deviceName(status, test), test.kernel, test.backend,
    h('span', {}, test.passed ? badge('good', 'Passed') : badge('bad', 'Wrong'), ' ',
      test.failure && sentence(test.failure)),
    h('span.nowrap', {}, moment(test.time)),
  ]);
  return rows.length ? table(['Device', 'Kernel', 'Back end', 'Result', 'When'], rows)
    : note('None yet. A kernel is tested before it works; other programs test themselves.');
}

/** @param {BenchReport} report */
function settings({backend, tasks, classes}) {
  const chosen = classes.flatMap((each) => Object.entries(each.settings).map(([name, value]) =>
    [classes.length > 1 ? `${name} (${each.name})` : name, value]));
  return h('span.members', {}, [['back end', backend], ['tasks', String(tasks)], ...chosen]
    .map(([name, value]) => h('span', {}, h('small', {}, name), ' ', value)));
}

/** @param {Status} status */
function reportTable(status) {
  const rows = status.tuning.reports.map((report) => [
    deviceName(status, report), report.kernel,
    h('b.nowrap', {}, scaled(report.score, report.rate_unit)),
    h('span.nowrap', {}, whole(report.power_w, 'W')),
    h('span.nowrap', {}, scaled(report.work_per_joule, report.rate_unit.split('/')[0])),
    settings(report), h('span.nowrap', {}, moment(report.time)),
  ]);
  const headings = ['Device', 'Kernel', 'Score', 'Power', 'Per joule', 'Best settings', 'When'];
  return rows.length ? table(headings, rows)
    : note('None yet. Real cards are tuned by themselves, and "crunchbox bench" tunes on command.');
}

/** @param {Status} status */
function currentWork(status) {
  const {current} = status.tuning;
  return current && h('p', {}, current.started ? 'Now tuning ' : 'About to tune ',
    deviceName(status, current), current.kernel && ` for ${current.kernel}`,
    known(current.progress) &&
      [`: ${percent(current.progress)}, trying ${current.trial}`, meter(current.progress)]);
}

/** @param {Status} status */
export function bench(status) {
  return [
    section('Bench', note('Only settings that give right answers can win'),
      currentWork(status), reportTable(status),
      status.tuning.failures.map((failure) => h('p', {}, badge('warn', 'Not tuned'), ' ',
        deviceName(status, failure), `, ${failure.kernel}: ${failure.message}. `,
        'Run "crunchbox bench" to try again.'))),
    section('Self-test', note('Known answers, before work and during it'), selftestTable(status)),
  ];
}
