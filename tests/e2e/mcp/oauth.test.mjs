// `toolgate login`, and gates that use and refresh what it stored.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import fs from 'node:fs';
import net from 'node:net';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';

import { Agent, assertFailed, assertSucceeded } from '../support/agent.mjs';
import { lockStore } from '../support/lock.mjs';
import { consent, Issuer, launch, logIn, ProtectedServer } from '../support/oauth.mjs';
import { Scratch } from '../support/scratch.mjs';
import { until } from '../support/wait.mjs';

async function start(t, settings = {}) {
  const scratch = new Scratch(t);
  const issuer = await Issuer.start(scratch, settings.issuer);
  const server = await ProtectedServer.start(scratch, issuer, settings.server);
  const declare = (...lines) => {
    const table = ['[servers.far]', `url = "${server.url}"`, ...lines];
    scratch.writeUserPolicy('tools.allow = ["*"]', ...table);
  };
  declare();
  return { scratch, issuer, server, declare };
}

async function assertLogsIn(scratch, word = 'far') {
  const run = await logIn(scratch, word);
  assert.equal(run.status, 0, run.stderr);
  return run;
}

function assertRefused(run, pattern) {
  assert.equal(run.status, 1, run.stderr);
  assert.match(run.stderr, pattern);
}

async function connect(scratch) {
  const agent = await Agent.connect(scratch);
  await agent.untilListed('far__look');
  return agent;
}

async function startLoggedIn(t, settings) {
  const all = await start(t, settings);
  await assertLogsIn(all.scratch);
  return { ...all, agent: await connect(all.scratch) };
}

async function freePort() {
  const listener = net.createServer().listen(0, '127.0.0.1');
  await once(listener, 'listening');
  const { port } = listener.address();
  await once(listener.close(), 'close');
  return port;
}

// Makes a client known to the issuer, and gives its table for the policy.
async function preRegister(issuer, client) {
  const port = await freePort();
  const redirect_uris = [`http://127.0.0.1:${port}/callback`];
  issuer.clients.set(client.client_id, { ...client, redirect_uris });
  return [`oauth.client_id = "${client.client_id}"`, `oauth.callback_port = ${port}`];
}

test('login registers, proves its code, and keeps the tokens to itself', async (t) => {
  const { scratch, issuer, server } = await start(t);
  const { stdout, stderr } = await assertLogsIn(scratch);

  assert.equal(issuer.registrations[0].application_type, 'native');
  const [{ resource, scope }] = issuer.authorizations;
  assert.deepEqual([resource, scope], [server.url, 'read']);
  assert.equal(issuer.issued.length, 2);
  for (const token of issuer.issued) {
    assert.ok(!(stdout + stderr).includes(token));
    assert.ok(scratch.read(`${scratch.state}/state.db`).includes(token));
  }
  assert.equal(fs.statSync(`${scratch.state}/state.db`).mode & 0o077, 0);
});

for (const method of ['client_secret_basic', 'client_secret_post']) {
  test(`login proves its client by ${method} where only that is taken`, async (t) => {
    const metadata = { token_endpoint_auth_methods_supported: [method] };
    const { scratch, issuer } = await start(t, { issuer: { metadata } });
    await assertLogsIn(scratch);
    assert.equal(issuer.registrations[0].token_endpoint_auth_method, method);
  });
}

test('login finds metadata at the root, and an OpenID provider below a path', async (t) => {
  const { scratch, issuer, server } = await start(t, {
    issuer: { path: '/team', metadataPath: '/team/.well-known/openid-configuration' },
    server: { namesMetadata: false, metadataPath: '/.well-known/oauth-protected-resource' },
  });
  server.metadata = { resource: server.origin };
  issuer.metadata = { scopes_supported: ['read', 'write', 'offline_access'] };
  await assertLogsIn(scratch, server.url);
  const [{ resource, scope }] = issuer.authorizations;
  assert.deepEqual([resource, scope], [server.origin, 'read offline_access']);
});

test('login uses a registered client, and never shows it to another issuer', async (t) => {
  const metadata = { token_endpoint_auth_methods_supported: ['client_secret_basic'] };
  const { scratch, issuer, server, declare } = await start(t, { issuer: { metadata } });
  const table = await preRegister(issuer, {
    client_id: 'known',
    client_secret: 'decoy secret',
    token_endpoint_auth_method: 'client_secret_basic',
  });
  scratch.env.FAR_SECRET = 'decoy secret';
  declare(...table, 'oauth.client_secret = "${FAR_SECRET}"', 'oauth.scopes = ["own"]');
  await assertLogsIn(scratch, server.url);
  assert.deepEqual([issuer.registrations, issuer.authorizations[0].scope], [[], 'own']);

  const other = await Issuer.start(scratch, { metadata, clients: issuer.clients });
  server.issuer = other;
  assertRefused(await logIn(scratch, 'far'), /client_id belongs to/);
  assert.deepEqual([other.authorizations, other.tokenRequests], [[], []]);
  scratch.output(['login', 'far', '--logout']);
  await assertLogsIn(scratch);
});

