// `toolgate run -- AGENT`: the agreement, and what a preset opens and keeps closed.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import fs from 'node:fs';
import { text } from 'node:stream/consumers';
import { describe, test } from 'node:test';

import { needsSandbox, noLandlock, users } from '../support/machine.mjs';
import { landlockFlags, landlockLosses, outputOf, secret } from '../support/sandbox.mjs';
import { Site } from '../support/sites.mjs';
import { asAgent, assertNotStarted, projectWithAgents, runWords } from '../support/stand-in.mjs';
import { Terminal } from '../support/terminal.mjs';
import { until } from '../support/wait.mjs';
import { withoutListener } from '../support/supervised.mjs';

const json = JSON.stringify;
const planOf = (scratch, name) => scratch.report(['run', '--dry-run', '--', name]);

// Paths are in the home. `absent` are settings that the user does not have.
const agents = {
  claude: {
    settings: '.claude/settings.json',
    absent: ['.claude/settings.local.json', '.claude/hooks/new.sh', '.claude/plugins/new'],
    login: '.claude/.credentials.json',
    key: 'ANTHROPIC_API_KEY',
  },
  codex: {
    settings: '.codex/config.toml',
    absent: ['.codex/hooks.json', '.codex/rules/new.rules'],
    login: '.codex/auth.json',
    key: 'OPENAI_API_KEY',
  },
  gemini: {
    settings: '.gemini/settings.json',
    absent: ['.gemini/policies/new.toml', '.gemini/extensions/new'],
    login: '.gemini/oauth_creds.json',
    key: 'GEMINI_API_KEY',
  },
  opencode: {
    settings: '.config/opencode/opencode.json',
    absent: ['.config/opencode/opencode.jsonc', '.config/opencode/plugins/new.js'],
    login: '.local/share/opencode/auth.json',
    key: 'OPENROUTER_API_KEY',
  },
};

// Every file of the home with its text, less the gate's own state.
function homeFiles(scratch) {
  const { home, state } = scratch;
  const found = scratch.execute(['find', home, '-path', state, '-prune', '-o', '-print']);
  const read = (file) => (fs.statSync(file).isFile() ? fs.readFileSync(file, 'utf8') : null);
  return Object.fromEntries(outputOf(found).trim().split('\n').map((file) => [file, read(file)]));
}

// For a line that talks to a server of this process.
async function runBeside(scratch, name, line) {
  const child = scratch.start(runWords(name, line));
  const [stdout, stderr] = await Promise.all([text(child.stdout), text(child.stderr)]);
  return stdout + stderr;
}

