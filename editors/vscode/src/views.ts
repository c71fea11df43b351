// How the project's state looks: the rows of each view, and the status item's text.
import { fromProject, withoutIcons } from './plain';
import type { Call, Grant, Sandbox, State, ToolGroup } from './protocol';
import { icon, type Row } from './rows';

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

export function sandboxRows({ notices, sandbox }: State): Row[] {
  const rows: Row[] = notices.map((notice) => ({
    label: notice.split('\n')[0] ?? '',
    icon: warning,
    ...opening(notice),
  }));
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
    ...opening(`${kind} ${target}\nGiven to ${identity} at ${created}`),
  }));
}

export function callRows(calls: Call[]): Row[] {
  return calls.map((call) => {
    const touched = call.effects
      .filter(({ kind }) => kind !== 'tool')
      .map(({ target }) => fromProject(target, call.project));
    const time = new Date(call.time).toLocaleTimeString();
    return {
      label: call.identity,
      description: [call.outcome, ...new Set(touched), time].join(' · '),
      icon: call.outcome === 'refused' ? verdictIcons.deny : verdictIcons[call.verdict],
      onClick: ['toolgate.showText', JSON.stringify(call, undefined, 2)],
    };
  });
}

export function statusText({ notices, sandbox }: State, waiting: number): string {
  const parts = [sandbox?.level ?? 'not working'];
  if (sandbox) {
    const { effective, runtime_lock: lock } = sandbox.network;
    const degraded = sandbox.weakened.filter(({ status }) => status === 'degraded');
    if (degraded.length) parts.push(`degraded: ${degraded.map(({ name }) => name).join(', ')}`);
    parts.push(`network ${effective}${lock.state === 'locked' ? ' (locked)' : ''}`);
  }
  if (waiting) parts.push(`${waiting} waiting`);
  return `$(${notices.length ? 'warning' : 'shield'}) ${withoutIcons(parts.join(' · '))}`;
}
