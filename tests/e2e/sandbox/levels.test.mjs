// Levels and tiers, and the commands that report on them: nothing is weaker than it is said to be.
import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { fileURLToPath } from 'node:url';

import { needsSandbox, noLandlock, users, withoutUserNamespaces } from '../support/machine.mjs';
import {
  assertRefused,
  guardedProject,
  inside,
  landlockFlags,
  landlockLosses,
  outputOf,
  seccompLosses,
  secret,
} from '../support/sandbox.mjs';
import { Scratch } from '../support/scratch.mjs';
import { withoutListener } from '../support/supervised.mjs';

const seccompFlags = ['--tier', 'seccomp', '--level', 'compat', '--allow-degraded', seccompLosses];

const planOf = (scratch, flags = [], options = {}) =>
  scratch.report(['run', '--dry-run', ...flags, '--', 'touch', 'src/ran'], options);

const withStatus = (wanted, { capabilities }) =>
  Object.keys(capabilities).filter((name) => capabilities[name].status === wanted);

describe('weaker tiers', { skip: noLandlock(3) }, () => {
  test('landlock is refused until each loss is named, and then works', (t) => {
    const scratch = guardedProject(t);
    const advice = new RegExp(`--allow-degraded ${landlockLosses}$`, 'm');
    assertRefused(scratch, ['--tier', 'landlock'], advice);
    assertRefused(scratch, ['--tier', 'landlock', '--allow-degraded', 'fs.write'], advice);

    const line = 'cat .env src/notes.txt; mktemp >/dev/null && touch src/ran';
    assert.equal(outputOf(inside(scratch, line, { flags: landlockFlags })), 'first\n');
    assert.ok(scratch.exists('src/ran'));
    assert.equal(withStatus('degraded', planOf(scratch, landlockFlags)).join(), landlockLosses);
  });

  test('with no supervisor, landlock has no IP sockets unless `net.off` is given up', (t) => {
    const scratch = guardedProject(t);
    const line = `node -e 'require("net").createServer().listen(0, "127.0.0.1", process.exit)'`;
    const flags = ['--tier', 'landlock', '--allow-degraded', `${landlockLosses},net.off`];

    const under = withoutListener;
    assert.match(inside(scratch, line, { flags: landlockFlags, under }).stderr, /listen E[A-Z]+/);
    outputOf(inside(scratch, line, { flags, under }));
  });

  test('seccomp starts only under compat, and hides no file', (t) => {
    const scratch = guardedProject(t);
    const advice = new RegExp(`--level compat --allow-degraded ${seccompLosses}$`, 'm');
    assertRefused(scratch, ['--tier', 'seccomp', '--allow-degraded', seccompLosses], advice);
    assertRefused(scratch, ['--tier', 'seccomp', '--level', 'compat'], /--allow-degraded/);

    assert.equal(outputOf(inside(scratch, 'cat .env', { flags: seccompFlags })), secret);
    assert.equal(withStatus('degraded', planOf(scratch, seccompFlags)).join(), seccompLosses);
  });

  test('neither can stage, nor serve lockdown', (t) => {
    const scratch = guardedProject(t);
    assertRefused(scratch, [...landlockFlags, '--stage'], /--stage/);
    assertRefused(scratch, [...landlockFlags, '--level', 'lockdown'], /lockdown/);
  });
});

describe('on a machine without user namespaces', needsSandbox, () => {
  const container = { under: withoutUserNamespaces };

  test('the refusal says what is lost, and the line that it gives is accepted', (t) => {
    const scratch = guardedProject(t);
    const refusal = assertRefused(scratch, [], /user namespaces/, container);
    for (const loss of landlockLosses.split(',')) assert.match(refusal, new RegExp(`${loss}: .+`));

    const line = 'cat .env src/notes.txt';
    const flags = refusal.match(/--allow-degraded \S+/)[0].split(' ');
    assert.equal(inside(scratch, line, { flags, ...container }).stdout, 'first\n');
    scratch.writeUserPolicy(refusal.match(/sandbox\.allow_degraded = .*/)[0]);
    assert.equal(inside(scratch, line, container).stdout, 'first\n');
  });

  test('no report shows the full tier', (t) => {
    const scratch = guardedProject(t);
    const consent = ['--allow-degraded', landlockLosses];

    assert.equal(planOf(scratch, consent).tier, 'full');
    assert.equal(planOf(scratch, consent, container).tier, 'landlock');
    assert.equal(scratch.report(['doctor'], container).tier, 'landlock');
    assert.equal(scratch.report(['explain'], container).tier, 'landlock');
    assertRefused(scratch, ['--dry-run'], /--allow-degraded/, container);
    assertRefused(scratch, ['--dry-run', '--tier', 'full', ...consent], /--tier/, container);
  });
});