test('login names its metadata document only to an issuer that takes one', async (t) => {
  const { scratch, issuer, declare } = await start(t);
  const client_id = 'https://client.example.test/toolgate.json'; // Nobody fetches it.
  declare(...(await preRegister(issuer, { client_id, token_endpoint_auth_method: 'none' })));
  await assertLogsIn(scratch);
  issuer.metadata = { client_id_metadata_document_supported: true };
  await assertLogsIn(scratch);
  const namedIt = issuer.authorizations.map((each) => each.client_id === client_id);
  assert.deepEqual(namedIt, [false, true]);
  assert.equal(issuer.registrations.length, 1);
});

test('login stops before the browser if the metadata does not hold', async (t) => {
  const { scratch, issuer, server } = await start(t);
  for (const [owner, metadata, pattern] of [
    [server, { resource: `${server.origin}/other\x1b[2J` }, /another resource/],
    [server, { authorization_servers: [] }, /names no authorization server/],
    [issuer, { issuer: `${issuer.url}/team` }, /another issuer.*oauth\.issuer/],
    [issuer, { issuer: `${issuer.url}//` }, /another issuer/],
    [issuer, { issuer: undefined }, /names no issuer/],
    [issuer, { code_challenge_methods_supported: ['plain'] }, /S256/],
    [issuer, { authorization_endpoint: `file://${scratch.path('page')}` }, /no plain http/],
    [issuer, { registration_endpoint: undefined }, /client_id/],
  ]) {
    owner.metadata = metadata;
    const run = await logIn(scratch, 'far');
    assertRefused(run, pattern);
    assert.ok(!run.stderr.includes('\x1b'));
    owner.metadata = {};
  }
  assert.deepEqual([issuer.registrations, issuer.authorizations], [[], []]);
  await assertLogsIn(scratch);
});

test('login takes an issuer that differs by a final slash, and holds `iss` to it', async (t) => {
  const { scratch, issuer, server, declare } = await start(t);
  const client = { client_id: 'known', token_endpoint_auth_method: 'none' };
  declare(...(await preRegister(issuer, client)));
  for (const [listed, named] of [
    [`${issuer.url}/`, issuer.url],
    [issuer.url, `${issuer.url}/`],
  ]) {
    server.metadata = { authorization_servers: [listed] };
    issuer.metadata = { issuer: named };
    await assertLogsIn(scratch);
    const run = await logIn(scratch, 'far', (answer) => answer.set('iss', listed));
    assertRefused(run, /as its issuer/);
  }
  assert.equal(issuer.tokenRequests.length, 2);
});

test('oauth.issuer names the issuer that the metadata must have', async (t) => {
  const metadata = { issuer: 'https://login.example.test/team' }; // Nobody fetches it.
  const { scratch, issuer, server, declare } = await start(t, { issuer: { metadata } });
  const client = { client_id: 'known', token_endpoint_auth_method: 'none' };
  scratch.env.FAR_ISSUER = metadata.issuer;
  declare(...(await preRegister(issuer, client)), 'oauth.issuer = "${FAR_ISSUER}"');
  await assertLogsIn(scratch);
  await assertLogsIn(scratch);
  assertSucceeded(await (await connect(scratch)).call('far__look'));

  issuer.metadata = {};
  assertRefused(await logIn(scratch, 'far'), /another issuer/);
  server.issuer = await Issuer.start(scratch, { metadata, clients: issuer.clients });
  assertRefused(await logIn(scratch, 'far'), /client_id belongs to/);
  assert.deepEqual(server.issuer.authorizations, []);
});

test('oauth.issuer chooses among the issuers that a server lists', async (t) => {
  const { scratch, issuer, server, declare } = await start(t);
  const second = await Issuer.start(scratch);
  server.metadata = { authorization_servers: [issuer.url, second.url] };
  declare(`oauth.issuer = "${second.url}"`);
  await assertLogsIn(scratch);
  assert.deepEqual([issuer.authorizations.length, second.authorizations.length], [0, 1]);
});

