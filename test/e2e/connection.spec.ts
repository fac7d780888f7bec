import { expect, test } from './support/fixtures';
import { verdictOf } from './support/screen';

test('a browser keeps its token out of the address, and says when the server is gone', async ({ start }) => {
  const { page, server, errors } = await start('browser');
  await verdictOf(page).waitFor();
  expect(page.url()).not.toContain(server.token);
  await page.reload();
  await verdictOf(page).waitFor();

  await server.stop();
  await expect(page.getByRole('alert')).toContainText(/connection to ipcscope is lost.*out of date/);
  await page.close();
  expect(errors.splice(0).filter((text) => !text.includes('net::ERR_'))).toEqual([]);
});
