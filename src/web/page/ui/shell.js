// The frame around every view: the sections, the user, and what is wrong if a reading failed.

import {messageOf, Refusal} from '../lib/api.js';
import {h} from '../lib/dom.js';
import {moment} from '../lib/format.js';
import {link} from '../lib/route.js';
import {forgetToken} from '../lib/token.js';
import {SECTIONS, showKeys} from './keys.js';
import {badge, brand, empty, notice} from './parts.js';

const HEADLINES = new Map([
    ['unreachable', 'The controller is away'],
    ['busy', 'Too busy for now'],
    ['storage', 'The controller cannot use its store'],
    ['system', 'Something went wrong'],
]);

/** @param {unknown} error */
function headline(error) {
    if (!(error instanceof Refusal))
        return 'Something went wrong';
    return HEADLINES.get(error.code) ??
        (error.passes ? 'No connection' : error.status === 404 ? 'Not found' : 'The server refused');
}

/** @param {unknown} error */
const isPassing = error => error instanceof Refusal && error.passes;

/** @param {unknown} error */
const trouble = error => empty(headline(error), messageOf(error),
    isPassing(error) && h('p', {}, 'Jobs that have started run on. This page tries again by itself.'));

/** @param {Refusal} error */
export const waitingForServer = error => h('main', {key: 'waiting'}, h('div', {class: 'card gate'}, brand(), trouble(error)));

/** @param {import('../lib/feed.js').Feed<unknown>} feed */
function content({view, data, error}) {
    if (data === undefined)
        return error ? h('div', {class: 'card'}, trouble(error)) : h('p', {class: 'empty muted loading'}, 'Loading…');
    return view.render(data);
}

/**
 * @param {import('../lib/feed.js').Feed<unknown>} feed
 * @param {boolean} live
 */
function linkBadge({error, isOverdue}, live) {
    if (!live || isPassing(error))
        return badge('warn', 'Reconnecting');
    return isOverdue ? badge('warn', 'Slow to answer') : badge('good', 'Live');
}

/**
 * @param {Api.Me} me
 * @param {string} path
 * @param {import('../lib/feed.js').Feed<unknown>} feed
 * @param {boolean} live whether the stream of changes is open
 */
export function shell(me, path, feed, live) {
    const section = path.startsWith('jobs/') ? 'queue' : path || 'map';
    const outdated = feed.data !== undefined && feed.error !== undefined;
    return [
        h('button', {class: 'skip', onclick: () => document.querySelector('main')?.focus()}, 'Skip to the content'),
        h('header', {class: 'top'},
            brand(me.cluster),
            h('nav', {'aria-label': 'Sections'}, SECTIONS.map(({name, to}) =>
                h('a', {href: link(to), 'aria-current': to === section && 'page'}, name))),
            h('div', {class: 'who'},
                h('span', {role: 'status'}, linkBadge(feed, live)),
                h('span', {class: 'clip roomy-only', title: `Signed in as ${me.role}, until ${moment(me.token_expires)}`}, me.user),
                h('button', {class: 'quiet wide-only', onclick: showKeys}, 'Keys'),
                h('button', {class: 'quiet', onclick: () => forgetToken('')}, 'Sign out'))),
        h('main', {key: `view ${path}`, class: 'stack', tabindex: -1},
            outdated && notice('warn', h('strong', {}, `${headline(feed.error)}. `),
                `What follows may be out of date. (${messageOf(feed.error)})`),
            content(feed)),
    ];
}
