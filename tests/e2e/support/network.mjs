// A project whose gate knows a few names, all of them loopback, and can ask no real resolver.
import assert from 'node:assert/strict';
import { randomInt } from 'node:crypto';
import dgram from 'node:dgram';
import { once } from 'node:events';
import fs from 'node:fs';
import net from 'node:net';
import { text } from 'node:stream/consumers';

import { Agent, textOf } from './agent.mjs';
import { Authority } from './certificates.mjs';
import { outputOf } from './sandbox.mjs';
import { Scratch } from './scratch.mjs';
import { FixtureServer } from './servers.mjs';
import { Site } from './sites.mjs';
import { patience, until } from './wait.mjs';

const names = ['ok', 'other', 'no', 'asked', 'api', 'registry'].map((name) => `${name}.test`);
const caVariables = ['SSL_CERT_FILE', 'NODE_EXTRA_CA_CERTS', 'CURL_CA_BUNDLE', 'GIT_SSL_CAINFO'];

// A policy line such as `net.allow = ["ok.test:8080"]`.
export const netRule = (verdict, ...hosts) => `net.${verdict} = ${JSON.stringify(hosts.flat())}`;

// Resolves to a server that listens there, or to undefined if the address is taken.
function tryToListen(address) {
  const server = net.createServer().listen(address).unref();
  return once(server, 'listening').then(
    () => server,
    (error) => assert.equal(error.code, 'EADDRINUSE'),
  );
}

function tryToClaim(port) {
  const socket = dgram.createSocket('udp4').bind(port, '127.0.0.1').unref();
  return once(socket, 'listening').then(
    () => socket,
    (error) => assert.equal(error.code, 'EADDRINUSE'),
  );
}

// A port that stays free. It lies below those that the kernel hands out, and a UDP socket on it
// keeps it from the other test files for as long as this one runs.
export function freePort() {
  return until('a free port', async () => {
    const port = randomInt(20_000, 30_000);
    const claim = await tryToClaim(port);
    const server = claim && (await tryToListen({ host: '127.0.0.1', port }));
    return server && new Promise((resolve) => server.close(() => resolve(port)));
  });
}

// The sites live in the test's process, so all that reaches them is started without blocking it.
export class NetworkScratch extends Scratch {
  #tls;

  constructor(t) {
    super(t);
    this.write('../etc/hosts', `127.0.0.1 localhost ${names.join(' ')}\n`);
    this.write('../etc/nsswitch.conf', 'passwd: files\ngroup: files\nhosts: files\n');
    const script = `for file in "$0"/*; do mount --bind "$file" "/etc/\${file##*/}" || exit; done
      exec "$@"`;
    // Runs a command with those two files in place of the machine's.
    this.under = ['unshare', '--map-root-user', '--mount', 'sh', '-c', script, this.path('../etc')];
    this.git(['init', '--initial-branch=main']);
  }

  // A key and a certificate for every name, from an authority that the environment trusts.
  #certify() {
    const authority = new Authority(this);
    for (const name of caVariables) this.env[name] = authority.file;
    // A `cafile` in the machine's npm settings would win over those.
    this.write('../home/.npmrc', `cafile=${this.env.SSL_CERT_FILE}\n`);
    return authority.issue(...[...names, 'far.test'].map((name) => `DNS:${name}`));
  }

  site({ tls = false, ...options } = {}) {
    return Site.start(this, { tls: tls && (this.#tls ??= this.#certify()), ...options });
  }

  // Puts a file of fixtures/ into the project.
  copyFixture(name) {
    this.write(name, fs.readFileSync(new URL(`../fixtures/${name}`, import.meta.url)));
  }

  // Resolves to the {status, stdout, stderr} of a shell line under `run`. Fails unless the shell
  // really started, so that a refused launch never passes for protection.
  async inside(line, { flags = [], under = [] } = {}) {
    const args = ['run', ...flags, '--', 'sh', '-c', `echo started\n${line}`];
    const child = this.start(args, { under: [...this.under, ...under] });
    child.stdin.end();
    const [[status], stdout, stderr] = await Promise.all([
      once(child, 'exit', { signal: AbortSignal.timeout(patience) }),
      text(child.stdout),
      text(child.stderr),
    ]);
    assert.match(stdout, /^started\n/, `exit ${status}: ${stderr}`);
    return { status, stdout: stdout.slice('started\n'.length), stderr };
  }

  // The standard output of such a line, which must succeed.
  async outputInside(line, options) {
    return outputOf(await this.inside(line, options));
  }

  // Writes the user's policy: these lines, and the server `fixture` with every tool allowed.
  declareFixture(...lines) {
    const { declaration } = new FixtureServer(this);
    const mapping = 'effects.mark = { net = "url" }';
    this.writeUserPolicy(...lines, 'tools.allow = "mcp:*"', declaration, mapping);
  }

  agent({ under = [], ...options } = {}) {
    return Agent.connect(this, { under: [...this.under, ...under], ...options });
  }

  // The audit trail's records of connections to this host.
  admissions(host) {
    return this.log().filter(
      (call) => call.identity === 'host::connect' && call.arguments.host === host,
    );
  }
}

// A shell line in the server `fixture`. `added` is what the gate appended to the result.
export async function shell(agent, line) {
  const result = await agent.call('fixture__shell', { line });
  assert.ok(!result.isError, textOf(result));
  const [own, ...added] = result.content;
  return { ...JSON.parse(own.text), added: textOf({ content: added }) };
}
