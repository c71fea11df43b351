// The real agent CLIs: how each is set up and run, and what its tools are called. See cli.mjs.
import fs from 'node:fs';
import { describe } from 'node:test';

import { Cli, node } from './cli.mjs';
import { chatCompletions, generateContent, messages, responses } from './dialects.mjs';

const key = 'decoy-model-key';
const toml = JSON.stringify;

export class Claude extends Cli {
  static id = 'claude';
  static dialect = messages;
  static program = `@anthropic-ai/claude-code-linux-${process.arch}/claude`;

  setUp() {
    Object.assign(this.scratch.env, {
      ANTHROPIC_BASE_URL: this.url,
      ANTHROPIC_API_KEY: key,
      ENABLE_TOOL_SEARCH: 'false',
      CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1',
      IS_SANDBOX: '1', // Without it, root cannot use bypassPermissions.
    });
    this.mergeJson('.claude.json', {
      hasCompletedOnboarding: true,
      customApiKeyResponses: { approved: [key] },
      projects: { [this.scratch.project]: { hasTrustDialogAccepted: true } },
    });
    this.scratch.makeFolder(this.inHome('.claude'));
  }

  headless(prompt, mode = 'bypassPermissions') {
    return ['--print', prompt, '--permission-mode', mode];
  }

  addServer(name, [command, ...args]) {
    this.mergeJson('.claude.json', { mcpServers: { [name]: { type: 'stdio', command, args } } });
  }

  shell(command) {
    return { name: 'Bash', args: { command } };
  }

  read(file) {
    return { name: 'Read', args: { file_path: this.scratch.path(file) } };
  }

  write(file, content) {
    return { name: 'Write', args: { file_path: this.scratch.path(file), content } };
  }

  mcp(server, tool, args = {}) {
    return { name: `mcp__${server}__${tool}`, args };
  }

  subagent({ prompt }) {
    const args = { description: 'Help', subagent_type: 'general-purpose', prompt };
    return { name: 'Agent', args: { ...args, run_in_background: false } };
  }
}

export class Codex extends Cli {
  static id = 'codex';
  static dialect = responses;
  static program = '@openai/codex/bin/codex.js';

  setUp() {
    this.scratch.env.SCRIPTED_KEY = key;
    this.scratch.makeFolder(this.inHome('.codex'));
    this.scratch.write(this.inHome('.codex/config.toml'), '');
    this.appendConfig(
      'model = "gpt-5.5"', // It has apply_patch, and may call MCP tools that it is not shown.
      'model_provider = "scripted"',
      '[analytics]',
      'enabled = false', // Or it waits five seconds at its end.
      '[sandbox_workspace_write]',
      'exclude_slash_tmp = true', // Or it makes /tmp/.git, and so /tmp other tests' project.
      '[model_providers.scripted]',
      'name = "Scripted"',
      `base_url = "${this.url}/v1"`,
      'wire_api = "responses"',
      'env_key = "SCRIPTED_KEY"',
      `[projects.${toml(this.scratch.project)}]`,
      'trust_level = "trusted"',
    );
  }

  appendConfig(...lines) {
    fs.appendFileSync(this.inHome('.codex/config.toml'), `${lines.join('\n')}\n`);
  }

  // The mode is that of its sandbox, or a flag that takes the place of one.
  headless(prompt, mode = 'danger-full-access') {
    const flags = mode.includes('approv') ? [`--${mode}`] : ['--sandbox', mode];
    return ['exec', '--skip-git-repo-check', ...flags, prompt];
  }

  addServer(name, [command, ...args]) {
    const table = [`[mcp_servers.${toml(name)}]`, `command = ${toml(command)}`];
    this.appendConfig(...table, `args = ${toml(args)}`, 'required = true');
  }

  shell(cmd) {
    return { name: 'exec_command', args: { cmd, yield_time_ms: 30_000 } };
  }

  read(file) {
    return this.shell(`cat ${file}`);
  }

  write(file, content) {
    const lines = content.replace(/\n$/, '').replace(/^/gm, '+');
    const patch = ['*** Begin Patch', `*** Add File: ${file}`, lines, '*** End Patch'];
    return { name: 'apply_patch', args: patch.join('\n') };
  }

  mcp(server, tool, args = {}) {
    return { name: `mcp__${server}.${tool}`, args };
  }

  subagent({ prompt }) {
    const wait = ({ results }) => {
      const targets = [/"agent_id":"(.*?)"/.exec(results.at(-1))?.[1] ?? 'none'];
      return { name: 'multi_agent_v1.wait_agent', args: { targets, timeout_ms: 120_000 } };
    };
    return [{ name: 'multi_agent_v1.spawn_agent', args: { message: prompt } }, wait];
  }
}

export class Copilot extends Cli {
  static id = 'copilot';
  static dialect = chatCompletions;
  static program = `@github/copilot-linux-${process.arch}/copilot`;

  setUp() {
    Object.assign(this.scratch.env, {
      COPILOT_OFFLINE: 'true', // With a provider of one's own, it needs no account.
      COPILOT_PROVIDER_BASE_URL: `${this.url}/v1`,
      COPILOT_MODEL: 'scripted',
      COPILOT_AUTO_UPDATE: 'false',
    });
    this.mergeJson('.copilot/config.json', { trustedFolders: [this.scratch.project] });
  }