test('login spends no code that comes with a wrong or missing issuer', async (t) => {
  const { scratch, issuer } = await start(t);
  const withError = (answer) => answer.set('error', 'access_denied');
  for (const alter of [
    (answer) => answer.set('iss', `${issuer.url}/`),
    (answer) => answer.delete('iss'),
    (answer) => [withError(answer), answer.set('iss', '')],
  ]) {
    const run = await logIn(scratch, 'far', alter);
    assertRefused(run, /as its issuer/);
    assert.doesNotMatch(run.stderr, /access_denied/);
  }
  assertRefused(await logIn(scratch, 'far', withError), /access_denied/);
  assert.deepEqual(issuer.tokenRequests, []);
  await assertLogsIn(scratch);
});

test('login ignores an answer with a wrong state, and still takes the right one', async (t) => {
  const { scratch, issuer } = await start(t);
  const run = launch(scratch, ['login', 'far', '--no-browser']);
  const callback = await consent(run);
  const idle = net.connect(callback.port, '127.0.0.1').on('error', () => {});
  scratch.defer(() => idle.destroy());
  for (const query of ['code=stray&state=wrong', 'code=stray']) {
    const stray = new URL(`?${query}&iss=${issuer.url}`, callback);
    assert.equal((await fetch(stray)).status, 400);
  }
  assert.equal((await fetch(callback)).status, 200);
  assert.equal((await run.ended()).status, 0);
  const codes = issuer.tokenRequests.map(({ code }) => code);
  assert.deepEqual(codes, [callback.searchParams.get('code')]);
});

test('login hands $BROWSER the URL as one word, unless told not to', async (t) => {
  const { scratch, issuer } = await start(t);
  issuer.metadata = { authorization_endpoint: `${issuer.origin}/authorize?x=$(true);y` };
  const script = `#!/bin/sh\nprintf '%s\\n' "$@" >> ${scratch.path('opened')}\n`;
  scratch.write('browser', script, { mode: 0o755 });
  scratch.env.BROWSER = `${scratch.path('missing')}:${scratch.path('browser')} --tab`;
  await assertLogsIn(scratch);

  const run = launch(scratch, ['login', 'far']);
  await until('the browser', () => scratch.lines('opened').length >= 2);
  const [flag, page] = scratch.lines('opened');
  assert.equal(flag, '--tab');
  assert.ok(page.includes('?x=$(true);y&'));
  await fetch(page);
  assert.equal((await run.ended()).status, 0);
});

test('login says what is wrong with its argument', async (t) => {
  const { scratch, declare } = await start(t);
  declare('[servers.near]', 'command = "true"');
  for (const [word, pattern] of [['other', /no server other/], ['near', /has no url/]]) {
    const { status, stderr } = scratch.run(['login', word]);
    assert.equal(status, 2);
    assert.match(stderr, pattern);
  }
});

test('a running gate asks for a login, takes it up, and drops it on logout', async (t) => {
  const { scratch, issuer, server } = await start(t);
  scratch.write('browser', `#!/bin/sh\ntouch ${scratch.path('opened')}\n`, { mode: 0o755 });
  scratch.env.BROWSER = scratch.path('browser');
  const agent = await Agent.connect(scratch);
  await until('the advice', async () => (await agent.status())?.includes('`toolgate login far`'));

  await assertLogsIn(scratch);
  await agent.untilListed('far__look');
  assertSucceeded(await agent.call('far__look'));
  assert.deepEqual(server.calls, [{ name: 'look', token: issuer.issued[0] }]);

  scratch.output(['login', 'far', '--logout']);
  assertFailed(await agent.call('far__look'), 'toolgate login far');
  assert.equal(server.calls.length, 1);
  assert.ok(!scratch.exists('opened'));
});

test('a gate for one URL names that URL in its advice', async (t) => {
  const { scratch, server } = await start(t);
  scratch.writeUserPolicy('tools.allow = ["*"]');
  const agent = await Agent.connect(scratch, { args: ['--name', 'one', '--url', server.url] });
  const advice = `toolgate login ${server.url}`;
  await until('the advice', async () => (await agent.status())?.includes(advice));
  await assertLogsIn(scratch, server.url);
  await agent.untilListed('look');
});

test('a token stays out of results, the audit trail and the log', async (t) => {
  const { scratch, issuer, agent } = await startLoggedIn(t);
  const [access, refresh] = issuer.issued;
  const result = assertSucceeded(await agent.call('far__look', { note: `seen ${access}` }));
  assertFailed(await agent.call('far__look', { note: `seen ${refresh}` }), 'of a secret');
  const trail = await until('the records', () => scratch.log().length === 2 && scratch.log());
  const shown = result + JSON.stringify(trail) + agent.stderr;
  assert.match(shown, /you are .*seen /);
  for (const token of issuer.issued) assert.ok(!shown.includes(token));
});

