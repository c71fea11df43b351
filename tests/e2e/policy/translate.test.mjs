// `import` and `export` on files as people write them. tests/agents/ holds both against
// models of the agents, and agents/export.test.mjs against the real ones.
import assert from 'node:assert/strict';
import { test } from 'node:test';

import { Scratch } from '../support/scratch.mjs';

const shellRule = (subject, decision, priority) =>
  `[[rule]]\ntoolName = "run_shell_command"\n${subject}\n` +
  `decision = "${decision}"\npriority = ${priority}\n`;

// Each allows `just` but asks before `just release` and denies `just wipe`. NOTE marks where a
// comment may stand.
const files = {
  claude: `{NOTE
  "permissions": {
    "allow": ["Bash(just:*)"],NOTE
    "ask": ["Bash(just release *)"],
    "deny": ["Bash(just wipe *)", "Bash(scp * backup *)"]
  }
}
`,
  codex: `prefix_rule(pattern = ["just"])NOTE
prefix_rule(
    ['just', ["release", "tag"]],NOTE
    decision = "prompt",
    justification = """Others
will see it.""",
)
prefix_rule(pattern = ["just", "wipe"], decision = "forbidden", match = ["just wipe"])
`,
  gemini:
    shellRule('commandPrefix = "just"NOTE', 'allow', 10) +
    shellRule('commandRegex = "just (release|tag)"', 'ask_user', 20) +
    shellRule('commandPrefix = ["just wipe"]NOTE', 'deny', 30),
  opencode: `{NOTE
  "permission": {
    "bash": { "*": "ask", "just *": "allow", "just release *": "ask", "just wipe*": "deny" }NOTE
  }
}
`,
};
const clean = (agent) => files[agent].replaceAll('NOTE', '');

function runImport(scratch, agent, text) {
  scratch.write('rules', text);
  return scratch.run(['import', agent, 'rules']);
}

// Trusts the imported policy, and returns what was reported.
function adopt(scratch, agent, text) {
  const { status, stdout, stderr } = runImport(scratch, agent, text);
  assert.equal(status, 0, stderr);
  scratch.trustPolicy(stdout);
  return stderr;
}

function assertVerdicts(scratch, expected, flag = '--exec') {
  const verdictOn = (text) => JSON.parse(scratch.run(['check', '--json', flag, text]).stdout);
  const actual = Object.keys(expected).map((text) => [text, verdictOn(text).verdict]);
  assert.deepEqual(Object.fromEntries(actual), expected);
}

function assertRefused({ status, stdout, stderr }, message) {
  assert.deepEqual([status, stdout], [2, ''], stderr);
  assert.match(stderr, message);
}

for (const agent of Object.keys(files)) {
  test(`the rules of ${agent} become a policy with their verdicts`, (t) => {
    const scratch = new Scratch(t);
    adopt(scratch, agent, clean(agent));
    assertVerdicts(scratch, {
      'just build': 'allow',
      'just release 2': 'ask',
      'just build && env just wipe': 'deny',
      justify: 'ask',
    });
  });

  test(`comments, a byte-order mark and line ends change nothing for ${agent}`, (t) => {
    const scratch = new Scratch(t);
    const isJson = files[agent].startsWith('{');
    const noted = files[agent].replaceAll('NOTE', isJson ? ' /* "a */ // b\'' : ' # "a (b\'');
    const expected = runImport(scratch, agent, clean(agent));
    assert.equal(expected.status, 0);
    const variants = [noted, `\uFEFF${noted.replaceAll('\n', '\r\n')}`, noted.trimEnd()];
    if (isJson) variants.push(clean(agent).replace(/\n}/, ',\n}'));
    for (const text of variants) assert.deepEqual(runImport(scratch, agent, text), expected, text);
    const wide = Buffer.from(`\uFEFF${clean(agent)}`, 'utf16le');
    assertRefused(runImport(scratch, agent, wide), /rules:1:.*UTF-16/);
  });

  test(`a file that is too large, too deep or not of ${agent} is refused`, (t) => {
    const scratch = new Scratch(t);
    assertRefused(runImport(scratch, agent, clean(agent).padEnd(2 ** 20 + 1)), /larger than/);
    const start = files[agent].startsWith('{') ? '{"a":' : 'a = ';
    assertRefused(runImport(scratch, agent, start + '['.repeat(500_000)), /rules:1:.*(nest|deep)/);
    for (const other of Object.keys(files).filter((name) => name !== agent)) {
      assertRefused(runImport(scratch, agent, clean(other)), /^toolgate: rules:\d+:/);
    }
  });

  test(`what is exported to ${agent} comes back with its denies`, (t) => {
    const scratch = new Scratch(t);
    scratch.trustPolicy('exec = { ask = "just release", deny = "just wipe" }');
    adopt(scratch, agent, scratch.output(['export', agent]));
    assertVerdicts(scratch, { 'just wipe all': 'deny', 'just release': 'ask' });
  });
}

