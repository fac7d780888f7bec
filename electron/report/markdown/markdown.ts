import type { Report } from '../../api/report';
import type { Block } from '../../present/blocks';
import { outlineOf } from '../document/outline';
import { type Detail, sectionMarkdown } from './blocks';
import { prose } from './escape';

/** The most that the body of a GitHub issue holds. Counted here in bytes, which are never fewer than characters. */
export const MAX_MARKDOWN = 65_536;

const ROOM_FOR_NOTE = 1000;

const DETAILS: Detail[] = [
  { rows: 500, parts: 100, characters: 4000 },
  { rows: 64, parts: 20, characters: 2000 },
  { rows: 24, parts: 10, characters: 1000 },
  { rows: 10, parts: 5, characters: 500 },
  { rows: 4, parts: 3, characters: 300 },
  { rows: 2, parts: 1, characters: 120 },
];

const sizeOf = (text: string) => Buffer.byteLength(text) + '\n\n'.length;

const shortened = (text: string) => prose(text.length > 1000 ? `${text.slice(0, 1000)}…` : text);

const header = ({ title, badge, summary, causes, machine, about }: ReturnType<typeof outlineOf>): string =>
  [
    `# ${title}`,
    `**${badge.text.toUpperCase()}.** ${shortened(summary)}`,
    ...causes.map(prose),
    shortened(machine),
    shortened(about),
  ]
    .filter(Boolean)
    .join('\n\n');

interface Rendered {
  section: Block;
  level: number;
  markdown: string;
  cut: boolean;
}

/** Past the last level of detail nothing is left of a section. */
function renderAt(section: Block, level: number): Rendered {
  const detail = DETAILS[level];
  return { section, level, ...(detail ? sectionMarkdown(section, detail) : { markdown: '', cut: true }) };
}

/** Shortens whichever section is the longest until all fit, so that one huge log does not push out the findings. */
function fitted(sections: Block[], room: number): Rendered[] {
  const rendered = sections.map((section) => renderAt(section, 0));
  while (rendered.reduce((size, { markdown }) => size + sizeOf(markdown), 0) > room) {
    const longest = rendered.reduce((a, b) => (sizeOf(b.markdown) > sizeOf(a.markdown) ? b : a));
    Object.assign(longest, renderAt(longest.section, longest.level + 1));
  }
  return rendered;
}

export function renderMarkdown(report: Report): string {
  const outline = outlineOf(report);
  const top = header(outline);
  const rendered = fitted(outline.sections, MAX_MARKDOWN - sizeOf(top) - ROOM_FOR_NOTE);
  const cuts = rendered.flatMap(({ section, cut, markdown }) =>
    cut && section.kind === 'part' ? `${section.title}${markdown ? '' : ' (all of it)'}` : [],
  );
  const note = cuts.length ? `> Cut to fit an issue: ${cuts.join('; ')}. The HTML and JSON reports are whole.` : '';
  return `${[top, note, ...rendered.map(({ markdown }) => markdown)].filter(Boolean).join('\n\n')}\n`;
}