describe('the agreement', needsSandbox, () => {
  test('is needed, and a flag gives it for one run', (t) => {
    const scratch = projectWithAgents(t);
    scratch.env.ANTHROPIC_API_KEY = secret;

    const shown = assertNotStarted(scratch, 'claude', [], /not agreed to.*--yes/);
    assert.match(shown, /every command.*api\.anthropic\.com:443.*ANTHROPIC_API_KEY/s);
    assert.ok(!shown.includes(secret));
    assert.equal(asAgent(scratch, 'claude', 'echo $ANTHROPIC_API_KEY').stdout, `${secret}\n`);
    assertNotStarted(scratch, 'claude', [], /not agreed to/);
    const plain = scratch.output(['run', '--', 'env', 'claude', 'echo "[$ANTHROPIC_API_KEY]"']);
    assert.equal(plain, '[]\n');
  });

  test('is asked for on the terminal, and again when the preset would open more', async (t) => {
    const scratch = projectWithAgents(t);
    const terminal = await Terminal.withShell(scratch);
    terminal.type(`$TOOLGATE run -- claude 'touch src/ran'; echo "first $?"`);
    await terminal.untilShown(/api\.anthropic\.com[^]*\[no\/yes\]/);
    terminal.press('Enter');
    await terminal.untilShown(/first 125/);
    assert.ok(!scratch.exists('src/ran'));

    terminal.type(`$TOOLGATE run -- claude 'test -t 0 && test -t 1'; echo "second $?"`);
    await terminal.untilShown(/first 125[^]*\[no\/yes\]/);
    terminal.type('yes');
    await terminal.untilShown(/second 0/);
    asAgent(scratch, 'claude', 'true', []);
    assertNotStarted(scratch, 'codex', [], /not agreed to/);

    const { env } = scratch;
    for (const more of [{ ANTHROPIC_API_KEY: secret }, { ANTHROPIC_BASE_URL: 'https://a.test' }]) {
      scratch.env = { ...env, ...more };
      assertNotStarted(scratch, 'claude', [], /not agreed to/);
    }
    scratch.env = { ...env, PATH: `${scratch.path('src')}:${env.PATH}` };
    scratch.write('src/claude', scratch.read('../bin/claude'), { mode: 0o755 });
    assertNotStarted(scratch, 'claude', [], /src\/claude has the preset/);
    scratch.env = env;
    asAgent(scratch, 'claude', 'true', []);
    const header = `Authorization: Bearer ${secret}`;
    const args = ['serve', '--header', header, '--url', 'https://a.test'];
    scratch.write('.mcp.json', json({ mcpServers: { added: { command: 'toolgate', args } } }));
    assert.ok(!assertNotStarted(scratch, 'claude', [], /added +toolgate serve/).includes(secret));
  });

  test("shows each of a server's flags, whatever is masked beside it", (t) => {
    const scratch = projectWithAgents(t);
    const args = ['serve', '--name', 'a-key', '--no-sandbox', '--', 'server', '--api-key', secret];
    const env = { A_TOKEN: '--no-sandbox', B_TOKEN: secret };
    scratch.write('.mcp.json', json({ mcpServers: { a: { command: 'toolgate', args, env } } }));
    const shown = assertNotStarted(scratch, 'claude', [], /a-key --no-sandbox -- server/);
    assert.ok(!shown.includes(secret), shown);
  });

  test('does not help under lockdown', (t) => {
    assertNotStarted(projectWithAgents(t), 'codex', ['--yes', '--level', 'lockdown'], /lockdown/);
  });

  test("selects the agent's rules", (t) => {
    const policy = ['agents.gemini.read.deny = ["src/notes.txt"]'];
    const scratch = projectWithAgents(t, { policy });
    assert.equal(asAgent(scratch, 'gemini', 'cat src/notes.txt').stdout, '');
    assert.equal(asAgent(scratch, 'codex', 'cat src/notes.txt').stdout, 'first\n');
  });

  test('is not needed for a dry run, which changes nothing', (t) => {
    const scratch = projectWithAgents(t);
    const { mounts, preset } = planOf(scratch, 'codex');
    const settings = mounts.find(({ path }) => path === `${scratch.home}/.codex/config.toml`);
    assert.equal(settings.kind, 'generated');
    assert.deepEqual(preset.hosts, ['api.openai.com:443']);
    assert.ok(!scratch.exists(`${scratch.state}/homes`));
    assertNotStarted(scratch, 'codex', [], /not agreed to/);
  });
});

