// What an operator sees and does, in the words of the screen.

export const verdictOf = (page) => page.getByRole('region', { name: 'Verdict' });

export const panel = (page, name) => page.getByRole('region', { name, exact: true });

export const button = (within, name) => within.getByRole('button', { name, exact: true });

/** The ids of the findings on show, root cause first. */
export const causesOn = (page) => page.getByTestId('cause');

export async function goTo(page, ...tabs) {
  for (const name of tabs) await page.getByRole('tab', { name }).click();
}

/** `fields` are the form's, by label. */
export async function startExchange(page, fields = {}) {
  await goTo(page, 'Exchange');
  await button(page, 'Reset').click();
  for (const [name, value] of Object.entries(fields)) {
    if (typeof value === 'number') await page.getByRole('spinbutton', { name }).fill(String(value));
    else await page.getByRole('combobox', { name }).selectOption(value);
  }
  await button(page, 'Run exchange').click();
}

export async function explainText(page, text) {
  await goTo(page, 'Logs');
  await page.getByLabel('Paste a log').fill(text);
  await button(page, 'Explain').click();
}

export async function playDemo(page, workstation) {
  await page.getByRole('button', { name: /^Demo/ }).click();
  await page.getByRole('dialog').getByRole('button', { name: workstation }).click();
  await button(page, `Demo: ${workstation}`).waitFor();
}

/** The demo's job is on every GPU, so doctor asks first. */
export async function runDoctorOnDemo(page) {
  await goTo(page, 'Overview');
  await button(page, 'Run doctor').click();
  await button(page, 'Test them anyway').click();
}

export async function chooseTheme(page, theme) {
  await button(page, 'Settings').click();
  await page.getByRole('radio', { name: theme }).check();
  await button(page, 'Close').click();
}
