// The plan: running jobs, planned starts and reservations on one timeline.

import {api} from '../../lib/api.js';
import {h} from '../../lib/dom.js';
import {byName, count, number} from '../../lib/format.js';
import {groupBy} from '../../lib/lists.js';
import {link, param} from '../../lib/route.js';
import {timeChart} from '../../ui/chart.js';
import {elapsed} from '../../ui/jobs.js';
import {choice, empty, heading, menu} from '../../ui/parts.js';
import {teamColor, teamLabel, teamName} from '../../ui/team.js';
import {GUTTER, timeline} from './timeline.js';

/**
 * @typedef {import('./timeline.js').Run} Run
 * @typedef {import('./timeline.js').Period} Period
 * @typedef {{plan: Api.Plan, partitions: Api.Partitions['partitions']}} Data
 */

/** Of running jobs, and again of planned ones. */
const MOST_JOBS = 1000;
const HOUR = 3600;

/**
 * A job with no time limit never ends.
 * @param {Api.Plan} plan
 * @returns {Run[]}
 */
function runsOf({running, planned, now}) {
    return [...running, ...planned].map(job => {
        const from = job.start_time ?? Math.max(now, job.expected_start ?? now);
        return {job, from, until: Math.max(now, from) + Math.max(0, (job.time_limit ?? Infinity) - elapsed(job, now))};
    });
}

/**
 * Unless the address says how many hours, as many as see most of the jobs out.
 * @param {Run[]} runs
 * @param {number} now
 * @returns {Period}
 */
function periodOf(runs, now) {
    const ends = runs.map(run => run.until - now).filter(Number.isFinite).sort((a, b) => a - b);
    const most = ends[Math.floor(0.8 * ends.length)] ?? 6 * HOUR;
    const asked = Number(param('hours'));
    const hours = asked > 0 && asked <= 24 * 366 ? asked : [1, 3, 6, 12, 24, 48, 72].find(hours => hours * HOUR >= most) ?? 168;
    return {now, until: now + hours * HOUR};
}

/**
 * What each team holds from now on, if every job runs to its limit.
 * @param {Run[]} runs
 * @param {Period} period
 * @param {'gpus' | 'cpus'} resource
 */
function heldChart(runs, {now, until}, resource) {
    const STEPS = 400;
    const step = (until - now) / STEPS;
    const teams = [...groupBy(runs.filter(run => run.job[resource]), run => run.job.account)].sort(([a], [b]) => byName(a, b));
    const series = teams.map(([account, own]) => {
        const points = Array.from({length: STEPS + 1}, (_, index) => ({x: now + index * step, y: 0}));
        for (const run of own) {
            for (const point of points.slice(Math.max(0, Math.ceil((run.from - now) / step)), Math.ceil((run.until - now) / step)))
                point.y += run.job[resource];
        }
        return {label: teamName(account), color: teamColor(account), points};
    });
    const title = `${resource === 'gpus' ? 'GPUs' : 'CPUs'} held, if each job runs to its limit`;
    return h('section', {class: 'forecast card stack tight'},
        h('header', {class: 'row'}, h('h2', {class: 'grow'}, title), teams.slice(0, 12).map(([account]) => teamLabel(account))),
        timeChart({label: title, series, from: now, until, top: 2, format: value => number(Math.round(value)), stepped: true, gutter: GUTTER}));
}

/** @param {Data} data */
function render({plan, partitions}) {
    const runs = runsOf(plan);
    const period = periodOf(runs, plan.now);
    const isWhole = runs.length === plan.running_count + plan.planned_count;
    return [
        heading('Plan',
            menu('Partition', 'partition', [['', 'All partitions'], ...partitions.map(({name}) => /** @type {const} */ ([name, name]))]),
            menu('Rows', 'rows', [['', 'By team'], ['partition', 'By partition'], ['node', 'By node']]),
            choice('How far ahead', 'hours', [['', 'Fit'], ['1', '1 h'], ['6', '6 h'], ['24', '1 d'], ['168', '7 d']])),
        h('p', {class: 'muted'},
            `${count(plan.running_count, 'job')} running, and ${number(plan.planned_count)} with a planned start. `,
            isWhole
                ? 'A job that ends early brings the others forward.'
                : `What follows has only the ${number(plan.running.length)} largest that run and the first ${number(plan.planned.length)} to start.`),
        runs.length > 0 && heldChart(runs, period, runs.some(run => run.job.gpus) ? 'gpus' : 'cpus'),
        runs.length + plan.reservations.length > 0
            ? timeline(runs, plan.reservations, period, param('rows'))
            : h('div', {class: 'card'}, empty('Nothing is planned', 'Running jobs, planned starts and reservations appear here.',
                h('a', {class: 'button primary', href: link('submit')}, 'Submit a job'))),
    ];
}

/** @returns {import('../../lib/feed.js').View<Data>} */
export function planView() {
    /** @type {Api.Partitions | undefined} */
    let site;

    async function load() {
        const [plan, known] = await Promise.all([api.plan({limit: MOST_JOBS, partition: param('partition')}), site ?? api.partitions()]);
        site = known;
        return {plan, partitions: site.partitions};
    }

    return {title: 'Plan', query: ['partition'], load, render};
}