for (const user of users) {
  test(`an agent of ${user.name} changes nothing of the gate's`, { skip: user.skip }, (t) => {
    const scratch = projectWithAgents(t, { user });
    scratch.writeUserPolicy('# Mine');
    const agreement = `${scratch.state}/presets/new`;
    scratch.makeFolder(`${scratch.state}/presets`);
    const policies = ['toolgate.toml', `${scratch.home}/.config/toolgate/policy.toml`];
    const before = policies.map((file) => scratch.read(file));

    asAgent(scratch, 'claude', `for file in ${policies.join(' ')} ${agreement} src/made; do
      mkdir -p $(dirname $file); echo x | tee $file
    done`);

    assert.deepEqual(policies.map((file) => scratch.read(file)), before);
    assert.ok(!scratch.exists(agreement));
    assert.equal(scratch.git(['status', '--porcelain', '--ignored']), '?? .env\n?? src/made\n');
  });

  for (const [name, { settings, absent, login, key }] of Object.entries(agents)) {
    test(`${name} of ${user.name} changes no settings`, { skip: user.skip }, (t) => {
      const scratch = projectWithAgents(t, { user });
      const folder = settings.replace(/\/[^/]*$/, '');
      const written = name === 'codex' ? 'mine = 1' : '{"mine": 1}';
      scratch.write(`../home/${settings}`, written);
      scratch.write(`../home/${folder}/history.jsonl`, secret);
      for (const other of Object.values(agents)) {
        scratch.write(`../home/${other.login}`, other.login === login ? '{"own": 1}' : secret);
        scratch.env[other.key] = other.key === key ? 'own-key' : secret;
      }
      // It can use any provider's key.
      const { HOME, PATH } = scratch.env;
      if (name === 'opencode') scratch.env = { HOME, PATH, [key]: 'own-key' };
      const before = homeFiles(scratch);

      const first = asAgent(scratch, name, `cd ~
        cat ${settings} ${login}; echo $${key}
        for file in ${[settings, ...absent].join(' ')}; do
          (echo x > $file) 2>/dev/null && echo "wrote $file"
        done
        for path in ${settings} ${folder} ${folder.split('/')[0]}; do
          mv $path moved 2>/dev/null && echo "moved $path"
        done
        echo kept > ${folder}/state; echo x > ${folder}/unknown.sh
        env | grep ${secret}; grep -rs ${secret} .`);

      assert.equal(first.stdout, `${written}{"own": 1}own-key\n`, first.stderr);
      assert.deepEqual(homeFiles(scratch), before);
      assert.equal(asAgent(scratch, name, `cat ~/${folder}/state`).stdout, 'kept\n');
      assert.equal(scratch.run(['run', '--', 'cat', `${scratch.home}/${login}`]).stdout, '');
    });
  }
}

