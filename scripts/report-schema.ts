import * as z from 'zod';
import { Exchange, Packet, RankError } from '../native-bridge/evidence/exchange';
import { Gpu } from '../native-bridge/evidence/gpus';
import { Job } from '../native-bridge/evidence/jobs';
import { Unread } from '../native-bridge/evidence/reading';
import { ExchangeRequest } from '../electron/api/exchange-request';
import { Cause, Finding } from '../electron/api/finding';
import { Report } from '../electron/api/report';

const NAMED = { Cause, Exchange, ExchangeRequest, Finding, Gpu, Job, Packet, RankError, Unread };

/** The published schema. Later releases add fields and causes, and their reports must still pass it. */
export function reportJsonSchema(): object {
  const metadata = z.registry<{ id?: string; title?: string }>().add(Report, { title: 'ipcscope report, version 1' });
  for (const [id, schema] of Object.entries(NAMED)) metadata.add(schema, { id });
  return z.toJSONSchema(Report, {
    target: 'draft-7',
    io: 'input',
    metadata,
    override({ zodSchema, jsonSchema }) {
      if (jsonSchema.additionalProperties === false) delete jsonSchema.additionalProperties;
      if (zodSchema !== Cause || !jsonSchema.enum) return;
      jsonSchema.examples = jsonSchema.enum;
      delete jsonSchema.enum;
    },
  });
}
