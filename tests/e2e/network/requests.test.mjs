// Rules on methods and paths, and what the broker adds to requests at their real URL.
import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import zlib from 'node:zlib';

import { assertFailed, assertSucceeded, choicesOf, textOf } from '../support/agent.mjs';
import { Authority } from '../support/certificates.mjs';
import { needsSandbox } from '../support/machine.mjs';
import { netRule, NetworkScratch, shell } from '../support/network.mjs';
import { gitHandler, registryHandler, Site } from '../support/sites.mjs';
import { anyCommand } from '../support/supervised.mjs';

const token = 'decoy-5e1f08b7a2c9';

// `rules` gets ok.test with its port. The address that names lead to is allowed.
async function start(t, rules, { more = [], ...options } = {}) {
  const scratch = new NetworkScratch(t);
  const site = await scratch.site({ tls: true, ...options, handler: options.handler?.(scratch) });
  const host = site.at('ok.test');
  const { allow = [], ...others } = rules(host, site);
  const lists = Object.entries({ allow: [...allow, site.at('127.0.0.1')], ...others });
  const lines = lists.map(([verdict, patterns]) => netRule(verdict, patterns));
  scratch.trustPolicy('builtins = true', ...anyCommand, ...lines, ...more);
  const seen = () => site.requests.map(({ method, url }) => `${method} ${url}`);
  const connect = async () => {
    const agent = await scratch.agent();
    return { agent, bash: (command) => agent.call('bash', { command }) };
  };
  return { scratch, site, host, seen, connect, url: (path) => site.url('ok.test', path) };
}

const go = `package main
import ("fmt"; "net/http"; "os")
func main() {
  request, _ := http.NewRequest(os.Args[1], os.Args[2], nil)
  reply, problem := http.DefaultClient.Do(request)
  if problem != nil { panic(problem) }
  fmt.Println(reply.StatusCode)
}`;
const python = `import sys, urllib.request as web
try: print(web.urlopen(web.Request(sys.argv[2], method=sys.argv[1])).status)
except web.HTTPError as error: print(error.code)`;
const node = 'console.log((await fetch(process.argv[3], { method: process.argv[2] })).status)';
const curl = 'curl -so /dev/null -w "%{http_code}\\n"';

