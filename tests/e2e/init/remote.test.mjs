// init and the servers at a URL, with their headers, queries and logins; and `envFile`.
import assert from 'node:assert/strict';
import { test } from 'node:test';

import { Agent, assertFailed, assertSucceeded, textOf } from '../support/agent.mjs';
import { Issuer, logIn, ProtectedServer } from '../support/oauth.mjs';
import { startExampleServer } from '../support/sdk-examples.mjs';
import { RemoteServer } from '../support/sdk-servers.mjs';
import { Site } from '../support/sites.mjs';
import { Terminal } from '../support/terminal.mjs';
import { until } from '../support/wait.mjs';
import { absentCommand, clients, entryOf, json, WiringScratch } from '../support/wiring.mjs';

const secret = 'decoy-secret-5d1e77';

test('headers and a query stay off the command line', async (t) => {
  const scratch = new WiringScratch(t);
  const server = await RemoteServer.start(scratch, 'legacy');
  const headers = { Authorization: `Bearer ${secret}` };
  const url = `${server.url}?key=${secret}-in-query`;
  scratch.declare('claude', 'user', 'far', { type: 'http', url, headers });
  const before = scratch.snapshot();
  const shown = await scratch.initWithoutBlocking();
  assert.match(shown, /"far" is wrapped: \d+ tools/);
  const entry = scratch.entry('claude', 'user', 'far');
  assert.ok(!`${shown}${entry.args}`.includes(secret));

  const agent = await scratch.connect(entry);
  agent.willAnswer('once');
  assertSucceeded(await agent.call('mark', { label: 'x' }));
  const request = server.site.requests.at(-1);
  assert.equal(request.headers.authorization, headers.Authorization);
  assert.ok(url.endsWith(request.url));
  scratch.init('--undo');
  assert.deepEqual(scratch.snapshot(), before);
});

test('a server of HTTP+SSE is wrapped', async (t) => {
  const scratch = new WiringScratch(t);
  const { url } = await startExampleServer(scratch, 'simpleSseServer');
  scratch.declare('cursor', 'user', 'old', { type: 'sse', url });
  assert.match(scratch.init(), /"old" is wrapped: 1 tool/);
});

test("an envFile's variables reach the server, and not the gate", (t) => {
  const scratch = new WiringScratch(t);
  const lines = ['\uFEFF# note', 'export A="x ${y}"', 'B=file', "XDG_CONFIG_HOME='/none'", 'C=c  '];
  scratch.write('.env', lines.join('\r\n'));
  const command = ['sh', '-c', 'echo "$A|$B|$C|$XDG_CONFIG_HOME" >&2'];
  const more = { env: { B: 'entry' }, envFile: scratch.path('.env') };
  scratch.declare('vscode', 'user', 'near', entryOf(command, more));
  const before = scratch.snapshot();
  scratch.init();
  const { args, env, envFile } = scratch.entry('vscode', 'user', 'near');
  assert.equal(envFile, undefined);
  const run = () => scratch.run(['tools', ...args.slice(1)], { under: ['env', `B=${env.B}`] });
  assert.match(run().stderr, /x \$\{y\}\|entry\|c\|\/none/);
  scratch.init('--undo');
  assert.deepEqual(scratch.snapshot(), before);
  scratch.remove('.env');
  assert.match(run().stderr, /there is no file .*\.env/);
});

async function startProtected(t, entry = {}, client = 'claude') {
  const scratch = new WiringScratch(t);
  const issuer = await Issuer.start(scratch);
  const server = await ProtectedServer.start(scratch, issuer);
  scratch.writeUserPolicy('tools.allow = ["mcp:far"]');
  scratch.declare(client, 'user', 'far', { url: server.url, ...entry });
  return { scratch, issuer, server };
}

const playBrowser = async (page) => (await fetch(page)).text();

test('init offers the login there and then', async (t) => {
  const { scratch } = await startProtected(t);
  const terminal = new Terminal(scratch, ['init']);
  await terminal.untilShown(/Make these changes/);
  terminal.type('y');
  await terminal.untilShown(/"far" needs a login.*Log in now/);
  terminal.type('y');
  await playBrowser((await terminal.untilShown(/^http:\S+resource=\S+/m))[0]);
  await terminal.untilShown(/"far" is wrapped: 2 tools/);
});

