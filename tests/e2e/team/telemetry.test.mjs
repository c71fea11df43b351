// Metrics in a real Prometheus, and traces in a real OTLP receiver.
import assert from 'node:assert/strict';
import { buffer } from 'node:stream/consumers';
import { test } from 'node:test';

import { ROOT_CONTEXT, trace } from '@opentelemetry/api';
import { OTLPTraceExporter } from '@opentelemetry/exporter-trace-otlp-proto';
import { resourceFromAttributes } from '@opentelemetry/resources';
import { BasicTracerProvider, SimpleSpanProcessor } from '@opentelemetry/sdk-trace-base';

import { Agent } from '../support/agent.mjs';
import { freePort } from '../support/network.mjs';
import { Scratch } from '../support/scratch.mjs';
import { FixtureServer } from '../support/servers.mjs';
import { Site } from '../support/sites.mjs';
import { until } from '../support/wait.mjs';
import { answers, needs, programOnPath, startProgram } from './parts/programs.mjs';
import { Team } from './parts/team.mjs';

const [traceId, parentId] = ['0af7651916cd43dd8448eb211c80319c', 'b7ad6b7169203331'];

test('Prometheus scrapes the metrics', needs('prometheus'), async (t) => {
  const team = await Team.start(t);
  const ada = await team.wire('ada');
  for (const tool of ['read_ticket', 'read_ticket', 'wipe']) await ada.call(tool, {});

  const target = `static_configs: [{ targets: ["127.0.0.1:${team.replicas[0].port}"] }]`;
  team.scratch.write(
    'p.yml',
    `scrape_configs: [{ job_name: gate, scrape_interval: 1s, ${target} }]`,
  );
  const address = `127.0.0.1:${await freePort()}`;
  const flags = [
    '--config.file=p.yml',
    '--storage.tsdb.path=data',
    `--web.listen-address=${address}`,
  ];
  startProgram(team.scratch, ['prometheus', ...flags]);
  const value = async (query) => {
    const url = `http://${address}/api/v1/query?${new URLSearchParams({ query })}`;
    return (
      await fetch(url)
        .then((answer) => answer.json())
        .catch(() => ({}))
    ).data?.result[0]?.value[1];
  };
  await until('a scrape', () => value('toolgate_ready'), 60_000);
  assert.equal(await value('toolgate_calls_total{verdict="allow",outcome="ok"}'), '2');
  assert.equal(await value('toolgate_calls_total{verdict="deny",outcome="refused"}'), '1');
  assert.equal(await value('toolgate_sessions'), '1');
  const inAll =
    'mcp_server_operation_duration_seconds_bucket{mcp_method_name="tools/call",le="+Inf"}';
  assert.equal(await value(inAll), '3');
});

const noReceiver = !programOnPath('otel-tui') && 'scripts/test gets otel-tui only with micromamba';