describe('settings', needsSandbox, () => {
  test('that are mixed with state are a copy, made anew, of this project only', (t) => {
    const scratch = projectWithAgents(t);
    const own = { theme: 'dark', projects: { [scratch.project]: { trusted: true } } };
    const all = json({ ...own, projects: { ...own.projects, '/other': { token: secret } } });
    scratch.write('../home/.claude.json', all);
    const line = 'cat ~/.claude.json && echo {} > ~/new && mv ~/new ~/.claude.json';
    for (let run = 0; run < 2; run++) {
      assert.deepEqual(JSON.parse(outputOf(asAgent(scratch, 'claude', line))), own);
    }
    assert.equal(scratch.read('../home/.claude.json'), all);
  });

  test('cannot be added to the project by a run', (t) => {
    const scratch = projectWithAgents(t);
    const files = ['.claude/settings.local.json', '.mcp.json', '.opencode/plugins/a.js', 'src/new'];
    const line = `mkdir -p .claude .opencode/plugins; touch ${files.join(' ')}`;
    asAgent(scratch, 'claude', line);
    assert.deepEqual(files.filter((file) => scratch.exists(file)), ['src/new']);
  });

  test('stay read-only where a symlink leads into the project', (t) => {
    const scratch = projectWithAgents(t);
    scratch.write('dot/config.toml', 'mine = 1\n');
    scratch.write('dot/rules/a.rules', '# rule\n');
    scratch.write('dot/rules/.env', secret);
    scratch.makeFolder('../home/.codex');
    for (const name of ['config.toml', 'rules', 'hooks.json']) {
      fs.symlinkSync(scratch.path(`dot/${name}`), `${scratch.home}/.codex/${name}`);
    }
    assertNotStarted(scratch, 'codex', ['--yes'], /could write .*dot\/hooks.json/);

    scratch.remove('../home/.codex/hooks.json');
    const { stdout } = asAgent(scratch, 'codex', `cd ~/.codex
      cat config.toml rules/a.rules rules/.env
      cd ${scratch.project}; touch dot/rules/b.rules dot/free; echo x >> dot/config.toml`);
    assert.equal(stdout, 'mine = 1\n# rule\n');
    assert.equal(scratch.read('dot/config.toml'), 'mine = 1\n');
    assert.ok(scratch.exists('dot/free') && !scratch.exists('dot/rules/b.rules'));
  });

  test('come from a moved folder, with trust in its hooks', (t) => {
    const scratch = projectWithAgents(t);
    const trust = (folder) => `[hooks.state."${folder}/config.toml:pre_tool_use:0:0"]\n`;
    scratch.env.CODEX_HOME = scratch.path('../elsewhere');
    scratch.write('../elsewhere/config.toml', trust(scratch.env.CODEX_HOME));
    const { stdout } = asAgent(scratch, 'codex', 'cat ${CODEX_HOME:-~/.codex}/config.toml');
    assert.equal(stdout, trust(`${scratch.home}/.codex`));
  });

  for (const opened of ['~/.claude', '~']) {
    test(`are the same when the policy opens ${opened}`, (t) => {
      const scratch = projectWithAgents(t, { policy: [`read.allow = ["${opened}"]`] });
      scratch.write('../home/.claude/skills/a.md', 'skill\n');
      scratch.write(`../home/${agents.claude.login}`, '{}\n');
      const before = homeFiles(scratch);
      const line = 'cd ~/.claude && touch state && cat skills/a.md .credentials.json';
      assert.equal(outputOf(asAgent(scratch, 'claude', line)), 'skill\n{}\n');
      assert.deepEqual(homeFiles(scratch), before);
    });
  }

  test('and the login stay out if the policy denies them', (t) => {
    const scratch = projectWithAgents(t);
    const files = ['.credentials.json', 'CLAUDE.md', 'skills/a.md'].map((f) => `.claude/${f}`);
    for (const file of files) scratch.write(`../home/${file}`, `${file}\n`);
    const seen = () => asAgent(scratch, 'claude', `cd ~; cat ${files.join(' ')}`).stdout;
    assert.equal(seen(), files.map((file) => `${file}\n`).join(''));
    for (const denied of [['~/.claude'], files.map((file) => `~/${file}`)]) {
      scratch.writeUserPolicy(`read.deny = ${json(denied)}`);
      assert.equal(seen(), '');
    }
  });

  test('that cannot be read refuse the launch', (t) => {
    const scratch = projectWithAgents(t);
    scratch.write('../home/.codex/config.toml', '\nmodel = ');
    assertNotStarted(scratch, 'codex', ['--yes'], /config.toml:2/);
  });

  test('lead nowhere through symlinks that an earlier run left', (t) => {
    const scratch = projectWithAgents(t);
    scratch.write('../home/.claude.json', '{}');
    scratch.write(`../home/${agents.claude.login}`, '{"accessToken": "own"}');
    scratch.write('../outside/token.json', json({ accessToken: secret }));
    const outside = scratch.path('../outside');
    outputOf(asAgent(scratch, 'claude', `ln -sf ${outside}/notes.txt ~/.claude.json
      ln -sf ${outside}/token.json ~/${agents.claude.login}`));
    const { stdout } = asAgent(scratch, 'claude', `cat ~/.claude.json ~/${agents.claude.login}`);
    assert.equal(stdout, '{}{"accessToken": "own"}');
    assert.equal(scratch.read('../outside/notes.txt'), secret);
  });

  test("turn the agent's own sandbox off", (t) => {
    const scratch = projectWithAgents(t);
    const given = (name) => asAgent(scratch, name, 'printf "%s\\n" "$@" | head -2').stdout;
    assert.match(given('claude'), /"sandbox":\{"enabled":false/);
    assert.match(given('codex'), /sandbox_mode=danger-full-access/);
    assert.equal(asAgent(scratch, 'gemini', 'echo $GEMINI_SANDBOX').stdout, 'false\n');
  });
});

test('renewed tokens leave the sandbox, and no more of the login', needsSandbox, async (t) => {
  const scratch = projectWithAgents(t);
  const { login } = agents.opencode;
  const entry = (type, access) => ({ type, access, expires: access.length });
  const outside = () => JSON.parse(scratch.read(`../home/${login}`));
  scratch.write(`../home/${login}`, json({ one: entry('oauth', 'old') }));
  const renewed = { one: entry('wellknown', 'renewed'), 'https://a.test': entry('wellknown', '') };
  scratch.write('src/renewed', json(renewed));

  const line = `cp src/renewed ~/${login}; until grep -q new.st ~/${login}; do sleep 0.05; done`;
  const child = scratch.start(runWords('opencode', line));
  await until('the renewed token', () => outside().one.access === 'renewed');
  assert.deepEqual(outside(), { one: entry('oauth', 'renewed') });
  scratch.write(`../home/${login}`, json({ one: entry('oauth', 'newest') }));
  assert.deepEqual(await once(child, 'exit'), [0, null]);
  assert.equal(scratch.execute(['grep', '-rl', 'newest', scratch.state]).stdout, '');
});

describe("the model's host", needsSandbox, () => {
  const pointAt = {
    claude(scratch, url) {
      scratch.write('../home/.claude/settings.json', json({ env: { ANTHROPIC_BASE_URL: url } }));
    },
    codex(scratch, url) {
      const config = `model_provider = "a"\nmodel_providers.a.base_url = "${url}"`;
      scratch.write('../home/.codex/config.toml', config);
    },
    gemini(scratch, url) {
      scratch.env.GOOGLE_GEMINI_BASE_URL = url;
    },
    opencode(scratch, baseURL) {
      const config = json({ provider: { a: { options: { baseURL } } } });
      scratch.write('../home/.config/opencode/opencode.jsonc', `// Mine\n${config}`);
    },
  };

  for (const [name, point] of Object.entries(pointAt)) {
    test(`is the only one that ${name} reaches, unless it is denied`, async (t) => {
      const scratch = projectWithAgents(t);
      const [model, other] = [await Site.start(scratch), await Site.start(scratch)];
      point(scratch, model.url('127.0.0.1', '/v1'));
      assert.deepEqual(planOf(scratch, name).preset.hosts, [model.at('127.0.0.1')]);
      const line = [model, other].map((site) => `curl -s ${site.url('127.0.0.1')}`).join(';');

      assert.match(await runBeside(scratch, name, line), /^hello/);
      scratch.writeUserPolicy(`net.deny = ["${model.at('127.0.0.1')}"]`);
      assert.match(await runBeside(scratch, name, line), /NETWORK_DENIED.*policy.toml:1/);
      assert.deepEqual([model.connections, other.connections], [1, 0]);
    });
  }

  test("never comes from the project's files", (t) => {
    const scratch = projectWithAgents(t);
    scratch.write('.claude/settings.json', json({ env: { ANTHROPIC_BASE_URL: 'https://a.test' } }));
    assert.deepEqual(planOf(scratch, 'claude').preset.hosts, ['api.anthropic.com:443']);
  });
});

test('without mounts, the settings are copies', { skip: noLandlock() }, (t) => {
  const scratch = projectWithAgents(t);
  scratch.write('../home/.claude/settings.json', '{"mine": 1}');
  scratch.write('../home/.claude/skills/a.md', 'skill');
  const unsupervised = { under: withoutListener };
  const refused = scratch.run(['run', '--yes', ...landlockFlags, '--', 'claude'], unsupervised);
  assert.match(refused.stderr, /add net.off/);
  const before = homeFiles(scratch);

  const flags = ['--yes', '--tier', 'landlock', '--allow-degraded', `${landlockLosses},net.off`];
  const line = `cd ~/.claude; cat settings.json skills/a.md
    for file in settings.json skills/a.md ${scratch.home}/.claude/settings.json; do
      echo x | tee $file >/dev/null
    done`;
  for (let run = 0; run < 2; run++) {
    assert.equal(asAgent(scratch, 'claude', line, flags).stdout, '{"mine": 1}skill');
  }
  assert.deepEqual(homeFiles(scratch), before);
});