test('a gate that lacks the login gives the agent a link, also for a wider scope', async (t) => {
  const { scratch, server } = await startProtected(t);
  assert.match(await scratch.initWithoutBlocking(), /"far" is wrapped: it needs a login/);
  const agent = await scratch.connect(scratch.entry('claude', 'user', 'far'));
  const linkIn = (result) => /^http:\S+$/m.exec(textOf(result))[0];
  await until('its status', () => agent.status());
  await playBrowser(linkIn(await agent.call('toolgate_status')));
  await agent.untilListed('look');
  assertSucceeded(await agent.call('look'));

  const refused = await agent.call('change');
  assertFailed(refused, 'needs the scope');
  await playBrowser(linkIn(refused));
  await until('the call to run', async () => !(await agent.call('change')).isError);
  assert.deepEqual(
    server.calls.map(({ name }) => name),
    ['look', 'change'],
  );
});

test('an agent that can show a link does, and the model never sees it', async (t) => {
  const { scratch, server } = await startProtected(t);
  const capabilities = { elicitation: { form: {}, url: {} } };
  const args = ['--name', 'far', '--url', server.url];
  const agent = await Agent.connect(scratch, { args, capabilities });
  await until('its status', () => agent.status());
  agent.willAnswer({ action: 'accept' });
  const calling = agent.call('toolgate_status');
  await playBrowser((await until('the link', () => agent.prompts[0])).url);
  assert.doesNotMatch(textOf(await calling), /state=/);
  await agent.untilListed('look');
});

// As each client's documentation spells a client of one's own.
const logins = {
  claude: [{ type: 'http', oauth: { clientId: 'own', scopes: 'read' } }, /localhost:\d+\/callback/],
  gemini: [
    { oauth: { enabled: true, clientId: 'own', clientSecret: secret, scopes: ['read'] } },
    /localhost:\d+\/oauth\/callback/,
  ],
  cursor: [{ auth: { CLIENT_ID: 'own', CLIENT_SECRET: secret } }, /localhost:8787\/callback/],
  codex: [{ scopes: ['read'], oauth: { client_id: 'own' } }, /127\.0\.0\.1:\d+\/callback/],
};

for (const [client, [entry, returnsTo]] of Object.entries(logins)) {
  test(`the login that an entry of ${client} sets up is the one that the gate makes`, async (t) => {
    const { scratch, issuer } = await startProtected(t, entry, client);
    const before = scratch.snapshot();
    const shown = await scratch.initWithoutBlocking();
    assert.match(shown, /"far" is wrapped: it needs a login: run `toolgate login far`/);
    assert.ok(!`${shown}${scratch.entry(client, 'user', 'far').args}`.includes(secret));

    const login = scratch.start(['login', 'far', '--no-browser']);
    let said = '';
    login.stderr.on('data', (chunk) => (said += chunk));
    const page = new URL(await until('its page', () => /^(http:\S+)\n/m.exec(said)?.[1]));
    assert.ok(page.href.startsWith(issuer.url));
    assert.equal(page.searchParams.get('client_id'), 'own');
    assert.match(page.searchParams.get('redirect_uri'), returnsTo);
    scratch.init('--undo');
    assert.deepEqual(scratch.snapshot(), before);
  });
}

test('`login` finds a wrapped server by its name', async (t) => {
  const { scratch } = await startProtected(t);
  await scratch.initWithoutBlocking();
  assert.equal((await logIn(scratch, 'far')).status, 0);
  const agent = await scratch.connect(scratch.entry('claude', 'user', 'far'));
  await agent.untilListed('look');
});

test('what cannot be wrapped is left, with the cause and a way to wrap it', async (t) => {
  const scratch = new WiringScratch(t);
  const site = await Site.start(scratch, {
    handler: (_, response) => response.writeHead(401).end(),
  });
  const url = site.url('127.0.0.1', '/mcp');
  const servers = {
    socket: { type: 'ws', url: url.replace('http', 'ws') },
    helped: { url, headersHelper: 'get-token' },
    cloud: { url, authProviderType: 'google_credentials' },
    closed: { url },
    off: entryOf(absentCommand, { disabled: true }),
  };
  scratch.write(clients.cursor.user, json({ mcpServers: servers }));
  const shown = await scratch.initWithoutBlocking();
  assert.match(shown, /"socket".*to wrap it\n.*"helped".*to wrap it\n.*"cloud".*to wrap it\n/);
  assert.match(shown, /"closed" is left unwrapped: it needs a login, which failed/);
  assert.deepEqual(scratch.readJson(clients.cursor.user).mcpServers, servers);
});