describe('with a GET rule', needsSandbox, () => {
  for (const [scheme, tls] of [
    ['HTTPS', true],
    ['HTTP', false],
  ]) {
    test(`no client's POST reaches the server over ${scheme}`, async (t) => {
      const { scratch, seen, url } = await start(t, (host) => ({ allow: [`GET ${host}`] }), {
        tls,
      });
      scratch.write('client.py', python);
      scratch.write('client.mjs', node);
      scratch.write('client.go', go);
      assert.equal(scratch.execute(['go', 'build', 'client.go']).stderr, '');
      const clients = [
        ...['--http1.1', '--http2', '--proxy $ALL_PROXY', "--noproxy '*'"].map(
          (way) => `${curl} ${way} -X`,
        ),
        ...['python3 client.py', 'node client.mjs', './client'],
      ];

      const line = clients.map(
        (client) => `${client} GET ${url('/a')}; ${client} POST ${url('/a')}`,
      );
      const { stdout, stderr } = await scratch.inside(line.join('\n'));
      assert.equal(stdout, '200\n403\n'.repeat(clients.length), stderr);
      assert.deepEqual(seen(), Array(clients.length).fill('GET /a'));
    });
  }

  test('nothing passes for a GET that is none', async (t) => {
    const { scratch, site, host, seen, url } = await start(t, (own) => ({
      allow: [`GET ${own}`],
    }));
    const raw = (text) => `printf '${text}' | timeout 2 openssl s_client -quiet -connect ${host}`;
    const get = `GET /first HTTP/1.1\\r\\nHost: ${host}\\r\\n\\r\\n`;
    const attempts = [
      `${curl} -H 'X-HTTP-Method-Override: POST' ${url('/a')}`,
      `${curl} -H 'Host: ${site.at('other.test')}' ${url('/a')}`,
      `${curl} --request-target ${site.url('other.test')} ${url('/a')}`,
      `${curl} -X get ${url('/a')}`,
      `${curl} -d x ${url('/a/git-upload-pack')}`,
      `${curl} --path-as-is -d x ${url('/a/../-/npm/v1/security/audits')}`,
      raw('PRI * HTTP/2.0\\r\\n\\r\\nSM\\r\\n\\r\\n'),
      raw(`${get}POST /second HTTP/1.1\\r\\nHost: ${host}\\r\\nContent-Length: 0\\r\\n\\r\\n`),
    ];

    await scratch.inside(attempts.join('\n'));
    assert.deepEqual(seen(), ['GET /first']);
  });

  test('a wrong certificate upstream is refused', async (t) => {
    const scratch = new NetworkScratch(t);
    const site = await Site.start(scratch, { tls: new Authority(scratch).issue('DNS:ok.test') });
    scratch.trustPolicy(netRule('allow', `GET ${site.at('ok.test')}`, site.at('127.0.0.1')));

    const { stdout } = await scratch.inside(`curl -sk ${site.url('ok.test')}`);
    assert.match(stdout, /certificate is refused/);
    assert.deepEqual(site.requests, []);
  });

  test("only that host's TLS is ended, by an authority that is stored nowhere", async (t) => {
    const rules = (host, site) => ({ allow: [`GET ${host}`, site.at('other.test')] });
    const { scratch, site } = await start(t, rules);
    const issuer = (name) => scratch.outputInside(`curl -sv ${site.url(name)} 2>&1 | grep issuer:`);

    assert.match(await issuer('other.test'), /authority/);
    const [first, second] = [await issuer('ok.test'), await issuer('ok.test')];
    assert.match(first, /toolgate session/);
    assert.notEqual(first, second);
    assert.equal(scratch.execute(['grep', '-rl', 'PRIVATE KEY', scratch.home]).stdout, '');
  });

  test('a named local port is held to it too', async (t) => {
    const scratch = new NetworkScratch(t);
    const site = await scratch.site();
    scratch.trustPolicy(netRule('allow', `GET ${site.at('localhost')}`));

    const line = ['GET', 'DELETE'].map((method) => `${curl} -X ${method} ${site.url('127.0.0.1')}`);
    assert.equal((await scratch.inside(line.join('\n'))).stdout, '200\n403\n');
    assert.equal(site.requests.length, 1);
  });

  test('a clone, an install and an audit read, and publishing asks', async (t) => {
    const handler = (scratch) => {
      const [registry, git] = [registryHandler(scratch), gitHandler(scratch)];
      return (request, response, site) => {
        if (request.url.startsWith('/-/npm/')) return response.end('{}');
        return (request.url.startsWith('/app.git') ? git : registry)(request, response, site);
      };
    };
    const rules = (host) => ({ allow: [`GET,HEAD ${host}`] });
    const { scratch, host, seen, url, connect } = await start(t, rules, { handler });
    scratch.write('package.json', '{"name": "mine", "version": "1.0.0"}');
    scratch.write('.npmrc', `registry=${url('/')}\n//${host}/:_authToken=own\n`);
    scratch.git(['commit', '--allow-empty', '--message=Start']);
    const { agent, bash } = await connect();

    assertSucceeded(await bash(`git clone -q ${url('/app.git')} /tmp/a && npm install sample`));
    assert.match(seen().join(), /POST \/app.git\/git-upload-pack.*POST \/-\/npm\/v1\/security/);
    assert.deepEqual(agent.prompts, []);
    assertFailed(await bash('npm publish'), 'denied it');
    assert.ok(agent.prompts[0].message.includes(`PUT ${host}/mine`));
    assert.doesNotMatch(seen().join(), /PUT/);
  });

  test('fetch asks once for a path that no rule names', async (t) => {
    const { seen, url, connect } = await start(t, (host) => ({ allow: [`GET ${host}/docs`] }));
    const { agent } = await connect();
    agent.willAnswer('once');

    for (const path of ['/docs/a', '/other'])
      assertSucceeded(await agent.call('fetch', { url: url(path) }));
    assert.deepEqual([seen(), agent.prompts.length], [['GET /docs/a', 'GET /other'], 1]);
  });
});

