// The README and the pages under docs/, taken apart.
import fs from 'node:fs';
import path from 'node:path';

import { repository } from './scratch.mjs';

const fenced = /^ *```(\w*)\n([^]*?)^ *```$/gm;

function readPage(name) {
  const text = fs.readFileSync(path.join(repository, name), 'utf8');
  const blocks = [...text.matchAll(fenced)].map(({ 1: language, 2: body, index }) => ({
    language,
    body,
    place: `${name}:${text.slice(0, index).split('\n').length}`,
  }));
  return { name, text, blocks, prose: text.replace(fenced, '') };
}

const pagesIn = (folder) =>
  fs.readdirSync(path.join(repository, folder), { withFileTypes: true }).flatMap((entry) => {
    const name = path.join(folder, entry.name);
    if (entry.isDirectory()) return pagesIn(name);
    return name.endsWith('.md') ? [name] : [];
  });

export const pages = ['README.md', ...pagesIn('docs')].map(readPage);

export const projectPages = ['CHANGELOG.md', 'CONTRIBUTING.md', 'SECURITY.md'].map(readPage);

export const pageNamed = (name) => [...pages, ...projectPages].find((page) => page.name === name);

export const blocksOf = (language, among = pages) =>
  among.flatMap((page) => page.blocks).filter((block) => block.language === language);

const span = /`([^`]+)`/g;

export const spansOf = ({ prose }) =>
  [...prose.matchAll(span)].map(([, code]) => code.replace(/\s+/g, ' '));

// Its relative links, each as {file, anchor}, with the file named from the repository's root.
export function linksOf({ name, text }) {
  const words = text.replace(fenced, '').replace(span, 'code');
  return [...words.matchAll(/\]\(([^)]+)\)/g)]
    .map(([, target]) => target)
    .filter((target) => !/^[a-z]+:/.test(target))
    .map((target) => target.split('#'))
    .map(([file, anchor]) => ({ file: file ? path.join(name, '..', file) : name, anchor }));
}

// As GitHub makes them.
export const anchorsOf = ({ prose }) =>
  [...prose.matchAll(/^#+ (.*)/gm)].map(([, title]) =>
    title
      .toLowerCase()
      .replace(/[^\w -]/g, '')
      .replaceAll(' ', '-'),
  );

// A block's command lines, each joined up and without its comment.
export const commandLinesOf = ({ body }) =>
  body
    .replaceAll('\\\n', '')
    .split('\n')
    .map((line) => line.replace(/(^|\s)#.*/, '').trim())
    .filter(Boolean);
