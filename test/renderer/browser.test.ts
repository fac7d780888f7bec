import { expect, test } from 'vitest';
import { readLines } from '../../renderer/connection/browser';

test.each([1, 2, 7, 1000])('events come whole from chunks of %i bytes, and a cut-off one not at all', async (size) => {
  const bytes = Buffer.from('{"a":"×→"}\n\n{"b":2}\n{"cut');
  const body = new ReadableStream({
    start(controller) {
      for (let at = 0; at < bytes.length; at += size) controller.enqueue(bytes.subarray(at, at + size));
      controller.close();
    },
  });
  const lines = [];
  await readLines(body, (line) => lines.push(line));
  expect(lines).toEqual(['{"a":"×→"}', '{"b":2}']);
});