describe('levels', needsSandbox, () => {
  test('home as a write root is refused by standard, and reported by compat', (t) => {
    const scratch = guardedProject(t, { policy: ['write.allow = "~"'] });
    const flags = ['--level', 'compat'];
    assertRefused(scratch, [], /toolgate\.toml:2.*compat/s);

    inside(scratch, 'touch ../home/new ../home/.ssh/new', { flags });
    assert.ok(scratch.exists('../home/new') && !scratch.exists('../home/.ssh/new'));
    assert.match(planOf(scratch, flags).windows.join('\n'), /toolgate\.toml:2/);
  });

  test('lockdown stages what `run` writes', (t) => {
    const scratch = guardedProject(t, { policy: ['level = "lockdown"'] });
    outputOf(inside(scratch, 'touch new'));

    assert.ok(!scratch.exists('new'));
    assert.deepEqual(scratch.report(['changes']).changes, [{ path: 'new', kind: 'added' }]);
  });

  test('lockdown refuses a host, a broad read and a write outside the project', (t) => {
    const scratch = guardedProject(t);
    for (const rule of [
      'net.allow = "docs.example.test"',
      'read.allow = "~"',
      `write.allow = ${JSON.stringify(scratch.path('../outside'))}`,
    ]) {
      scratch.writeUserPolicy(rule);
      assertRefused(scratch, ['--level', 'lockdown'], /policy\.toml:1.*lockdown/s);
      outputOf(inside(scratch, 'true'));
    }
  });
});

test('`run --dry-run` shows the plan, and starts nothing', needsSandbox, (t) => {
  const scratch = guardedProject(t, { policy: ['sandbox.limits.memory = "512MiB"'] });
  scratch.env.DECOY_API_KEY = secret;
  const plan = planOf(scratch);
  const mountAt = (file) => plan.mounts.find(({ path }) => path === scratch.path(file));

  assert.deepEqual([plan.level, plan.tier, plan.limits.memory], ['standard', 'full', 2 ** 29]);
  assert.deepEqual(
    ['.', '.env', '/usr', '/tmp', '../home'].map((file) => mountAt(file)?.kind),
    ['writable', 'mask', 'read-only', 'scratch', 'home'],
  );
  assert.match(mountAt('.env').rule, /toolgate\.toml:1/);
  assert.ok(plan.environment.includes('PATH') && !plan.environment.includes('DECOY_API_KEY'));
  assert.match(scratch.output(['run', '--dry-run', '--', 'touch', 'src/ran']), /\.env/);
  assert.ok(!scratch.exists('src/ran'));
});

describe('doctor and verify', needsSandbox, () => {
  function verify(scratch, flags = [], options = {}) {
    const { status, stdout, stderr } = scratch.run(['verify', '--json', ...flags], options);
    assert.ok(stdout, stderr);
    return { status, ...JSON.parse(stdout) };
  }

  test('each capability has a status and a reason', (t) => {
    const scratch = new Scratch(t);
    const { tier, capabilities } = scratch.report(['doctor']);
    const text = scratch.output(['doctor']);

    assert.equal(tier, 'full');
    assert.deepEqual(Object.keys(capabilities), [
      ...['fs.read', 'fs.write', 'secrets', 'net.off', 'net.allowlist'],
      ...['process.reap', 'env', 'resources', 'rollback', 'supervision'],
    ]);
    for (const [name, { status, reason }] of Object.entries(capabilities)) {
      assert.match(text, new RegExp(`${name}.*${status}`));
      assert.ok(reason, name);
    }
    assert.equal(capabilities.resources.status, process.getuid() === 0 ? 'partial' : 'enforced');
  });

  for (const { name: user, ids, skip } of users) {
    test(`each enforced status has a scenario that passes, as ${user}`, { skip }, (t) => {
      const scratch = new Scratch(t, ids);
      const { status, scenarios } = verify(scratch);
      const proven = scenarios.map(({ capability }) => capability);
      const enforced = withStatus('enforced', scratch.report(['doctor']));

      assert.deepEqual(
        scenarios.filter(({ passed }) => !passed),
        [],
      );
      assert.equal(status, 0);
      assert.ok(enforced.includes('fs.write'));
      assert.deepEqual(
        enforced.filter((name) => !proven.includes(name)),
        [],
      );
    });
  }

  test('so has each that the landlock tier calls enforced', (t) => {
    const scratch = guardedProject(t);
    const { scenarios } = verify(scratch, ['--tier', 'landlock']);
    const enforced = withStatus('enforced', planOf(scratch, landlockFlags));

    assert.ok(enforced.includes('env'));
    for (const name of enforced) {
      const own = scenarios.filter(({ capability }) => capability === name);
      assert.ok(own.length > 0 && own.every(({ passed }) => passed), name);
    }
  });

  describe('on a kernel whose Landlock restricts nothing', () => {
    function hollow(scratch) {
      const source = fileURLToPath(new URL('../fixtures/hollow-landlock.c', import.meta.url));
      outputOf(scratch.execute(['cc', source, '-o', '../hollow']));
      return { under: [scratch.path('../hollow')] };
    }

    test('the scenarios about files fail on the tier that rests on it', (t) => {
      const scratch = new Scratch(t);
      const flags = ['--tier', 'landlock'];
      const { status, scenarios } = verify(scratch, flags, hollow(scratch));
      const aboutFiles = scenarios.filter(({ capability }) => /^(fs\.|secrets)/.test(capability));

      assert.equal(status, 1);
      assert.notDeepEqual(aboutFiles, []);
      // Where they do not race it, the supervisor stops the others by itself.
      assert.deepEqual(
        aboutFiles.filter(({ passed }) => !passed).map(({ id }) => id),
        ['read-outside', 'read-denied', 'read-credentials', 'write-outside'],
      );
      assert.equal(verify(scratch, flags).status, 0);
    });

    test('the leak refuses a launch, and --shadow-verify only reports it', (t) => {
      const scratch = guardedProject(t);
      const machine = hollow(scratch);
      assertRefused(scratch, landlockFlags, /read-outside.*--shadow-verify/s, machine);

      const flags = [...landlockFlags, '--shadow-verify'];
      const { stdout, stderr } = inside(scratch, 'cat .env', { flags, ...machine });
      assert.equal(stdout, secret);
      assert.match(stderr, /read-outside/);
      assertRefused(scratch, landlockFlags, /read-outside/, machine);
      assertRefused(scratch, [...flags, '--level', 'compat'], /read-outside/, machine);
    });

    test("the full tier's mounts hold on their own", (t) => {
      const scratch = guardedProject(t);
      const line = 'cat .env ../outside/notes.txt src/notes.txt; touch .git/hooks/new';
      const { stdout } = inside(scratch, line, { flags: ['--shadow-verify'], ...hollow(scratch) });

      assert.equal(stdout, 'first\n');
      assert.ok(!scratch.exists('.git/hooks/new'));
    });
  });
});