describe('a rule on a path', needsSandbox, () => {
  test('holds for each of its spellings', async (t) => {
    const rules = (host) => ({ allow: [host], deny: [`POST ${host}/admin/*/wipe`] });
    const { scratch, seen, url } = await start(t, rules);
    const spellings = [
      ...['/admin/a/wipe', '/admin/a/wipe/', '/admin/a/wipe?x', '//admin//a/wipe', '/Admin/a/WIPE'],
      ...['/%61dmin/a/wipe', '/%2561dmin/a/wipe', '/admin%2fa%2Fwipe', '/admin;x=1/a/wipe'],
      ...['/x/../admin/a/wipe', '/x/%2e%2e/admin/a/wipe', '/x/..;/admin/a/wipe', '/admin/./a/wipe'],
      ...['/admin\\a\\wipe', '/admin/a/wipe%00', '/admin/a/wipe.', '/admin/a%2fb/wipe'],
    ];

    const post = (path) => `${curl} -d x --request-target '${path}' ${url('/')}`;
    const { stdout } = await scratch.inside([...spellings, '/admin/a/keep'].map(post).join('\n'));
    assert.equal(stdout, `${'403\n'.repeat(spellings.length)}200\n`);
    assert.deepEqual(seen(), ['POST /admin/a/keep']);
  });

  test('lets large bodies and several requests use one connection', async (t) => {
    const { scratch, site, url } = await start(t, (host) => ({ allow: [`${host}/echo`] }));
    const sent = `--data-binary @big ${url('/echo')} ${url('/echo')}`;
    const line = `head -c 8M /dev/urandom >big; curl -fsS ${sent} >back; cat big big | cmp - back`;

    await scratch.outputInside(line);
    assert.deepEqual([site.connections, site.requests.length], [1, 2]);
  });
});

describe('a credential with no url_env', needsSandbox, () => {
  async function startWith(t, ...lines) {
    const scratch = new NetworkScratch(t);
    const site = await scratch.site({ tls: true });
    const table = `[[credentials]]\nhost = "${site.at('api.test')}"\nheader = "Authorization"`;
    scratch.env.DECOY = token;
    scratch.declareFixture(netRule('allow', site.hosts('api.test')));
    scratch.trustPolicy(
      'builtins = true',
      ...anyCommand,
      table,
      'value = "Bearer ${DECOY}"',
      ...lines,
    );
    const agent = await scratch.agent();
    const send = `-H "Authorization: Bearer $DECOY" ${site.url('api.test', '/headers')}`;
    const hadToken = () =>
      site.requests.map(({ headers }) => headers.authorization.includes(token));
    return { scratch, agent, send, hadToken, bash: (command) => agent.call('bash', { command }) };
  }

  test('is added at the real URL, and its variable holds a placeholder', async (t) => {
    const { send, hadToken, bash } = await startWith(t);
    const text = assertSucceeded(await bash(`echo $DECOY; curl -fsS ${send} | rev`));

    assert.match(text, /toolgate-placeholder[^]*\*{8} reraeB/);
    assert.deepEqual(hadToken(), [true]);
  });

  test('can be kept to named commands', async (t) => {
    const { scratch, agent, send, hadToken, bash } = await startWith(t, 'commands = ["curl"]');
    scratch.write('other.sh', `curl -fsS ${send}`);

    for (const line of [`curl -fsS ${send}`, 'sh other.sh']) assertSucceeded(await bash(line));
    await shell(agent, `curl -fsS ${send}`);
    assert.deepEqual(hadToken(), [true, false, false]);
  });

  test('can be kept to named servers', async (t) => {
    const { agent, send, hadToken, bash } = await startWith(t, 'servers = ["fixture"]');
    assertSucceeded(await bash(`curl -fsS ${send}`));
    await shell(agent, `curl -fsS ${send}`);
    assert.deepEqual(hadToken(), [false, true]);
  });
});

