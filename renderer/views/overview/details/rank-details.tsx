import type { Status } from '../../../../electron/api/status';
import { readingCell } from '../../../../electron/present/cells';
import { TRANSPORT_NAMES } from '../../../../electron/present/format';
import { fieldList } from '../../../../electron/present/status/fields';
import {
  findingsOfRank,
  JOB_FIELDS,
  jobName,
  RANK_FIELDS,
  socketTable,
  variablesOf,
} from '../../../../electron/present/status/jobs';
import { usableTransport } from '../../../../electron/present/status/pairs';
import type { Job, Rank } from '../../../../native-bridge/evidence/jobs';
import { Section } from '../../../components/panel';
import { CodeBlock } from '../../../components/prose';
import { contextOf, FieldList, FieldValue, StatusTable } from '../fields';
import { Sheet } from './sheet';

const NO_VARIABLES = 'TMPDIR and the allocator’s settings are at their defaults.';

export function RankDetails({ status, job, rank }: { status: Status; job: Job; rank: Rank }) {
  const { pid, exitedAt } = rank;
  const subject = { ...contextOf(status), job, rank };
  const sockets = socketTable(rank);
  const variables = variablesOf(rank).join('\n');
  const transport = usableTransport(status, job);
  const test = {
    label: 'Test like this rank',
    hint: `An exchange under its limits and environment${transport ? `, over ${TRANSPORT_NAMES[transport]}` : ''}.`,
    request: { like: pid, transport },
  };
  return (
    <Sheet
      status={status}
      title={`Rank ${rank.rank} of ${jobName(status, job)}`}
      description={exitedAt === undefined ? rank.title : `${rank.title}, as last seen`}
      findings={findingsOfRank(status, job, rank)}
      test={exitedAt === undefined ? test : undefined}
    >
      <FieldList fields={fieldList(RANK_FIELDS, subject)} />
      <Section title="Job">
        <FieldList fields={fieldList(JOB_FIELDS, subject)} />
      </Section>
      {sockets.rows.length > 0 && (
        <Section title="Exchange sockets">
          <StatusTable label="Exchange sockets" table={sockets} />
        </Section>
      )}
      <Section title="Environment">
        {variables ? (
          <CodeBlock text={variables} copyLabel="Copy variables" />
        ) : (
          <FieldValue cell={readingCell(rank.environment, () => NO_VARIABLES)} />
        )}
      </Section>
    </Sheet>
  );
}
