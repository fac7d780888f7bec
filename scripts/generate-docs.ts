// npm run docs
import { writeFileSync } from 'node:fs';
import { GENERATED_DOCS } from './generated-docs';

for (const [path, make] of Object.entries(GENERATED_DOCS)) writeFileSync(path, make());
