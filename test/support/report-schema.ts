import { readFileSync } from 'node:fs';
import Ajv from 'ajv';

const validate = new Ajv({ strict: false }).compile(JSON.parse(readFileSync('docs/report.schema.json', 'utf8')));

/** What an outside validator says of a report against the published schema; null if it passes. */
export const schemaErrors = (report) => (validate(report), validate.errors);
