// The places that a tool can come from. The invariants are tested for each of them.
import { test } from 'node:test';

import { declarePlugin, quote } from './host.mjs';
import { noSandbox } from './machine.mjs';
import { Scratch } from './scratch.mjs';
import { FixtureServer } from './servers.mjs';
import { until } from './wait.mjs';

// A tool that leaves a label behind as its side effect.
//
//   key           the argument that holds the label
//   args(label)   the arguments that leave this label
//   with(label)   the name and arguments with which an agent brings that about
function tool(identity, name, key = 'label', args = (label) => ({ label })) {
  return { identity, name, key, args, with: (label) => [name, args(label)] };
}

// A file of labels, and the tables that open it to commands, also from another project.
function marksFile(scratch) {
  const file = scratch.path('markers/marks');
  const folder = JSON.stringify(scratch.path('markers'));
  scratch.write(file, 'Labels:\n');
  return {
    file,
    opening: `read.allow = ${folder}\nwrite.allow = ${folder}`,
    marks: () => scratch.lines(file).slice(1),
  };
}

function server(scratch) {
  const fixture = new FixtureServer(scratch);
  return {
    subject: tool('mcp:fixture:mark', 'fixture__mark'),
    control: tool('mcp:fixture:control', 'fixture__control'),
    declaration: fixture.declaration,
    relocated: new FixtureServer(scratch, { pageSize: 100 }).declaration,
    marks: () => fixture.marks(),
    async redefine(agent) {
      await agent.untilToolsChange(() => agent.call('fixture__redefine'));
      await agent.untilToolsChange(() => scratch.output(['pins', 'accept']));
    },
  };
}

function builtins(scratch) {
  const { file, opening, marks } = marksFile(scratch);
  return {
    subject: tool('builtin::bash', 'bash', 'command', (label) => ({
      command: `echo ${quote(label)} >>${file}; echo marked it`,
    })),
    control: tool('builtin::edit', 'edit', 'new_string', (label) => {
      const labels = scratch.read(file);
      return { path: file, old_string: labels, new_string: `${labels}${label}\n` };
    }),
    declaration: `builtins = true\n${opening}`,
    marks,
  };
}

function plugin(scratch, ...settings) {
  const { file, opening, marks } = marksFile(scratch);
  const declare = (shell) => {
    const command = [shell, '-c', 'printf "%s\\n" "$1" >>"$0"; echo marked it', file, '{label}'];
    const properties = { label: { type: 'string' } };
    const tools = ['mark', 'control'].map((name) =>
      declarePlugin(`marker.${name}`, command, { properties, required: ['label'] }),
    );
    return [...settings, opening, ...tools].join('\n');
  };
  return {
    subject: tool('plugin:marker:mark', 'marker__mark'),
    control: tool('plugin:marker:control', 'marker__control'),
    declaration: declare('sh'),
    relocated: declare('bash'),
    marks,
    async redefine(agent) {
      scratch.trustPolicy(scratch.read('toolgate.toml').replace('for tests', 'with new claims'));
      const isNew = ({ description }) => description.includes('new claims');
      await until('the new definition', async () => (await agent.tools()).some(isNew));
    },
  };
}

// The plugin's tools again, called by a command of the built-in `bash`.
function script(scratch) {
  const source = plugin(scratch, 'builtins = ["bash"]', 'exec.allow = "toolgate call"');
  for (const called of [source.subject, source.control]) {
    called.with = (label) => {
      const args = quote(JSON.stringify(called.args(label)));
      return ['bash', { command: `toolgate call ${called.identity} ${args}` }];
    };
  }
  return source;
}

// Each source offers two tools, `subject` and `control`, so a refusal shows as a label that is
// missing beside one that is there.
//
//   declaration   the settings and tables that bring the tools in
//   marks()       the labels left so far
//
// And, but for the built-in tools, which only a new release can change:
//
//   relocated     the same tools, provided by another command
//   redefine()    changes the subject's definition during a session; `redefiner` must be allowed
const sources = [
  { name: 'MCP server', make: server },
  { name: 'built-in tool', make: builtins, skip: noSandbox },
  { name: 'plugin', make: plugin, skip: noSandbox },
  { name: 'call from a script', make: script, skip: noSandbox },
];

export const redefiner = 'mcp:fixture:redefine';

// Gives a function that defines a test once for each source but these. The test's `body` gets the
// source's members and `scratch`.
export function testEachSourceBut(...exceptions) {
  return (title, body) => {
    for (const { name, make, skip } of sources) {
      if (exceptions.includes(name)) continue;
      test(`${title} (${name})`, { skip }, (t) => {
        const scratch = new Scratch(t);
        return body({ scratch, ...make(scratch) });
      });
    }
  };
}

export const testEachSource = testEachSourceBut();

// Trusts a policy of these parts and the source's declaration. In TOML, keys come before tables.
export function trustWith({ scratch, declaration }, ...parts) {
  const isTable = (part) => part.startsWith('[');
  const keys = parts.filter((part) => !isTable(part));
  scratch.trustPolicy(...keys, declaration, ...parts.filter(isTable));
}

// A policy line such as `tools.allow = ["mcp:fixture:mark"]`.
export function toolsRule(verdict, ...tools) {
  return `tools.${verdict} = ${JSON.stringify(tools.map((each) => each.identity ?? each))}`;
}

// A [[rule]] that holds for the tool's calls with this label.
export function labelRule(verdict, { identity, key, args }, label) {
  const condition = `when.${key} = ${JSON.stringify(args(label)[key])}`;
  return `[[rule]]\ntool = "${identity}"\n${condition}\nverdict = "${verdict}"`;
}
