import { expect, test } from 'vitest';
import { table } from '../../../electron/cli/terminal';

test('columns line up after wide characters and escaped controls', () => {
  const rows = ['日本', 'é', '\x1b'].map((text) => [text, '|']);
  expect(table(['a', 'b'], rows).split('\n')).toEqual(['a       b', '日本    |', 'é       |', '\\u001b  |']);
});
