// A developer's day on three real projects, under the policy that `init` writes.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';

import { Authority } from './certificates.mjs';
import { freePort } from './network.mjs';
import { loadDotenv } from './node-18.mjs';
import { addRemote } from './remotes.mjs';
import { packagesFolder } from './servers.mjs';
import { Site } from './sites.mjs';

const wheels = '/usr/share/python-wheels';

// An npm registry of the tests' own packages, and a Python index of Debian's wheels.
function registryHandler(request, response, site) {
  const url = decodeURIComponent(request.url);
  const locked = JSON.parse(fs.readFileSync(`${packagesFolder}/../package-lock.json`)).packages;
  if (url.startsWith('/-/npm/')) return response.end('{}');
  if (url.startsWith('/wheels/'))
    return response.end(fs.readFileSync(`${wheels}/${path.basename(url)}`));
  if (url.startsWith('/simple/')) {
    const links = fs.readdirSync(wheels).map((name) => `<a href="/wheels/${name}">${name}</a>`);
    return response.setHeader('content-type', 'text/html').end(links.join(''));
  }
  if (url.endsWith('.tgz')) {
    const folder = `${packagesFolder}/..${url.slice(0, -'.tgz'.length)}`;
    const options = ['--exclude=node_modules', '--transform=s,^\\.,package,'];
    return response.end(execFileSync('tar', ['czf', '-', ...options, '-C', folder, '.']));
  }
  const versions = {};
  for (const [place, { version, dependencies }] of Object.entries(locked)) {
    const dist = { tarball: site.url('localhost', `/${place}.tgz`) };
    if (place.endsWith(`node_modules${url}`))
      versions[version] = { name: url.slice(1), version, dependencies, dist };
  }
  response.end(JSON.stringify({ name: url.slice(1), versions }));
}

const visit = (port) => `curl -fsS --retry 20 --retry-connrefused localhost:${port}/`;

// Each lays its project out, and gives its lines up to the work with git.
export const days = {
  Node(scratch, port) {
    fs.cpSync(`${packagesFolder}/express`, scratch.project, {
      recursive: true,
      filter: (file) => !file.includes('express/node_modules'),
    });
    const { name, version, dependencies } = JSON.parse(scratch.read('package.json'));
    const scripts = { build: 'npm pack', test: 'node --test test.js', start: 'node server.js' };
    scratch.write('package.json', JSON.stringify({ name, version, dependencies, scripts }));
    scratch.write('.gitignore', 'node_modules\n*.tgz\n*.log\n');
    scratch.write('.env', `PORT=${port}\nAPI_KEY=decoy-60d1b7c3\n`);
    const app = `${loadDotenv}\nconst app = require('.')().use((_, reply) => reply.end('up'));`;
    scratch.write('server.js', `${app}\napp.listen(process.env.PORT);`);
    scratch.write(
      'test.js',
      `${app}\nconst server = app.listen(0, async () => {
      require('assert').ok((await fetch('http://localhost:' + server.address().port)).ok);
      server.close(); });`,
    );
    return [
      'npm install',
      'npm ci',
      'npm run build',
      'npm test',
      `node server.js >server.log 2>&1 & ${visit(port)} && kill $!`,
      'strace -f -e trace=openat -o trace.log node --inspect=0 index.js',
    ];
  },

  C(scratch, port) {
    fs.cpSync('/usr/share/doc/zlib1g-dev/examples', scratch.project, { recursive: true });
    scratch.write('Makefile', 'CFLAGS += -g\nLDLIBS = -lz\nall: zpipe minigzip\n');
    scratch.write('.gitignore', 'zpipe\nminigzip\nchecked\n');
    return [
      'make -j2',
      './zpipe <zpipe.c | ./zpipe -d | cmp - zpipe.c',
      'cc -g -fsanitize=address,undefined zpipe.c -lz -o checked && ./checked <Makefile >/dev/null',
      `socat TCP-LISTEN:${port},reuseaddr EXEC:./zpipe &
        socat - TCP:localhost:${port},retry=20 <Makefile | ./zpipe -d`,
      "gdb -nx -batch -ex 'break def' -ex 'run </dev/null' -ex 'print level' ./zpipe",
    ];
  },

  Python(scratch, port) {
    const library = '/usr/lib/python3.11';
    scratch.write('fractions.py', fs.readFileSync(`${library}/fractions.py`));
    scratch.write('test_fractions.py', fs.readFileSync(`${library}/test/test_fractions.py`));
    scratch.write(
      'setup.py',
      'import setuptools\nsetuptools.setup(name="a", py_modules=["fractions"])',
    );
    scratch.write('.gitignore', '.venv\ndist\n*.egg-info\n__pycache__\n');
    return [
      '/usr/bin/python3 -m venv .venv',
      '.venv/bin/pip install --force-reinstall setuptools',
      '.venv/bin/python setup.py -q sdist',
      '.venv/bin/python -m unittest -q test_fractions',
      `.venv/bin/python -m http.server ${port} >/dev/null 2>&1 & ${visit(port)} && kill $!`,
      "printf 'next\\nwhere\\nquit\\n' | .venv/bin/python -m pdb fractions.py",
    ];
  },
};

export const localGit = [
  'git config user.name Ada && git config user.email ada@example.test',
  'git add -A && git commit -qm Start && git ls-files --error-unmatch toolgate.toml',
  'git switch -qc draft && echo one >NOTES && git add NOTES && git commit -qm One',
  'git branch -m topic',
  'git switch -q main && echo two >OTHER && git add OTHER && git commit -qm Two',
  'git switch -q topic && git rebase main',
  'echo more >>NOTES && touch new && git stash -u && git stash pop && rm new',
  'git commit -qam More',
  'git worktree add -q .trees/one main && git -C .trees/one log -1',
  'git worktree remove .trees/one && test ! -e .trees/one',
];

const withGit = [
  ...localGit,
  'git push -u origin topic',
  'git push mirror main topic',
  'git fetch --all && git pull --rebase && git status --short --branch',
];

// Resolves to {lines, ports, check()}. The agent `claude` is wired, and `ports` are the servers'.
export async function setUpDay(scratch, name, under = []) {
  const authority = new Authority(scratch);
  const registry = await Site.start(scratch, {
    tls: authority.issue('DNS:localhost'),
    handler: registryHandler,
  });
  const url = registry.url('localhost');
  scratch.env.SSL_CERT_FILE = authority.file;
  scratch.write('../home/.npmrc', `registry=${url}\ncafile=${authority.file}\n`);
  scratch.write('../home/.config/pip/pip.conf', `[global]\nindex-url = ${url}simple/\n`);
  scratch.makeFolder('../home/.claude');
  const lines = days[name](scratch, await freePort());
  scratch.git(['init', '--initial-branch=main']);
  const remotes = [await addRemote(scratch, 'ssh'), await addRemote(scratch, 'https', 'mirror')];
  const hosts = JSON.stringify(remotes.map(({ host }) => host));
  scratch.writeUserPolicy('builtins = true', `net.allow = ${hosts}`);
  scratch.output(['init', '--yes', 'claude'], { under });

  return {
    lines: [...lines, ...withGit],
    ports: [registry.port, ...remotes.map(({ server }) => server.port)],
    check(prompts) {
      assert.deepEqual(
        prompts.map((text) => /allow (\S+)\?/.exec(text)[1]),
        ['host::push', 'host::push'],
        prompts.join('\n'),
      );
      const tip = scratch.git(['rev-parse', 'topic']).trim();
      assert.deepEqual(
        remotes.map((remote) => remote.tip('topic')),
        [tip, tip],
      );
    },
  };
}