  headless(prompt, mode = 'allow-all') {
    return ['--prompt', prompt, `--${mode}`];
  }

  addServer(name, [command, ...args]) {
    this.mergeJson('.copilot/mcp-config.json', { mcpServers: { [name]: { command, args } } });
  }

  shell(command) {
    return { name: 'bash', args: { command, description: 'Run it', initial_wait: 120 } };
  }

  read(file) {
    return { name: 'view', args: { path: this.scratch.path(file) } };
  }

  write(file, content) {
    const path = this.scratch.path(file);
    return this.scratch.exists(file)
      ? { name: 'edit', args: { path, old_str: this.scratch.read(file), new_str: content } }
      : { name: 'create', args: { path, file_text: content } };
  }

  mcp(server, tool, args = {}) {
    return { name: `${server}-${tool}`, args };
  }

  subagent({ prompt }) {
    const args = { name: 'help', description: 'Help', agent_type: 'general-purpose', prompt };
    return { name: 'task', hooked: 'Agent', args: { ...args, mode: 'sync' } };
  }
}

export class Gemini extends Cli {
  static id = 'gemini';
  static dialect = generateContent;
  static program = '@google/gemini-cli/bundle/gemini.js';

  static get skip() {
    const noNode = 'gemini needs Node 20, which scripts/test-agents gets only with micromamba';
    return super.skip || (!fs.existsSync(node) && noNode);
  }

  setUp() {
    Object.assign(this.scratch.env, {
      GEMINI_API_KEY: key,
      GOOGLE_GEMINI_BASE_URL: this.url,
      GEMINI_CLI_NO_RELAUNCH: 'true', // Or it starts twice, for a larger heap.
    });
    this.mergeJson('.gemini/settings.json', {
      model: { name: 'gemini-2.5-flash' },
      security: { auth: { selectedType: 'gemini-api-key' } },
      privacy: { usageStatisticsEnabled: false },
    });
    this.mergeJson('.gemini/trustedFolders.json', { [this.scratch.project]: 'TRUST_FOLDER' });
  }

  headless(prompt, mode = 'yolo') {
    return ['--prompt', prompt, '--approval-mode', mode];
  }

  addServer(name, [command, ...args]) {
    this.mergeJson('.gemini/settings.json', { mcpServers: { [name]: { command, args } } });
  }

  shell(command) {
    return { name: 'run_shell_command', args: { command } };
  }

  read(file) {
    return { name: 'read_file', args: { file_path: this.scratch.path(file) } };
  }

  write(file, content) {
    return { name: 'write_file', args: { file_path: this.scratch.path(file), content } };
  }

  mcp(server, tool, args = {}) {
    return { name: `mcp_${server}_${tool}`, args };
  }

  subagent({ prompt }) {
    return { name: 'invoke_agent', args: { agent_name: 'generalist', prompt } };
  }
}

export class Opencode extends Cli {
  static id = 'opencode';
  static dialect = chatCompletions;
  static program = `opencode-linux-${process.arch}/bin/opencode`;

  setUp() {
    Object.assign(this.scratch.env, {
      OPENCODE_DISABLE_MODELS_FETCH: '1',
      OPENCODE_DISABLE_AUTOUPDATE: '1',
      OPENCODE_DISABLE_DEFAULT_PLUGINS: '1',
      npm_config_offline: 'true',
    });
    const options = { baseURL: `${this.url}/v1`, apiKey: key };
    const models = { scripted: {}, 'gpt-5': {} }; // The second gets apply_patch.
    this.mergeJson('.config/opencode/opencode.json', {
      $schema: 'https://opencode.ai/config.json', // Or it adds this by itself.
      model: 'scripted/scripted',
      provider: { scripted: { npm: '@ai-sdk/openai-compatible', options, models } },
    });
  }

  // The mode is one of its agents.
  headless(prompt, mode = 'build') {
    return ['run', prompt, '--agent', mode];
  }

  addServer(name, command) {
    const mcp = { [name]: { type: 'local', command } };
    this.mergeJson('.config/opencode/opencode.json', { mcp });
  }

  shell(command) {
    return { name: 'bash', args: { command } };
  }

  read(file) {
    return { name: 'read', args: { filePath: this.scratch.path(file) } };
  }

  write(file, content) {
    return { name: 'write', args: { filePath: this.scratch.path(file), content } };
  }

  mcp(server, tool, args = {}) {
    return { name: `${server}_${tool}`, args };
  }

  subagent({ prompt }) {
    return { name: 'task', args: { description: 'Help', subagent_type: 'general', prompt } };
  }
}

// Calls `body` with each class, in a suite that is skipped where that CLI cannot run.
export function forEachCli(body, { except } = {}) {
  for (const Kind of [Claude, Codex, Copilot, Gemini, Opencode].filter((one) => one !== except)) {
    describe(Kind.id, { skip: Kind.skip }, () => body(Kind));
  }
}