test('a receiver shows one trace from client to server', { skip: noReceiver }, async (t) => {
  const [port, grpc] = [await freePort(), await freePort()];
  const endpoint = `http://127.0.0.1:${port}`;
  const env = { OTEL_EXPORTER_OTLP_ENDPOINT: endpoint, OTEL_BSP_SCHEDULE_DELAY: '10' };
  const team = await Team.start(t, { env });
  const { scratch } = team;
  const tmux = (...args) => scratch.execute(['tmux', '-S', '../tmux', ...args]).stdout;
  const ports = `--http ${port} --grpc ${grpc}`;
  const viewer = `otel-tui --host 127.0.0.1 ${ports} --disable-internal-metrics`;
  tmux('new-session', '-d', '-x', '220', '-y', '60', viewer);
  scratch.defer(() => tmux('kill-server'));
  await until('the receiver', () => answers(endpoint));

  const [client, server] = ['the-client', 'the-server'].map((name) => {
    const exporter = new OTLPTraceExporter({ url: `${endpoint}/v1/traces` });
    const resource = resourceFromAttributes({ 'service.name': name });
    return new BasicTracerProvider({
      resource,
      spanProcessors: [new SimpleSpanProcessor(exporter)],
    });
  });
  team.ops.onCall = ({ _meta }) => {
    const [, id, spanId] = _meta.traceparent.split('-');
    const parent = trace.setSpanContext(ROOT_CONTEXT, { traceId: id, spanId, traceFlags: 1 });
    server.getTracer('ops').startSpan('in the server', {}, parent).end();
  };
  const span = client.getTracer('agent').startSpan('in the client');
  const traceparent = `00-${span.spanContext().traceId}-${span.spanContext().spanId}-01`;
  await (await team.wire('ada', 'modern')).call('read_ticket', {}, { traceparent });
  span.end();
  await Promise.all([client.shutdown(), server.shutdown()]);

  const screen = () => tmux('capture-pane', '-p');
  await until('all three services', () =>
    ['the-client', 'toolgate', 'the-server'].every((name) => screen().includes(name)),
  );
  tmux('send-keys', 'Enter');
  const names = /in the client|tools\/call read_ticket|in the server/;
  const tree = await until('its timeline', () => {
    const rows = screen()
      .split('\n')
      .map((row) => names.exec(row.slice(0, 60)))
      .filter(Boolean);
    return screen().includes('Trace Timeline') && rows.length === 4 && rows;
  });
  const call = 'tools/call read_ticket';
  assert.deepEqual(
    tree.map(([name]) => name),
    ['in the client', call, call, 'in the server'],
  );
  for (let row = 1; row < 4; row += 1) assert.ok(tree[row].index > tree[row - 1].index, screen());
});

async function callOverStdio(t, env, flags = '01') {
  const scratch = new Scratch(t);
  const received = [];
  const handler = async (request, response) =>
    response.end(void received.push(await buffer(request)));
  const site = await Site.start(scratch, { handler });
  if (env)
    Object.assign(scratch.env, env, { OTEL_EXPORTER_OTLP_ENDPOINT: site.url('127.0.0.1', '/in') });
  const fixture = new FixtureServer(scratch);
  scratch.trustPolicy('tools.allow = "*"', fixture.declaration);
  const { client } = await Agent.connect(scratch);
  const _meta = { traceparent: `00-${traceId}-${parentId}-${flags}`, tracestate: 'a=b' };
  await client.callTool({ name: 'fixture__mark', arguments: { label: 'decoy-argument' }, _meta });
  await client.close();
  const [{ params }] = fixture.received('tools/call');
  return { given: _meta, passed: params._meta, sent: Buffer.concat(received), site };
}

test('on stdio, the context passes, and spans are sent before the gate ends', async (t) => {
  const untraced = await callOverStdio(t);
  assert.deepEqual(untraced.passed, untraced.given);

  const env = { OTEL_SERVICE_NAME: 'own-name', OTEL_EXPORTER_OTLP_HEADERS: 'x-team=a%20b' };
  const { passed, sent, site } = await callOverStdio(t, env);
  const [, id, spanId] = passed.traceparent.split('-');
  assert.deepEqual([id, passed.tracestate], [traceId, 'a=b']);
  assert.notEqual(spanId, parentId);
  for (const hex of [traceId, parentId, spanId]) assert.ok(sent.includes(Buffer.from(hex, 'hex')));
  for (const text of [
    'own-name',
    'mcp.method.name',
    'gen_ai.tool.name',
    'tools/call fixture__mark',
  ])
    assert.ok(sent.includes(text), text);
  assert.ok(!sent.includes('decoy-argument'));
  assert.deepEqual(
    [site.requests[0].url, site.requests[0].headers['x-team']],
    ['/in/v1/traces', 'a b'],
  );

  const unsampled = await callOverStdio(t, {}, '00');
  assert.match(unsampled.passed.traceparent, /-00$/);
  assert.ok(!unsampled.sent.includes(Buffer.from(traceId, 'hex')));
});
