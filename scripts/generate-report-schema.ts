// Writes the published JSON Schema of a report: npx tsx scripts/generate-report-schema.ts
import { writeFileSync } from 'node:fs';
import { reportJsonSchema } from '../electron/report/json-schema';

writeFileSync('docs/report.schema.json', `${JSON.stringify(reportJsonSchema(), null, 1)}\n`);
