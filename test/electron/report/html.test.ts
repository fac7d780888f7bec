import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import AxeBuilder from '@axe-core/playwright';
import { chromium } from '@playwright/test';
import { expect, onTestFinished, test } from 'vitest';
import { renderReport } from '../../../electron/report/render';
import { scratchFolder } from '../../support/cli';
import { programOrSkip } from '../../support/find-program';
import { MARKUP, plantedReport } from '../../support/planted-report';

async function openInChromium(context, report, options = {}) {
  const browser = await chromium.launch({ executablePath: programOrSkip(context, 'chromium') });
  onTestFinished(() => browser.close());
  const file = join(scratchFolder(), 'report.html');
  writeFileSync(file, await renderReport(report, 'html'));
  const page = await (await browser.newContext({ offline: true, ...options })).newPage();
  const events = [];
  page.on('request', (request) => events.push(request.url()));
  // A load that the policy blocks is no request, but it is logged.
  page.on('console', (message) => events.push(message.text()));
  await page.goto(pathToFileURL(file).href);
  return { page, events, url: pathToFileURL(file).href };
}

test('it loads nothing, needs no script, and shows planted markup as text', async (context) => {
  const { page, events, url } = await openInChromium(context, plantedReport(MARKUP), { javaScriptEnabled: false });
  expect(events).toEqual([url]);
  expect(await page.locator('script, img, link, iframe, [style], [src], a:not([href^="#"])').count()).toBe(0);
  expect(await page.locator('.verdict').textContent()).toContain('<script>alert(1)</script>');
  expect(await page.locator('header').textContent()).toContain('sender-batches-fds');
  for (const name of ['Topology graph', 'Open fds over time']) {
    expect(await page.getByRole('img', { name }).isVisible()).toBe(true);
  }
});

test.for(['light', 'dark'])(
  'axe finds nothing in the %s theme, and nothing overflows',
  async (colorScheme, context) => {
    const viewport = { width: 900, height: 700 };
    const { page } = await openInChromium(context, plantedReport('x'.repeat(300)), { colorScheme, viewport });
    expect((await new AxeBuilder({ page }).analyze()).violations.map(({ id }) => id)).toEqual([]);
    expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBeLessThanOrEqual(viewport.width);
    await page.emulateMedia({ media: 'print' });
    expect(await page.evaluate(() => getComputedStyle(document.body).backgroundColor)).toBe('rgb(255, 255, 255)');
  },
);
