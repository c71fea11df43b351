// What `toolgate lsp` sends beyond plain LSP. Any string may hold what a model or server chose.

export type Verdict = 'allow' | 'ask' | 'deny';

export interface Prompt {
  id: string;
  project: string;
  agent: string;
  identity: string; // Empty for a question about trust or pins.
  text: string;
  wholeText: string;
  choices: { word: string; description: string }[];
  edit?: { path: string; before: string; after: string; caveat: string };
}

export interface Answer {
  decision: string;
  note?: string;
}

export interface Tool {
  name: string;
  pattern: string;
  verdict: Verdict;
  rule: string;
  reason: string;
}

export interface ToolGroup {
  name: string;
  pattern: string;
  remark: string;
  tools: Tool[];
}

export interface Sandbox {
  level: string;
  tier: string;
  weakened: { name: string; status: 'partial' | 'degraded' | 'unavailable'; reason: string }[];
  network: {
    wanted: Verdict | null;
    effective: Verdict;
    runtime_lock: { state: 'none' } | { state: 'locked'; source: string; reason: string };
  };
  networkReadOnly?: string; // The reason.
}

export interface Grant {
  id: string;
  kind: string;
  target: string;
  identity: string;
  created: string;
}

// The optional parts are missing while the policy is broken.
export interface State {
  project: string;
  notices: string[];
  grants: Grant[];
  agents?: string[];
  groups?: ToolGroup[];
  sandbox?: Sandbox;
}

export interface Call {
  time: string;
  project: string;
  identity: string;
  verdict: Verdict;
  outcome: string;
  effects: { kind: string; target: string }[];
}
