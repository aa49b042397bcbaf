// Calls to the REST API. The types in `Api` are made from its description: see tools/page-types.

import {withQuery} from './route.js';
import {forgetToken, token} from './token.js';

/** @typedef {import('./route.js').Query} Query */

const PATIENCE_MS = 45_000;

export class Refusal extends Error {
    /**
     * @param {number} status HTTP's, or 0 if nothing answered
     * @param {string} message
     * @param {string} code the API's word for it, or '' if the refusal is not the API's
     */
    constructor(status, message, code = '') {
        super(message);
        this.status = status;
        this.code = code;
    }

    /** Whether the same call may well work in a moment. */
    get passes() {
        return [0, 429, 502, 503, 504].includes(this.status);
    }
}

/** @param {unknown} error */
export const messageOf = error => error instanceof Error ? error.message : `${error}`;

/**
 * A token that the server no longer takes is forgotten.
 * @param {string} path
 * @param {Omit<RequestInit, 'headers'> & {headers?: Record<string, string>}} request
 * @throws {Refusal}
 */
export async function call(path, request = {}) {
    const used = token();
    const patience = new AbortController();
    const timer = setTimeout(() => patience.abort(), PATIENCE_MS);
    const response = await fetch(`api/v1/${path}`, {
        cache: 'no-cache',
        signal: patience.signal,
        ...request,
        headers: {Authorization: `Bearer ${used}`, ...request.headers},
    }).catch(() => {
        throw new Refusal(0, 'The web server does not answer.');
    }).finally(() => clearTimeout(timer));
    if (response.ok)
        return response;

    /** @type {Partial<Api.Error>} A proxy's refusal has no such body. */
    const body = await response.json().catch(() => ({}));
    const message = body.error?.message ?? `The server answered with status ${response.status}.`;
    if (response.status === 401 && used === token())
        forgetToken(message);
    throw new Refusal(response.status, message, body.error?.code);
}

/**
 * @param {string} path
 * @param {Query} query
 */
const get = async (path, query = {}) => (await call(withQuery(path, query))).json();

/**
 * @param {string} method
 * @param {string} path
 * @param {object} [body]
 * @param {Record<string, string>} headers
 */
async function send(method, path, body, headers = {}) {
    const type = body && {'Content-Type': 'application/json'};
    return (await call(path, {method, body: JSON.stringify(body), headers: {...type, ...headers}})).json();
}

/** @param {string} job */
const jobPath = job => `jobs/${encodeURIComponent(job)}`;

/** @param {string} node */
const nodePath = node => `nodes/${encodeURIComponent(node)}`;

export const api = {
    /** @type {() => Promise<Api.Me>} */
    me: () => get('me'),
    /** @type {(query: Query) => Promise<Api.Jobs>} */
    jobs: query => get('jobs', query),
    /** @type {(query: Query) => Promise<Api.History>} */
    history: query => get('history', query),
    /** @type {(job: string) => Promise<Api.JobDetails>} */
    job: job => get(jobPath(job)),
    /** @type {(job: string) => Promise<Api.Why>} */
    why: job => get(`${jobPath(job)}/why`),
    /** @type {(job: string) => Promise<Api.Use>} */
    use: job => get(`${jobPath(job)}/use`),
    /** @type {(job: string, query: Query) => Promise<Api.Log>} */
    log: (job, query) => get(`${jobPath(job)}/log`, query),
    /** @type {() => Promise<Api.Nodes>} */
    nodes: () => get('nodes'),
    /** @type {() => Promise<Api.Partitions>} */
    partitions: () => get('partitions'),
    /** @type {(query: Query) => Promise<Api.Plan>} */
    plan: query => get('plan', query),
    /** @type {() => Promise<Api.Accounts>} */
    accounts: () => get('accounts'),
    /** @type {(submission: Api.Submission) => Promise<Api.Preview>} */
    preview: submission => send('POST', 'jobs/preview', submission),
    /** @type {(submission: Api.Submission, key: string) => Promise<Api.Submitted>} */
    submit: (submission, key) => send('POST', 'jobs', submission, {'Idempotency-Key': key}),
    /** @type {(job: string, changes: Record<string, string>) => Promise<Api.Done>} */
    update: (job, changes) => send('PATCH', jobPath(job), changes),
    /** @type {(job: string) => Promise<Api.Done>} */
    cancel: job => send('DELETE', jobPath(job)),
    /** @type {(job: string) => Promise<Api.Done>} */
    hold: job => send('POST', `${jobPath(job)}/hold`),
    /** @type {(job: string) => Promise<Api.Done>} */
    release: job => send('POST', `${jobPath(job)}/release`),
    /** @type {(node: string, reason: string) => Promise<Api.Done>} */
    drain: (node, reason) => send('POST', `${nodePath(node)}/drain`, {reason}),
    /** @type {(node: string) => Promise<Api.Done>} */
    resume: node => send('POST', `${nodePath(node)}/resume`),
};
