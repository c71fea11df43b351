// Makes untrusted text show as itself. Each part of VS Code interprets something else.

const hidden = /[\p{C}\p{Zl}\p{Zp}\p{Default_Ignorable_Code_Point}]/gu;

const escape = (character: string) => `\\u{${character.codePointAt(0)?.toString(16) ?? ''}}`;

// For editors and tooltips: control, invisible and reordering characters become escapes.
export function plainLines(text: string): string {
  return text.replace(hidden, (found) => ('\n\t'.includes(found) ? found : escape(found)));
}

// For tree rows and tabs.
export function plainLine(text: string): string {
  return text.replace(hidden, escape);
}

// For quick picks and the status bar, where `$(name)` would be an icon.
export function withoutIcons(text: string): string {
  return plainLine(text).replace(/\$\([a-z0-9-]+(~[a-z]+)?\)/gi, '\\$&');
}

// For notifications, where `[text](command:name)` would be a link.
export function withoutLinks(text: string): string {
  return plainLine(text.replaceAll('\n', ' ')).replaceAll('](', '] (');
}

export function fromProject(path: string, project: string): string {
  return project && path.startsWith(`${project}/`) ? path.slice(project.length + 1) : path;
}