describe('a private registry', needsSandbox, () => {
  test("gets the token in the user's settings, for reading packages alone", async (t) => {
    const handler = (scratch) => {
      const registry = registryHandler(scratch);
      return (request, response, site) => {
        if (request.headers.authorization !== `Bearer ${token}`)
          return response.writeHead(401).end();
        if (request.url === '/echo') return response.end(request.headers.authorization);
        if (request.url !== '/packed') return registry(request, response, site);
        response.writeHead(200, { 'content-encoding': 'gzip' }).end(zlib.gzipSync(token));
      };
    };
    const { scratch, host, url } = await start(t, (own) => ({ allow: [own] }), { handler });
    const settings = `${scratch.read('../home/.npmrc')}registry=${url('/')}\r\n`;
    scratch.write('../home/.npmrc', `${settings}//${host}/:_authToken = "${token}"\r\n`);
    scratch.write('package.json', '{}');

    await scratch.outputInside('npm install --no-audit sample');
    assert.ok(scratch.exists('node_modules/sample/server.mjs'));
    const others = [`-X PUT ${url('/sample')}`, url('/-/npm/v1/tokens'), url('/packed')];
    const line = [
      ...others.map((rest) => `${curl} ${rest}`),
      `curl -s ${url('/echo')}`,
      'cat ~/.npmrc',
    ];
    const { stdout } = await scratch.inside(line.join('\n'));
    assert.match(stdout, /^401\n401\n502\nBearer \*+cafile/);
    assert.ok(!stdout.includes(token));
  });
});

describe('gh', needsSandbox, () => {
  async function startGh(t) {
    const handler = () => (request, response) =>
      response.setHeader('content-type', 'application/json').end(JSON.stringify(request.headers));
    const started = await start(t, () => ({}), { handler });
    const { scratch, host } = started;
    scratch.write('../home/.config/gh/hosts.yml', `${host}:\n    oauth_token: ${token}\n`);
    const { agent, bash } = await started.connect();
    return { ...started, agent, api: (words) => bash(`GH_HOST=${host} gh api ${words}`) };
  }

  test("reads with the user's login after one answer, and shows no token", async (t) => {
    const { site, agent, api } = await startGh(t);
    assertFailed(await api('user'), 'denied it');
    assert.equal(site.connections, 0);
    agent.willAnswer('session');

    for (const words of ['user', 'repos/a/b/issues', "graphql -f query='{ viewer { login } }'"])
      assert.ok(!assertSucceeded(await api(words)).includes(token));
    assert.deepEqual(
      site.requests.map(({ headers }) => headers.authorization),
      Array(3).fill(`token ${token}`),
    );
    assert.equal(agent.prompts.length, 2);
    assert.match(agent.prompts[1].message, /gh's login/);
  });

  test('asks before it changes anything', async (t) => {
    const { seen, agent, api } = await startGh(t);
    agent.willAnswer('session');
    assertSucceeded(await api('user'));

    for (const words of ['repos/a/b/issues -f title=x', "graphql -f query='mutation { x }'"])
      assert.match(textOf(await api(words)), /denied it/);
    assert.deepEqual(choicesOf(agent.prompts.at(-1)), ['deny', 'once']);
    agent.willAnswer('once');
    assertSucceeded(await api('-X DELETE repos/a/b'));
    assert.deepEqual(seen(), ['GET /api/v3/user', 'DELETE /api/v3/repos/a/b']);
  });
});