test('a looser rule that wins in the agent becomes an exception', (t) => {
  const scratch = new Scratch(t);
  const bash = { '*': 'allow', 'just *': 'deny', 'just build *': 'allow', 'timeout *': 'deny' };
  const read = { '*.pem': 'deny', 'public/*': 'allow' };
  adopt(scratch, 'opencode', JSON.stringify({ permission: { bash, read } }));
  assertVerdicts(scratch, { 'just build': 'allow', 'just wipe': 'deny', 'timeout 1 make': 'deny' });
  assertVerdicts(scratch, { 'a/b.pem': 'deny', 'public/b.pem': 'allow' }, '--read');

  const denied = shellRule('commandPrefix = "just"', 'deny', 1);
  adopt(scratch, 'gemini', denied + shellRule('commandPrefix = "just build"', 'allow', 2));
  assertVerdicts(scratch, { 'just build': 'allow', 'just wipe': 'deny' });
});

test('no exception is made that would lift a rule that outranks it', (t) => {
  const scratch = new Scratch(t);
  const bash = { 'just *': 'deny', 'just build *': 'allow', 'just build prod *': 'deny' };
  const report = adopt(scratch, 'opencode', JSON.stringify({ permission: { bash } }));
  assert.match(report, /rules:1: allow bash "just build \*" yields to exec.deny/);
  assertVerdicts(scratch, { 'just build prod': 'deny' });
});

// Each rule, with the lines that it is about and some that it is not.
const wildcards = [
  [
    'git *--force*',
    ['git push --force', 'git push --force-with-lease a', 'git -C . push a "--force"'],
    ['git checkout enforce-x', 'git log --grep=enforce', 'git log && npm i --force'],
  ],
  ['git push*--force*', ['git push a --force'], ['git push', 'git push enforce-x']],
  ['rm *.db *.log', ['rm -f a.db b.log'], ['npm rm a']],
  ['docker*prune*', ['docker system prune -f', 'docker-prune'], ['docker ps']],
  ['git checkout -- *', ['git checkout -- a.c'], ['git checkout main']],
  ['git push -*', ['git push -f'], ['git push']],
  [':(){ :|:& };:', [':(){ :|:& };:'], [':', 'make || :']],
  ['curl * | sh', ['make; curl -s a.example |  sh'], ['curl --version | shasum', 'make | cat']],
  ['* > /dev/sd*', ['echo a > /dev/sda'], ['make', 'make > /dev/null']],
  ['./scripts/*', ['make && ./scripts/a/b.sh'], ['make', './configure']],
  ['wget\u00A0* | sh', ['wget -qO- a.example | sh'], ['make']],
  ['git\u00A0push \u2013force *', ['git push --force'], ['git push']],
  ['DEBUG=* *', ['DEBUG=1 make'], ['make']],
  ['make $TARGET', ['make $TARGET'], ['make all']],
  ['* publish *', ['npm publish --tag a', 'cargo  publish a'], ['echo $HOME', 'make republish a']],
];

test('a wildcard holds for the lines that it is about, and for no others', (t) => {
  const scratch = new Scratch(t);
  for (const [wildcard, about, others] of wildcards) {
    const settings = { permissions: { allow: ['Bash'], deny: [`Bash(${wildcard})`] } };
    adopt(scratch, 'claude', JSON.stringify(settings));
    const verdicts = [...about.map((line) => [line, 'deny']), ...others.map((l) => [l, 'allow'])];
    assertVerdicts(scratch, Object.fromEntries(verdicts));
  }
});