test('a token is refreshed before it expires', async (t) => {
  const { issuer, server, agent } = await startLoggedIn(t, { issuer: { lifetime: 1 } });
  const [refusals, issued] = [server.refused.length, [...issuer.issued]];
  await until('a new token', async () => {
    assertSucceeded(await agent.call('far__look'));
    return !issued.includes(server.calls.at(-1).token);
  });
  assert.equal(server.refused.length, refusals);
});

test('two gates with many refused calls spend a rotating refresh token once', async (t) => {
  const { scratch, issuer, server, agent } = await startLoggedIn(t);
  const agents = [agent, await connect(scratch)];
  const refusedCalls = () => server.refused.filter((method) => method === 'tools/call').length;
  issuer.beforeRefresh = () => until('every call to be refused', () => refusedCalls() === 10);
  issuer.accessTokens.clear();

  const calls = Array.from({ length: 10 }, (_, index) => agents[index % 2].call('far__look'));
  (await Promise.all(calls)).forEach(assertSucceeded);
  assert.equal(issuer.refreshes.length, 1);
  assert.deepEqual(server.calls.map(({ token }) => token), Array(10).fill(issuer.issued[2]));
});

test('a refresh outlasts the call that set it off', async (t) => {
  const { issuer, agent } = await startLoggedIn(t);
  let mayAnswer = false;
  issuer.beforeRefresh = () => until('the call to be cancelled', () => mayAnswer);
  issuer.accessTokens.clear();
  const stop = new AbortController();
  const call = agent.call('far__look', {}, { signal: stop.signal });
  await until('the refresh', () => issuer.refreshes.length === 1);
  stop.abort();
  await assert.rejects(call);
  await agent.client.ping();
  mayAnswer = true;

  assertSucceeded(await agent.call('far__look'));
  assert.equal(issuer.refreshes.length, 1);
});

test('a slow read of the store does not bring back a token that was replaced', async (t) => {
  const { scratch, issuer, server, agent } = await startLoggedIn(t);
  let mayAnswer = false;
  issuer.beforeRefresh = () => until('the second call to be refused', () => mayAnswer);
  issuer.accessTokens.clear();
  const first = agent.call('far__look');
  await until('the refresh', () => issuer.refreshes.length === 1);

  const unlock = await lockStore(scratch);
  const refusals = server.refused.length;
  const second = agent.call('far__look');
  await until('its refusal', () => server.refused.length > refusals);
  // Nothing outside shows that the gate has read the refusal, and later the new token.
  await sleep(100);
  mayAnswer = true;
  await until('the new token', () => issuer.issued.length === 4);
  await sleep(100);
  unlock();

  (await Promise.all([first, second])).forEach(assertSucceeded);
  assert.equal(issuer.refreshes.length, 1);
});

test('a refresh token survives an outage, but is not tried again once it is dead', async (t) => {
  const { scratch, issuer, server, agent } = await startLoggedIn(t);
  issuer.revokeAll();
  issuer.isDown = true;
  assertFailed(await agent.call('far__look'), 'cannot be refreshed.*503');
  issuer.isDown = false;
  const text = assertFailed(await agent.call('far__look'), 'invalid_grant.*toolgate login far');
  assert.ok(!text.includes(issuer.issued[1]));
  assertFailed(await agent.call('far__look'), 'toolgate login far');
  assert.deepEqual([issuer.refreshes.length, server.calls], [2, []]);

  await assertLogsIn(scratch);
  assertSucceeded(await agent.call('far__look'));
});

test('a server that refuses every token does not keep the gate refreshing', async (t) => {
  const { issuer, server, agent } = await startLoggedIn(t);
  server.refusesAll = true;
  await until('the gate to give up', async () =>
    assertFailed(await agent.call('far__look')).includes('refuses even a fresh token'),
  );
  assert.ok(issuer.refreshes.length > 0);
});

test('a scope that a call lacked is asked for at the next login, with the old', async (t) => {
  const { scratch, issuer, server, agent } = await startLoggedIn(t);
  assertFailed(await agent.call('far__change'), 'scope write.*toolgate login far');
  assert.deepEqual([server.calls, issuer.refreshes], [[], []]);

  await assertLogsIn(scratch);
  assert.deepEqual(issuer.authorizations.map(({ scope }) => scope), ['read', 'read write']);
  assertSucceeded(await agent.call('far__change'));
});
