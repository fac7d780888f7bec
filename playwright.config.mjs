import { defineConfig } from '@playwright/test';

export default defineConfig({
  testDir: 'test/e2e',
  testMatch: '*.spec.ts',
  workers: 1,
  forbidOnly: Boolean(process.env.CI),
  reporter: 'list',
  // These only stop a hang: no spec judges speed.
  timeout: 180_000,
  expect: { timeout: 30_000 },
});
