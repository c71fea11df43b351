// A tree view that shows whatever rows it was last given, all as plain text.
import * as vscode from 'vscode';

import { plainLine, plainLines } from './plain';

export interface Row {
  label: string;
  key?: string; // What commands act on. It also keeps the row's place across updates.
  folder?: string; // Of the workspace: the one that commands act in.
  description?: string;
  tooltip?: string;
  icon?: vscode.ThemeIcon;
  menu?: string; // `viewItem` in package.json.
  onClick?: [command: string, ...parameters: unknown[]];
  children?: Row[];
  isFolded?: boolean;
}

export class RowView implements vscode.TreeDataProvider<Row>, vscode.Disposable {
  readonly #changed = new vscode.EventEmitter<void>();
  readonly onDidChangeTreeData = this.#changed.event;
  readonly view: vscode.TreeView<Row>;
  #rows: Row[] = [];

  constructor(name: string) {
    this.view = vscode.window.createTreeView(`toolgate.${name}`, { treeDataProvider: this });
  }

  show(rows: Row[]): void {
    if (JSON.stringify(rows) === JSON.stringify(this.#rows)) return; // It would close a tooltip.
    this.#rows = rows;
    this.#changed.fire();
  }

  getChildren(row?: Row): Row[] {
    return row ? (row.children ?? []) : this.#rows;
  }

  getTreeItem(row: Row): vscode.TreeItem {
    const { Collapsed, Expanded, None } = vscode.TreeItemCollapsibleState;
    const folding = row.children?.length ? (row.isFolded ? Collapsed : Expanded) : None;
    const [command, ...parameters] = row.onClick ?? [];
    return {
      // Or a row that first had no children would stay folded.
      id: row.key && `${row.folder} ${row.key} ${folding}`,
      label: plainLine(row.label),
      description: plainLine(row.description ?? ''),
      tooltip: plainLines(row.tooltip ?? `${row.label}\n${row.description ?? ''}`.trim()),
      iconPath: row.icon,
      contextValue: row.menu,
      command: command ? { command, title: 'Show', arguments: parameters } : undefined,
      collapsibleState: folding,
    };
  }

  dispose(): void {
    this.view.dispose();
    this.#changed.dispose();
  }
}

export function icon(name: string, colour?: string): vscode.ThemeIcon {
  return new vscode.ThemeIcon(name, colour ? new vscode.ThemeColor(colour) : undefined);
}
