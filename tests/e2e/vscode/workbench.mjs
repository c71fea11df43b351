// Real VS Code with the packaged extension, in a scratch home, as a page of Chromium.
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';

import { chromium } from 'playwright-core';

import { processesOf } from '../support/processes.mjs';
import { until } from '../support/wait.mjs';

const { CODE_SERVER: codeServer, VSIX: vsix, SCREENSHOTS: screenshots } = process.env;

// For a call that waits for the editor.
export const slowly = { timeout: 180_000 };

const quiet = {
  'chat.disableAIFeatures': true,
  'git.enabled': false,
  'security.workspace.trust.enabled': false,
  'telemetry.telemetryLevel': 'off',
  'window.commandCenter': false,
  'window.title': '${rootName}',
  'workbench.colorTheme': 'Default Dark Modern',
  'workbench.secondarySideBar.defaultVisibility': 'hidden',
  'workbench.startupEditor': 'none',
};

// The scratch folder ends code-server's processes, by their ids, when the test does.
async function startCodeServer(scratch, { env, binary = scratch.binary }) {
  const data = path.join(scratch.home, 'code');
  const settings = { ...quiet, 'toolgate.path': binary };
  for (const layer of ['User', 'Machine']) {
    scratch.write(path.join(data, layer, 'settings.json'), JSON.stringify(settings));
  }
  const common = ['--user-data-dir', data, '--extensions-dir', path.join(data, 'extensions')];
  const options = {
    cwd: scratch.home,
    env: { ...scratch.env, ...env, PATH: `${path.dirname(codeServer)}:${scratch.env.PATH}` },
  };
  const install = spawn(codeServer, [...common, '--install-extension', vsix], options);
  assert.equal(await new Promise((resolve) => install.on('exit', resolve)), 0);

  const serve = ['--auth=none', '--bind-addr=127.0.0.1:0', '--disable-telemetry'];
  const server = spawn(codeServer, [...common, ...serve, '--disable-update-check'], options);
  let output = '';
  server.stdout.on('data', (chunk) => (output += chunk));
  server.stderr.resume();
  return until('code-server', () => /listening on (http:\S+)/.exec(output)?.[1]);
}

export class Workbench {
  // `at` is the query of the first page. `env` and `binary` are for the extension.
  static async open(scratch, { at = `folder=${scratch.project}`, ...options } = {}) {
    assert.ok(codeServer && vsix, 'run this with scripts/test-vscode');
    const url = await startCodeServer(scratch, options);
    const executablePath = process.env.PATH.split(':')
      .map((folder) => path.join(folder, 'chromium'))
      .find((file) => fs.existsSync(file));
    const browser = await chromium.launch({ executablePath, args: ['--disable-gpu'] });
    scratch.defer(() => browser.close());
    const page = await browser.newPage({ viewport: { width: 1280, height: 900 } });
    page.setDefaultTimeout(30_000);
    await page.goto(`${url}?${at}`);
    const editor = new Workbench(scratch, page);
    await editor.status.click({ timeout: 240_000 });
    const sash = await page.locator('.part.sidebar').boundingBox();
    await page.mouse.move(sash.x + sash.width, 400);
    await page.mouse.down();
    await page.mouse.move(430, 400);
    await page.mouse.up();
    return editor;
  }

  constructor(scratch, page) {
    this.scratch = scratch;
    this.page = page;
    this.status = page.locator('.statusbar-item[id="toolgate.toolgate.status"]');
    this.tabs = page.locator('.tabs-container .tab');
    this.picks = page.locator('.quick-input-list .monaco-list-row');
    this.toasts = page.locator('.notifications-toasts .notification-list-item');
  }

  // A subtest that leaves a picture.
  step(t, name, body) {
    return t.test(name, () => body().finally(() => this.screenshot(name.replaceAll(/\W+/g, '-'))));
  }

  // Runs a command by its title, or with no ">" opens a file.
  async run(text) {
    await this.page.keyboard.press('F1');
    await this.page.locator('.quick-input-box input').fill(text);
    await this.picks.filter({ hasText: text.replace('>', '') }).first().click();
  }

  // The page is held back until the language server has been gone for `time`. Halfway through
  // that, `meanwhile` runs.
  async reload(time, meanwhile) {
    const isRunning = () => processesOf(this.scratch).some(({ command }) => / lsp$/.test(command));
    assert.ok(isRunning());
    const requested = new Promise((resolve) => {
      this.page.route((url) => url.pathname === '/', resolve, { times: 1 });
    });
    const running = this.run('>Developer: Reload Window');
    const route = await requested;
    await until('the language server to end', () => !isRunning());
    await sleep(time / 2);
    meanwhile();
    await sleep(time / 2);
    await route.continue();
    await running;
  }

  pane(title) {
    const header = this.page.locator('.pane-header .title', { hasText: title });
    return this.page.locator('.sidebar .pane', { has: header });
  }

  row(title, label) {
    const name = this.page.locator('.label-name').getByText(label, { exact: true });
    return this.pane(title).locator('.monaco-list-row', { has: name });
  }

  // Clicks a button that shows under the mouse.
  async press(place, name) {
    await place.hover();
    await place.getByRole('button', { name }).click();
  }

  answerButton(name) {
    return this.page.locator('.editor-actions').getByRole('button', { name });
  }

  async text() {
    const lines = await this.page.locator('.editor-instance .view-lines').allTextContents();
    return lines.join('\n').replaceAll('\u00a0', ' ');
  }

  untilShown(text) {
    return until(text, async () => (await this.text()).includes(text));
  }

  untilNoTabs() {
    return until('the tabs to close', async () => (await this.tabs.count()) === 0);
  }

  async screenshot(name) {
    if (screenshots) await this.page.screenshot({ path: path.join(screenshots, `${name}.png`) });
  }
}
