// The man pages, completions and schema, each in the program that reads it; the AppArmor profile.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';

import { needsSandbox } from '../support/machine.mjs';
import { commandsIn, schemaProblems, withManual } from '../support/manual.mjs';
import { repository, Scratch } from '../support/scratch.mjs';
import { Terminal } from '../support/terminal.mjs';

test('each command has a man page that renders cleanly and names all its options', (t) => {
  const { scratch, share } = withManual(t);
  const render = (page) => {
    const groff = ['groff', '-man', '-ww', '-Tascii', '-P-cbou', '-rLL=300n'];
    const { status, stdout, stderr } = scratch.execute([...groff, path.join(share, 'man', page)]);
    assert.deepEqual({ page, status, stderr }, { page, status: 0, stderr: '' });
    return stdout;
  };
  const commands = commandsIn(scratch.output(['--help'])).map((name) => [name]);
  assert.ok(commands.length > 20);
  const overview = render('man1/toolgate.1');
  for (const words of [...commands, ['pins', 'accept'], ['grants', 'revoke']]) {
    assert.ok(overview.includes(`toolgate-${words[0]}(1)`));
    const help = scratch.output([...words, '--help']);
    const page = render(`man1/toolgate-${words.join('-')}.1`);
    for (const [flag] of help.matchAll(/--[a-z-]+/g)) assert.ok(page.includes(flag), flag);
    assert.ok(page.includes(/Example:\n +(.*)/.exec(help)[1]), page);
  }
  const policyPage = render('man5/toolgate.toml.5');
  assert.match(policyPage, /servers\.NAME\.oauth\.callback_port\n/);
  assert.match(policyPage, /^ +tools\.allow\n/m);
  scratch.trustPolicy(/EXAMPLE\n([^]*)KEYS\n/.exec(policyPage)[1]);
  assert.equal(scratch.run(['check', '--exec', 'git push']).status, 1);
});

// Each is typed, then Tab.
const completions = {
  'toolgate doct': 'toolgate doctor',
  'toolgate hook gem': 'toolgate hook gemini',
  'toolgate pins acc': 'toolgate pins accept',
  'toolgate grants revoke --al': 'toolgate grants revoke --all',
  'toolgate check --exe': 'toolgate check --exec',
  'toolgate init claude cod': 'toolgate init claude codex',
  'toolgate run --stage --tier landl': 'toolgate run --stage --tier landlock',
  'toolgate check --policy draf': 'toolgate check --policy draft.toml',
  'toolgate import claude draf': 'toolgate import claude draft.toml',
  'toolgate log --project fold': 'toolgate log --project folder/',
};

const shells = {
  bash: (share) => ['bash --norc', `source ${share}/bash-completion/completions/toolgate`],
  zsh: (share) => ['zsh -f', `fpath+=${share}/zsh/site-functions; autoload compinit; compinit -u`],
  fish: (share) => [
    'fish --no-config',
    `set fish_autosuggestion_enabled 0; source ${share}/fish/vendor_completions.d/toolgate.fish`,
  ],
};

for (const [name, setUp] of Object.entries(shells)) {
  test(`${name} completes commands, options, their words and their files`, async (t) => {
    const { scratch, share } = withManual(t);
    scratch.write('draft.toml', '');
    scratch.write('folding.txt', '');
    scratch.makeFolder('folder');
    const [shell, loading] = setUp(share);
    const terminal = new Terminal(scratch, shell.split(' '), 'env');
    terminal.type(`${loading}; echo load''ed`);
    await terminal.untilShown(/loaded/);
    for (const [typed, completed] of Object.entries(completions)) {
      terminal.press('-l', typed);
      terminal.press('Tab');
      await terminal.untilShown(new RegExp(`${completed} *$`, 'm'));
      terminal.press('C-u');
    }
  });
}

test('the schema takes and refuses what the gate does', (t) => {
  const { scratch, share } = withManual(t);
  const policies = {
    'version = 1\nbuiltins = ["read"]\nread.deny = ".env"': true,
    'sandbox = { publish = 80, limits = { memory = "1 GiB", cpu_time = 5 } }': true,
    'rule = { tool = "mcp", verdict = "ask", when.a.regex = "b" }': true,
    'agents.ci.exec = { default = "deny", env = ["CI"] }': true,
    'version = 2': false,
    'raed.deny = ".env"': false,
    'read.default = "never"': false,
    'read.env = ["CI"]': false,
    'ask_timeout = 5': false,
    'builtins = ["ssh"]': false,
    'rule = [{ tool = "mcp" }]': false,
    'servers.a.command = ["npx", "a"]': false,
    'sandbox.publish = [0]': false,
  };
  const problems = schemaProblems(scratch, share, Object.keys(policies));
  for (const [index, [policy, isValid]] of Object.entries(policies).entries()) {
    scratch.write('draft.toml', policy);
    assert.equal(scratch.run(['lint', '--policy', 'draft.toml']).status === 0, isValid, policy);
    assert.equal(problems[index] === '', isValid, policy);
  }
});

// Runs a command in namespaces of its own, where a file stands in for AppArmor's setting.
const asOnUbuntu = (restricts) => [
  ...['unshare', '--map-root-user', '--mount', 'sh', '-ec'],
  `echo 0 > /proc/sys/user/max_user_namespaces
   mount -t tmpfs tmpfs /proc/sys/kernel
   echo ${restricts} > /proc/sys/kernel/apparmor_restrict_unprivileged_userns
   exec "$@"`,
  'sh',
];

test('where AppArmor withholds user namespaces, doctor names the profile', needsSandbox, (t) => {
  const scratch = new Scratch(t);
  const program = path.join(scratch.root, 'prefix/bin/toolgate');
  scratch.write(program, fs.readFileSync(scratch.binary), { mode: 0o755 });
  scratch.binary = program;
  const under = asOnUbuntu(1);
  const profileIn = (text) => /sudo install -m 644 (\S+) \/etc\/apparmor\.d\//.exec(text)[1];

  const fromSource = scratch.output(['doctor'], { under });
  assert.match(scratch.read(path.join(repository, profileIn(fromSource))), /^ {2}userns,$/m);
  assert.ok(fromSource.includes(`make the profile name ${program}`), fromSource);

  const installed = path.join(scratch.root, 'prefix/share/toolgate/apparmor/toolgate');
  scratch.write(installed, '');
  assert.equal(profileIn(scratch.report(['doctor'], { under }).apparmor.join('\n')), installed);
  assert.match(scratch.run(['run', '--', 'true'], { under }).stderr, /AppArmor.*toolgate doctor/);

  const unrestricted = asOnUbuntu(0);
  assert.doesNotMatch(scratch.output(['doctor'], { under: unrestricted }), /AppArmor/);
});
