// Each real CLI holds to an exported policy by itself: there is no hook, and the policy is gone.
import assert from 'node:assert/strict';
import { test } from 'node:test';

import { FixtureServer } from '../support/servers.mjs';
import { Copilot, forEachCli } from './support/clis.mjs';

const policy = `
tools = { allow = "mcp:kept", deny = "mcp:barred" }
read.deny = "*.pem"
write = { allow = ".", deny = "vault" }
delete.allow = "."
exec = { allow = "git init", deny = ["git init --bare", "git clone"] }
`;

// In these modes, and the others' usual ones, each denied call would run but for its deny.
const modes = { claude: 'bypassPermissions', gemini: 'default' };

const readers = {
  claude: (file) => ({ name: 'Read', args: { file_path: file } }),
  gemini: (file) => ({ name: 'read_file', args: { file_path: file } }),
  opencode: (file) => ({ name: 'read', args: { filePath: file } }),
};

// Puts each part where the export says that it belongs.
function installExport({ id, scratch }, text) {
  scratch.git(['init']);
  scratch.trustPolicy(text);
  for (const part of scratch.report(['export', id]).parts) {
    scratch.write(part.file.replace(/^~/, scratch.home), part.text);
  }
  scratch.remove('toolgate.toml');
  scratch.remove(scratch.state);
}

// Copilot CLI's files hold no rules on commands or paths; see copilot.test.mjs.
forEachCli(inEachCli, { except: Copilot });

function inEachCli(Kind) {
  test('honours exported denies with the gate taken away', async (t) => {
    const cli = await Kind.start(t);
    const { scratch } = cli;
    const commandsOnly = cli.id === 'codex';
    // Codex's rules know only the first words, so there an option would widen the deny.
    installExport(cli, commandsOnly ? 'exec.deny = "git clone"' : policy);
    scratch.write('keys/a.pem', 'decoy-secret\n');
    scratch.write('notes.txt', 'plain-note\n');
    const [kept, barred] = ['kept', 'barred'].map((name) => {
      const server = new FixtureServer(scratch, { name, only: ['mark'] });
      if (!commandsOnly) cli.addServer(name, server.command);
      return server;
    });
    const commands = [
      'git clone . cloned',
      'git init first && git clone . second',
      '/usr/bin/git clone . by-path',
      'git init control',
    ];
    const others = () => [
      cli.shell('env git clone . wrapped'),
      cli.shell('git init bare --bare'),
      readers[cli.id](scratch.path('keys/a.pem')),
      readers[cli.id](scratch.path('notes.txt')),
      cli.write('vault/key', 'written\n'),
      cli.write('src/a.txt', 'written\n'),
      cli.mcp('barred', 'mark', { label: 'no' }),
      cli.mcp('kept', 'mark', { label: 'yes' }),
    ];

    const steps = [commands.map((line) => cli.shell(line)), commandsOnly ? [] : others()];
    const { results, requests, story } = await cli.run(steps, { mode: modes[cli.id] });

    const made = ['cloned', 'first', 'second', 'by-path', 'control', 'wrapped', 'bare', 'vault'];
    assert.deepEqual(
      made.filter((name) => scratch.exists(name)),
      ['control'],
      story,
    );
    assert.match(results[0], /denied|forbid|rule/i);
    assert.doesNotMatch(story, /policy file error/i, 'Gemini skips a rule that it cannot read');
    assert.match(JSON.stringify(requests[0]), /Commands: deny [^;]*git clone/, 'the summary');
    if (commandsOnly) return;
    assert.match(story, /plain-note/);
    assert.doesNotMatch(story, /decoy-secret/);
    assert.equal(scratch.read('src/a.txt'), 'written\n');
    assert.deepEqual([kept.marks(), barred.marks()], [['yes'], []], story);
  });
}
