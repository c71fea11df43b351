// The places that a tool can come from. The invariants are tested for each of them.
import { test } from 'node:test';

import { Scratch } from './scratch.mjs';
import { FixtureServer } from './servers.mjs';

// Each source offers two tools, `subject` and `control`. Both take {label} and leave the label
// behind as a side effect, so a refusal shows as a label that is missing beside one that is there.
//
//   declaration   the policy tables that bring the tools in
//   relocated     the same tools, provided by another command
//   marks()       the labels left so far
//   redefine()    changes the subject's definition during a session; `redefiner` must be allowed
const sources = {
  'MCP server'(scratch) {
    const server = new FixtureServer(scratch);
    return {
      subject: { identity: 'mcp:fixture:mark', name: 'fixture__mark' },
      control: { identity: 'mcp:fixture:control', name: 'fixture__control' },
      declaration: server.declaration,
      relocated: new FixtureServer(scratch, { pageSize: 100 }).declaration,
      marks: () => server.marks(),
      redefiner: 'mcp:fixture:redefine',
      redefine: (agent) => agent.untilToolsChange(() => agent.call('fixture__redefine')),
    };
  },
};

// Defines the test once for each source. `body` gets the source's members and `scratch`.
export function testEachSource(title, body) {
  for (const [name, make] of Object.entries(sources)) {
    test(`${title} (${name})`, (t) => {
      const scratch = new Scratch(t);
      return body({ scratch, ...make(scratch) });
    });
  }
}

// A policy line such as `tools.allow = ["mcp:fixture:mark"]`.
export function toolsRule(verdict, ...tools) {
  return `tools.${verdict} = ${JSON.stringify(tools.map((tool) => tool.identity ?? tool))}`;
}

// A [[rule]] that holds for the tool's calls with this label.
export function labelRule(verdict, tool, label) {
  return `[[rule]]\ntool = "${tool.identity}"\nwhen.label = "${label}"\nverdict = "${verdict}"`;
}
