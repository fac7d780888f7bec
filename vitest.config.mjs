import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    include: ['test/**/*.test.{ts,tsx}'],
    // The HTML report holds these styles.
    css: { include: [/present\/ui/] },
    setupFiles: ['test/support/vitest-setup.ts'],
    // These only stop a hang: the tests start real processes, and none of them judges speed.
    testTimeout: 120_000,
    hookTimeout: 120_000,
    expect: { poll: { timeout: 30_000 } },
  },
});