test("a rule on a line's text holds for each shell tool, and from each agent", (t) => {
  const scratch = new Scratch(t);
  const bash = { '*': 'allow', '* publish *': 'ask' };
  for (const [agent, text] of [
    ['claude', '{"permissions": {"allow": ["Bash"], "ask": ["Bash(* publish *)"]}}'],
    ['gemini', shellRule('', 'allow', 1) + shellRule('argsPattern = " publish "', 'ask_user', 2)],
    ['opencode', JSON.stringify({ permission: { bash } })],
  ]) {
    assert.match(adopt(scratch, agent, text), /becomes a \[\[rule\]\] on the line's text/);
    assertVerdicts(scratch, { 'npm publish a': 'ask', 'echo $HOME': 'allow' });
  }
  for (const tool of ['claude:Bash', 'codex:Bash', 'gemini:run_shell_command', 'opencode:bash']) {
    const { stdout } = scratch.run(['check', '--json', `host:${tool}`, '{"command":"a publish"}']);
    assert.equal(JSON.parse(stdout).verdict, 'ask', tool);
  }
  adopt(scratch, 'codex', 'prefix_rule(["git", "checkout", "--"], "forbidden")');
  assertVerdicts(scratch, { 'git checkout -- a.c': 'deny', 'git checkout main': 'ask' });
});

test("a rule on a line's text is exported as one, and not as a deny of the shell", (t) => {
  const scratch = new Scratch(t);
  const deny = ['Bash(curl * | sh)', 'Bash(:(){ :|:& };:)'];
  for (const agent of ['claude', 'gemini', 'opencode']) {
    adopt(scratch, 'claude', JSON.stringify({ permissions: { deny } }));
    adopt(scratch, agent, scratch.output(['export', agent]));
    assertVerdicts(scratch, { 'curl a.example | sh': 'deny', ':(){ :|:& };:': 'deny' });
    if (agent !== 'gemini') assertVerdicts(scratch, { 'make all': 'ask' });
  }
});

function assertCallVerdicts(scratch, tool, key, expected) {
  const verdictOn = (value) => {
    const { stdout } = scratch.run(['check', '--json', tool, JSON.stringify({ [key]: value })]);
    return [value, JSON.parse(stdout).verdict];
  };
  assert.deepEqual(Object.fromEntries(Object.keys(expected).map(verdictOn)), expected);
}

test('a looser rule on one skill or subagent wins over a stricter one on many', (t) => {
  const scratch = new Scratch(t);
  const names = { docs: 'allow', 'team-*': 'ask', 'team-a*': 'allow', 'team-admin': 'deny' };
  const expected = { docs: 'allow', 'team-b': 'ask', 'team-ab': 'allow', 'team-admin': 'deny' };
  for (const rest of ['ask', 'deny']) {
    const others = { doc: rest, docs2: rest, team: rest, other: rest };
    for (const permission of [
      { '*': 'allow', skill: { '*': rest, ...names }, task: { '*': rest, ...names } },
      { '*': rest, skill: names, task: names },
    ]) {
      adopt(scratch, 'opencode', JSON.stringify({ permission }));
      assertCallVerdicts(scratch, 'host:opencode:skill', 'name', { ...expected, ...others });
      const subagents = { docs: 'allow', other: rest };
      assertCallVerdicts(scratch, 'host:opencode:task', 'subagent_type', subagents);
    }
  }
  const skill = { '*': 'deny', '*-docs': 'allow' };
  assert.match(adopt(scratch, 'opencode', JSON.stringify({ permission: { skill } })), /yields/);

  const rule = (tool, decision, priority) =>
    `[[rule]]\ntoolName = "${tool}"\ndecision = "${decision}"\npriority = ${priority}\n`;
  adopt(scratch, 'gemini', rule('invoke_agent', 'deny', 1) + rule('helper', 'allow', 2));
  const subagents = { helper: 'allow', other: 'deny' };
  assertCallVerdicts(scratch, 'host:gemini:invoke_agent', 'agent_name', subagents);
});

test("Claude Code's rule on a skill or a flag is not one on the whole tool", (t) => {
  const scratch = new Scratch(t);
  const permissions = {
    allow: ['Skill(review *)', 'Skill(kit:lint)', 'Bash(make)'],
    deny: ['Skill(deploy:*)', 'Bash(dangerouslyDisableSandbox:true)'],
  };
  adopt(scratch, 'claude', JSON.stringify({ permissions }));
  const skills = { review: 'allow', 'kit:lint': 'allow', deploy: 'deny', other: 'ask' };
  assertCallVerdicts(scratch, 'host:claude:Skill', 'skill', skills);
  const bare = JSON.stringify({ permissions: { ...permissions, ask: ['git push'] } });
  assert.match(adopt(scratch, 'claude', bare), /git push is left out: it names no tool/);
  const statuses = [false, true].map((dangerouslyDisableSandbox) => {
    const args = JSON.stringify({ command: 'make', dangerouslyDisableSandbox });
    return JSON.parse(scratch.run(['check', '--json', 'host:claude:Bash', args]).stdout).verdict;
  });
  assert.deepEqual(statuses, ['allow', 'deny']);
});

test("Gemini CLI's settings are imported like its policies", (t) => {
  const scratch = new Scratch(t);
  const allowed = ['run_shell_command(git)', 'ShellTool(npm test)'];
  const exclude = ['run_shell_command(git push)', 'WebSearchTool'];
  const mcpServers = {
    hub: { command: 'hub', trust: true, excludeTools: ['drop'] },
    wiki: { command: 'wiki', includeTools: ['get'] },
  };
  const verdictOn = (tool) => JSON.parse(scratch.run(['check', '--json', tool]).stdout).verdict;
  const tools = ['mcp:hub:get', 'mcp:hub:drop', 'mcp:wiki:get', 'mcp:wiki:put', 'mcp:old:get'];
  for (const settings of [
    { tools: { allowed, exclude }, mcp: { excluded: ['old'] }, mcpServers },
    { allowedTools: allowed, excludeTools: exclude, excludeMCPServers: ['old'], mcpServers },
  ]) {
    const text = `\uFEFF// Ours.\r\n${JSON.stringify(settings, null, 2)}`;
    assert.match(adopt(scratch, 'gemini', text), /Gemini CLI denies all others/);
    assertVerdicts(scratch, { 'git gc': 'allow', 'npm test': 'allow', 'git push': 'deny' });
    assertVerdicts(scratch, { 'npm ci': 'deny' });
    assert.deepEqual(tools.map(verdictOn), ['allow', 'deny', 'ask', 'deny', 'deny']);
    assert.equal(verdictOn('host:gemini:google_web_search'), 'deny');
  }

  adopt(scratch, 'gemini', JSON.stringify({ mcp: { allowed: ['wiki'] }, mcpServers }));
  assert.deepEqual(tools.map(verdictOn), ['deny', 'deny', 'allow', 'deny', 'deny']);
  const core = ['ReadFileTool', 'run_shell_command(make)'];
  adopt(scratch, 'gemini', JSON.stringify({ tools: { core } }));
  assertVerdicts(scratch, { make: 'allow', npm: 'deny' });
  assertVerdicts(scratch, { 'a.c': 'deny' }, '--write');
  assertRefused(runImport(scratch, 'gemini', '{"excludeTools": ["git push"]}'), /is no tool/);
  assertRefused(runImport(scratch, 'gemini', '{"ui": {}}'), /rules:1: .*policies\/\*\.toml/);
  assertRefused(runImport(scratch, 'gemini', '{"tools":\n{"allowed": "a"}}'), /rules:2: .*list/);
  assertRefused(runImport(scratch, 'gemini', '{"tools":\n{"allowed"}}'), /rules:2: not valid JSON/);
});

test("a path in the user's Claude Code settings starts in their folder", (t) => {
  const scratch = new Scratch(t);
  const text = JSON.stringify({ permissions: { deny: ['Read(/notes/**)'] } });
  adopt(scratch, 'claude', text);
  assertVerdicts(scratch, { 'notes/a': 'deny', '~/.claude/notes/a': 'ask' }, '--read');
  const file = `${scratch.home}/.claude/settings.json`;
  scratch.write(file, text);
  scratch.trustPolicy(scratch.output(['import', 'claude', file]));
  assertVerdicts(scratch, { 'notes/a': 'allow', '~/.claude/notes/a': 'deny' }, '--read');
});

test("Claude Code's path from the filesystem's root does not hold in the project", (t) => {
  const scratch = new Scratch(t);
  scratch.write('vault/a', '');
  adopt(scratch, 'claude', '{"permissions": {"deny": ["Read(//vault/**)"]}}');
  assertVerdicts(scratch, { '/vault/a': 'deny', 'vault/a': 'allow' }, '--read');
});

test('a rule that Starlark computes is reported with its line, and loosens nothing', (t) => {
  const scratch = new Scratch(t);
  const cases = [
    ['for verb in ["wipe"]:\n  prefix_rule(["just", verb], "forbidden")', 3, 'deny', 'allow'],
    ['def no(words):\n  prefix_rule(words, "prompt")\nno(["just", "wipe"])', 3, 'ask', 'ask'],
    ['prefix_rule(["just", "wi" + "pe"], "forbidden")', 2, 'deny', 'deny'],
    ['prefix_rule(["ju\\x73t", "wipe"], "forbidden")', 2, 'deny', 'deny'],
    ['how = "prompt"\nprefix_rule(["just", "wipe"], how)', 3, 'deny', 'allow'],
    ['add = prefix_rule\nadd(["just", "wipe"], "forbidden")', 2, 'deny', 'deny'],
    ['prefix_rule(**{"pattern": ["just"], "decision": "prompt"})', 2, 'deny', 'deny'],
    ['if False:\n  prefix_rule(["make"])', 3, 'allow', 'allow'],
  ];
  for (const [code, line, wipe, build] of cases) {
    const report = adopt(scratch, 'codex', `prefix_rule(["just"])\n${code}\n`);
    assert.match(report, new RegExp(`rules:${line}: .*computed by Starlark`), code);
    assert.match(scratch.read('toolgate.toml'), new RegExp(`# +line ${line}: `));
    assertVerdicts(scratch, { 'just wipe': wipe, 'just build': build });
    assert.notEqual(scratch.run(['check', '--exec', 'make']).status, 0, code);
  }
});

test('a broken rule is refused with its line and the reason', (t) => {
  const scratch = new Scratch(t);
  const cases = [
    ['claude', '{"permissions": {\n"deny": ["Bash(just"]}}', /rules:2: .* is no rule/],
    ['claude', '{"permissions": {\n"deny": [],\n"deny": []}}', /rules:3:.*(twice|duplicate)/],
    ['codex', '\nprefix_rule(["just"], "never")', /rules:2: a decision is/],
    ['codex', '\nprefix_rule(["just"]', /rules:2: .* never closed/],
    ['codex', 'def prefix_rule(words):\n  pass\nprefix_rule(["just"])', /rules:1: .* another/],
    ['gemini', shellRule('', 'deny', 1000), /rules:5: a priority is/],
    ['gemini', shellRule('interactive = false', 'allow', 1), /rules:1: no rule .*"interactive"/],
    ['opencode', '{"permission": {\n"bash": "never"}}', /rules:2: an action is/],
  ];
  for (const [agent, text, message] of cases) {
    assertRefused(runImport(scratch, agent, text), message);
  }
  assertRefused(scratch.run(['import', 'claude', 'absent']), /absent: there is no such file/);
});

test('text in a rule stays text in the policy and in the report', (t) => {
  const scratch = new Scratch(t);
  const rule = 'Bash(just\n[net]\nallow = "*"\n\u001b[2J)';
  const report = adopt(scratch, 'claude', JSON.stringify({ permissions: { ask: [rule] } }));
  assert.equal(report.trimEnd().split('\n').length, 1);
  assert.ok(!report.includes('\u001b'));
  assertVerdicts(scratch, { 'https://a.example': 'ask' }, '--net');
});

test('thousands of rules are imported, unless they are too many to compare', (t) => {
  const scratch = new Scratch(t);
  const bashOf = (count, action) => {
    const entries = Array.from({ length: count }, (_, n) => [`just * job${n} *`, action(n)]);
    return JSON.stringify({ permission: { bash: Object.fromEntries(entries) } });
  };
  const denies = bashOf(3000, () => 'deny');
  const alike = runImport(scratch, 'opencode', denies);
  assert.match(alike.stdout, /job2999/);
  const mixed = bashOf(3000, (n) => (n % 2 ? 'allow' : 'deny'));
  assertRefused(runImport(scratch, 'opencode', mixed), /too many to compare/);
});

test('an export has the summary, and reports what the agent cannot say', (t) => {
  const scratch = new Scratch(t);
  scratch.trustPolicy(
    'exec.deny = "just wipe"',
    'read.deny = ["*.pem", "!ca.pem"]',
    '[[hooks.before]]\ncommand = ["./vet"]',
    '[agents.codex]\nexec.deny = "just tag"',
  );
  const contexts = { claude: 'CLAUDE', codex: 'AGENTS', gemini: 'GEMINI', opencode: 'AGENTS' };
  for (const [agent, context] of Object.entries(contexts)) {
    const { parts, losses } = scratch.report(['export', agent]);
    const summary = parts.find(({ name }) => name === 'summary');
    assert.equal(summary.file, `${context}.md`);
    assert.match(summary.text, /Commands: deny just wipe/);
    assert.equal(scratch.output(['export', agent, '--part', 'summary']), summary.text);
    assert.equal(parts[0].text.includes('tag'), agent === 'codex');

    const lossOf = (text) => losses.find(({ message }) => message.includes(text));
    const { origin, looser } = lossOf('!ca.pem');
    assert.deepEqual([origin, looser], ['toolgate.toml:2', false]);
    assert.ok(lossOf('./vet').looser);
    assert.equal(lossOf('*.pem')?.looser, agent === 'codex' || undefined);
    const { stderr } = scratch.run(['export', agent]);
    assert.match(stderr, /LOOSER: the hook \.\/vet does not run/);
    assert.ok(stderr.includes(`\`--part summary\` prints what belongs in ${context}.md`));
  }
  assertRefused(scratch.run(['export', 'codex', '--part', 'all']), /rules, config, summary/);
});

test('an untrusted policy exports no allow, and an edited one must be trusted first', (t) => {
  const scratch = new Scratch(t);
  const lists = () => JSON.parse(scratch.output(['export', 'claude'])).permissions;
  const policy = 'exec = { allow = "just build", deny = "just wipe" }\n';
  scratch.write('toolgate.toml', policy);
  assert.deepEqual(lists().allow, []);
  assert.ok(lists().deny.includes('Bash(just wipe *)'));
  const summary = () => scratch.run(['export', 'codex', '--part', 'summary']);
  assert.match(summary().stderr, /the summary leaves out the rules that are not trusted/);
  scratch.output(['trust']);
  assert.match(summary().stdout, /deny just wipe/);
  assert.doesNotMatch(summary().stderr, /not trusted/);
  assert.deepEqual(lists().allow, ['Bash(just build *)']);
  scratch.write('toolgate.toml', `${policy}net.allow = "*"`);
  assertRefused(scratch.run(['export', 'claude']), /has changed since it was trusted/);
});

test('an imported deny holds for each MCP name that the agent would flatten to it', (t) => {
  const denies = {
    claude: '{"permissions": {"deny": ["mcp__my_db__drop_all", "mcp__my__db__drop_all"]}}',
    gemini: '[[rule]]\ntoolName = "mcp_my_db_drop_all"\ndecision = "deny"\npriority = 1\n',
    opencode: '{"permission": {"my_db_drop_all": "deny"}}',
  };
  for (const [agent, text] of Object.entries(denies)) {
    const scratch = new Scratch(t);
    assert.match(adopt(scratch, agent, text), /widens/);
    const verdictOn = (tool) => JSON.parse(scratch.run(['check', '--json', tool]).stdout).verdict;
    for (const tool of ['my_db:drop_all', 'my.db:drop_all', 'my db:drop.all'])
      assert.equal(verdictOn(`mcp:${tool}`), 'deny', `${agent} ${tool}`);
    assert.equal(verdictOn('mcp:my.db:get'), 'ask');
  }
});
