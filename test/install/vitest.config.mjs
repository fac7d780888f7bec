// These take minutes and need the npm registry or `npm run make`, so `npm test` leaves them out.
import { defineConfig } from 'vitest/config';
import usual from '../../vitest.config.mjs';

export default defineConfig({
  test: { ...usual.test, include: ['test/install/*.install.ts'], testTimeout: 600_000 },
});