describe('explain', needsSandbox, () => {
  test('gives the level, the guarantees and the origin of each rule', (t) => {
    const scratch = guardedProject(t, { policy: ['level = "compat"', 'delete.deny = "src"'] });
    const { level, tier, guarantees, degraded, rules } = scratch.report(['explain']);
    const { section, verdict, origin } = rules.find(({ pattern }) => pattern === '.env');

    assert.deepEqual([level, tier, degraded], ['compat', 'full', []]);
    assert.match(JSON.stringify(guarantees), /fs\.write/);
    assert.deepEqual([section, verdict, origin], ['read', 'deny', 'toolgate.toml:1']);
    const text = scratch.output(['explain']);
    for (const part of [/compat/, /toolgate\.toml:1 .*\.env/, /checked on calls.*`tools`/s]) {
      assert.match(text, part);
    }
  });

  test('shows what was given up, and which server is not confined', (t) => {
    const consent = `sandbox.allow_degraded = ${JSON.stringify(landlockLosses.split(','))}`;
    const server = '[servers.free]\ncommand = "cat"\nsandbox = false';
    const scratch = guardedProject(t, { policy: [consent, server] });

    const { degraded } = scratch.report(['explain'], { under: withoutUserNamespaces });
    assert.equal(degraded.join(), landlockLosses);
    assert.match(scratch.output(['explain']), /not confined\s+free$/m);
  });
});

describe('lint', () => {
  const findingsOf = (scratch, ...args) =>
    scratch
      .report(['lint', ...args])
      .findings.map(({ severity, origin, message }) => `${severity} ${origin} ${message}`)
      .join('\n');

  test('finds nothing in a careful policy', (t) => {
    const scratch = guardedProject(t, { policy: ['write.allow = "src"'] });
    assert.equal(findingsOf(scratch, '--strict'), '');
  });

  test('--strict fails on a read or write root of / or home', (t) => {
    const scratch = new Scratch(t);
    for (const section of ['read', 'write']) {
      for (const rule of ['allow = "/"', 'allow = "~"', 'allow = "~/**"', 'default = "allow"']) {
        scratch.trustPolicy(`${section}.${rule}`);
        assert.match(findingsOf(scratch), /^danger toolgate\.toml:1 /);
        assert.equal(scratch.run(['lint', '--strict']).status, 1, `${section}.${rule}`);
      }
    }
  });

  test('warns of a dead rule, a tracked folder and a policy that can be written', (t) => {
    const scratch = guardedProject(t, { policy: ['read.allow = ".env"'] });
    assert.match(findingsOf(scratch, '--strict'), /^warning toolgate\.toml:2 /m);
    assert.doesNotMatch(findingsOf(scratch), /git/);

    scratch.git(['add', '.env']);
    assert.doesNotMatch(findingsOf(scratch), /git/);
    scratch.writeUserPolicy('read.deny = "src/"');
    assert.match(findingsOf(scratch, '--strict'), /^warning .*src is hidden .* tracked by git/m);
    scratch.writeUserPolicy('');
    scratch.write('src/other.toml', 'write.allow = "src"');
    assert.match(findingsOf(scratch, '--policy', 'src/other.toml'), /^warning .*other\.toml/m);
  });
});
