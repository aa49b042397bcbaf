// How a job is named and summed up, wherever it appears.

import {h} from '../lib/dom.js';
import {count, duration, number, sentenceCase} from '../lib/format.js';
import {jobLink} from '../lib/route.js';
import {badge} from './parts.js';

export const RUNNING_STATES = ['RUNNING', 'SUSPENDED', 'COMPLETING'];
export const ENDED_STATES = ['COMPLETED', 'CANCELLED', 'FAILED', 'TIMEOUT', 'NODE_FAIL', 'PREEMPTED', 'DEADLINE', 'OUT_OF_MEMORY'];

/** @type {Partial<Record<Api.Job['state'], import('./parts.js').Tone>>} The rest are failures. */
const TONES = {
    PENDING: 'accent',
    RUNNING: 'good',
    SUSPENDED: 'warn',
    COMPLETING: 'muted',
    COMPLETED: 'muted',
    CANCELLED: 'muted',
    REQUEUED: 'muted',
    PREEMPTED: 'warn',
};

/** @param {Api.Job} job */
export const hasEnded = job => ENDED_STATES.includes(job.state);

/** @param {Api.Job} job */
export function stateBadge(job) {
    if (job.state === 'PENDING' && job.held)
        return badge('warn', 'Held');
    return badge(TONES[job.state] ?? 'bad', sentenceCase(job.state));
}

/**
 * The address of a job's page. The waiting tasks of an array, as 7_[3-9], go by their record's id.
 * @param {{id: number, job: string}} job
 */
export const jobAddress = ({id, job}) => jobLink(job.includes('[') ? id : job);

/** @param {{id: number, job: string}} job */
export const jobAnchor = job => h('a', {href: jobAddress(job)}, job.job);

/**
 * Its GPUs, or its CPUs if it has none.
 * @param {{gpus: number, cpus: number}} job
 */
export const size = job => job.gpus ? count(job.gpus, 'GPU') : count(job.cpus, 'CPU');

/** @param {Api.Job} job */
export const gpusOf = job => job.gpus ? `${number(job.gpus)}${job.gpu_type && ` × ${job.gpu_type}`}` : '';

/** @param {number} seconds */
export const startsIn = seconds => seconds < 1 ? 'now' : `in ${duration(seconds)}`;

/**
 * How long it has run, less the time that it was suspended.
 * @param {Api.Job} job
 * @param {number} now
 */
export const elapsed = (job, now) =>
    job.start_time === null ? 0 : (job.end_time ?? job.suspended_since ?? now) - job.start_time - job.suspended_for;
