// How the project's state looks: the rows of each view, and the status item's text.
import { withoutIcons } from './plain';
import type { Grant, Sandbox, State, ToolGroup } from './protocol';
import { icon, type Row } from './rows';

// Why a view may have nothing to list. package.json has the words for each, and what to do.
export type Condition = 'unreachable' | 'noProject' | 'broken' | 'noPolicy' | 'ready';

export function conditionOf(state: State | undefined): Condition {
  if (!state) return 'unreachable';
  if (!state.sandbox) return 'broken';
  if (state.policyFile) return 'ready';
  return state.project ? 'noPolicy' : 'noProject';
}

export const conditionRemarks: Record<Condition, string> = {
  unreachable: 'not working',
  noProject: 'no project',
  broken: 'broken policy',
  noPolicy: 'no policy',
  ready: '',
};

export const verdictIcons = {
  allow: icon('pass', 'charts.green'),
  ask: icon('question', 'charts.yellow'),
  deny: icon('circle-slash', 'charts.red'),
};

const warning = icon('warning', 'list.warningForeground');

// A row is often too narrow for its text, so a click opens it.
const opening = (text: string): Partial<Row> => ({
  tooltip: text,
  onClick: ['toolgate.showText', text],
});

export function toolRows(groups: ToolGroup[]): Row[] {
  return groups.map((group) => ({
    key: group.pattern,
    label: group.name,
    description: group.remark,
    icon: icon(group.pattern.startsWith('mcp:') ? 'server' : 'tools'),
    menu: 'rule',
    children: group.tools.map(({ name, pattern, verdict, rule, reason }) => ({
      key: pattern,
      label: name,
      description: `${verdict} · ${rule}`,
      tooltip: `${pattern}\n${verdict}: ${reason} (${rule})\nEach call's effects are judged too.`,
      icon: verdictIcons[verdict],
      menu: 'rule',
    })),
  }));
}

function networkRow({ network, networkReadOnly: why }: Sandbox): Row {
  const { wanted, effective, runtime_lock: lock } = network;
  return {
    key: 'network',
    label: 'Network',
    description: why ? `read-only: ${why}` : 'for hosts that no rule names',
    ...(why ? opening(`The network cannot be changed here: ${why}.`) : { menu: 'network' }),
    icon: icon(why ? 'lock' : 'globe'),
    children: [
      { label: 'Wanted', description: wanted ?? 'not set' },
      { label: 'Effective', description: effective },
      lock.state === 'locked'
        ? { label: 'Lock', description: lock.source, ...opening(lock.reason) }
        : { label: 'Lock', description: 'none' },
    ],
  };
}

export function noticeRow(notice: string): Row {
  return { label: notice.split('\n')[0] ?? '', icon: warning, ...opening(notice) };
}

export function sandboxRows(notices: string[], sandbox: Sandbox | undefined): Row[] {
  const rows = notices.map(noticeRow);
  if (!sandbox) return rows;
  const level = {
    key: 'level',
    label: `Level ${sandbox.level}`,
    description: `tier ${sandbox.tier}`,
    icon: icon('shield'),
    isFolded: sandbox.weakened.every(({ status }) => status !== 'degraded'),
    children: sandbox.weakened.map(({ name, status, reason }) => ({
      label: name,
      description: `${status}: ${reason}`,
      icon: status === 'degraded' ? warning : icon('info'),
      ...opening(`${name} is ${status}: ${reason}`),
    })),
  };
  return [...rows, networkRow(sandbox), level];
}

export function grantRows(grants: Grant[]): Row[] {
  return grants.map(({ id, kind, target, identity, created }) => ({
    key: id,
    label: `${kind} ${target}`,
    description: target === identity ? '' : identity,
    icon: icon('key'),
    menu: 'grant',
    ...opening(`${kind} ${target}\nGiven to ${identity} at ${created}`),
  }));
}

function protectionOf({ sandbox, networks = [] }: State): string[] {
  if (!sandbox) return [];
  const degraded = sandbox.weakened.filter(({ status }) => status === 'degraded');
  const [common, ...others] = networks;
  const remarks = others.map(({ agent, effective }) => `${agent}: ${effective}`);
  if (sandbox.network.runtime_lock.state === 'locked') remarks.push('locked');
  return [
    sandbox.level,
    degraded.length ? `degraded: ${degraded.map(({ name }) => name).join(', ')}` : '',
    `network ${common?.effective}${remarks.length ? ` (${remarks.join(', ')})` : ''}`,
  ];
}

// It holds for every agent, whichever one the views show. `name` tells one project from others.
export function statusText(state: State | undefined, name: string, waiting: number): string {
  const remark = conditionRemarks[conditionOf(state)];
  const parts = [name, ...(state && !remark ? protectionOf(state) : [`toolgate: ${remark}`])];
  if (waiting) parts.push(`${waiting} waiting`);
  const mark = !state || state.notices.length ? 'warning' : 'shield';
  return `$(${mark}) ${withoutIcons(parts.filter(Boolean).join(' · '))}`;
}
