import type { Status } from '../../../../electron/api/status';
import { fieldList } from '../../../../electron/present/status/fields';
import {
  findingsOfGpu,
  GPU_IDENTITY_FIELDS,
  GPU_LINK_FIELDS,
  GPU_STATE_FIELDS,
  nvlinkTable,
} from '../../../../electron/present/status/gpus';
import { gpuScope } from '../../../../electron/present/status/handle-types';
import { transportInUse } from '../../../../electron/present/status/pairs';
import type { Gpu } from '../../../../native-bridge/evidence/gpus';
import { Section } from '../../../components/panel';
import { contextOf, FieldList, HandleTypes, StatusTable } from '../fields';
import { Sheet } from './sheet';

export function GpuDetails({ status, gpu }: { status: Status; gpu: Gpu }) {
  const { index } = gpu;
  const subject = { ...contextOf(status), gpu };
  const nvlinks = nvlinkTable(gpu);
  return (
    <Sheet
      status={status}
      title={`GPU ${index}`}
      description={gpu.lost ? `${gpu.name}, lost` : gpu.name}
      findings={findingsOfGpu(status, gpu)}
      test={{
        label: 'Test this GPU',
        hint: 'Two ranks share memory on it.',
        request: { ranks: 2, gpus: [index], memory: 'gpu', transport: transportInUse(status, index, index) },
      }}
    >
      <FieldList fields={fieldList(GPU_STATE_FIELDS, subject)} />
      <Section title="Handle types">
        <HandleTypes status={status} scope={gpuScope(status, gpu)} />
      </Section>
      <Section title="Links">
        <FieldList fields={fieldList(GPU_LINK_FIELDS, subject)} />
        {nvlinks.rows.length > 0 && <StatusTable label="NVLinks" table={nvlinks} />}
      </Section>
      <Section title="Identity">
        <FieldList fields={fieldList(GPU_IDENTITY_FIELDS, subject)} />
      </Section>
    </Sheet>
  );
}
