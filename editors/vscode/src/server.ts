// Starts `toolgate lsp`, with a binary that the workspace has no say in.
import fs from 'node:fs';
import path from 'node:path';
import * as vscode from 'vscode';
import { LanguageClient, RevealOutputChannelOn } from 'vscode-languageclient/node';

function isProgram(file: string): boolean {
  try {
    fs.accessSync(file, fs.constants.X_OK);
    return fs.statSync(file).isFile();
  } catch {
    return false;
  }
}

// The server runs in the workspace, so a relative path, also on the PATH, would lead into it.
export function findBinary(): string {
  const name = vscode.workspace.getConfiguration('toolgate').get('path', 'toolgate');
  const folders = (process.env.PATH ?? '').split(path.delimiter);
  const places = name.includes('/') ? [name] : folders.map((folder) => path.join(folder, name));
  const found = places.find((file) => path.isAbsolute(file) && isProgram(file));
  if (found) return found;
  throw new Error(`${name} was not found. Install it, or set toolgate.path to its absolute path.`);
}

export function makeClient(outputChannel: vscode.OutputChannel): LanguageClient {
  const cwd = vscode.workspace.workspaceFolders?.[0]?.uri.fsPath;
  if (!cwd) throw new Error('No folder is open.');
  const server = { command: findBinary(), args: ['lsp'], options: { cwd } };
  return new LanguageClient('toolgate', server, {
    documentSelector: [
      { scheme: 'file', pattern: '**/{toolgate.toml,toolgate.local.toml}' },
      { scheme: 'file', pattern: '**/toolgate/{policy,secrets}.toml' },
    ],
    initializationOptions: { prompts: 'rich' },
    outputChannel,
    revealOutputChannelOn: RevealOutputChannelOn.Never,
  });
}
