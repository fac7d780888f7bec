import { formatBytes, formatRate } from '../../../../electron/present/format';
import type { Status } from '../../../../electron/api/status';
import { findingsOfGpu, transportInUse } from '../../../../electron/present/topology/facts';
import type { Gpu, NvLink } from '../../../../native-bridge/evidence/gpus';
import { Section } from '../../../components/panel';
import { read } from '../../../components/reading';
import { Labelled } from '../../../components/sign';
import { Facts, Table } from '../../../components/table';
import { formatClock } from '../../../components/time';
import { HandleTypes } from '../handle-types';
import { Sheet } from './sheet';

const usage = ({ usedBytes, totalBytes }: { usedBytes: number; totalBytes: number }) =>
  `${formatBytes(usedBytes)} of ${formatBytes(totalBytes)}`;

const rates = (rate: { txBytesPerSecond: number; rxBytesPerSecond: number }) =>
  `${formatRate(rate.txBytesPerSecond)} out, ${formatRate(rate.rxBytesPerSecond)} in`;

const stateOf = ({ xids }: Status, gpu: Gpu) => ({
  Memory: read(gpu.memory, usage),
  BAR1: read(gpu.bar1, usage),
  Load: read(gpu.loadPercent, (percent) => `${percent}%`),
  Temperature: read(gpu.temperatureC, (degrees) => `${degrees} °C`),
  Power: read(gpu.powerWatts, (watts) => `${Math.round(watts)} W`),
  MIG: read(gpu.mig, (on) => (on ? 'On' : 'Off')),
  ECC: read(gpu.ecc, (ecc) => (ecc.enabled ? `On: ${ecc.corrected} corrected, ${ecc.uncorrected} uncorrected` : 'Off')),
  'Xid events': read(xids, (events) => {
    const own = events.filter((event) => event.gpu === gpu.index);
    return own.map(({ xid, at }) => `${xid} at ${formatClock(at)}`).join(', ') || 'None since watching began';
  }),
  Processes: read(gpu.processes, (all) => all.map(({ pid }) => `pid ${pid}`).join(', ') || 'None'),
});

const linksOf = (gpu: Gpu) => ({
  'NUMA node': read(gpu.numaNode),
  PCIe: read(gpu.pcie, (it) => `Gen ${it.generation} ×${it.width} now, of Gen ${it.maxGeneration} ×${it.maxWidth}`),
  'PCIe traffic': read(gpu.pcieRates, rates),
  NVLink: read(gpu.nvlinks, (all) =>
    all.length ? `${all.filter(({ up }) => up).length} of ${all.length} up` : 'None',
  ),
  'NVLink traffic': read(gpu.nvlinkRates, rates),
  Fabric: read(gpu.fabric, ({ state, healthy }) => state.replace('-', ' ') + (healthy === false ? ', unhealthy' : '')),
});

function NvLinks({ links }: { links: NvLink[] }) {
  return (
    <Table label="NVLinks" columns={['Link', 'State', 'Peer', 'Replay, recovery, CRC']}>
      {links.map(({ link, up, peer, peerBusId, errors }) => (
        <tr key={link}>
          <th scope="row">{link}</th>
          <td>{up ? 'Up' : <Labelled state="warning">Down</Labelled>}</td>
          <td>
            {peer} <span className="muted">{peerBusId}</span>
          </td>
          <td>{read(errors, ({ replay, recovery, crc }) => `${replay}, ${recovery}, ${crc}`, true)}</td>
        </tr>
      ))}
    </Table>
  );
}

export function GpuDetails({ status, gpu }: { status: Status; gpu: Gpu }) {
  const { index, nvlinks } = gpu;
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
      <Facts facts={stateOf(status, gpu)} />
      <Section title="Handle types">
        <HandleTypes
          gpus={[gpu]}
          proofs={status.proofs.filter(({ from, to }) => from === index || to === index)}
          pairs={status.gpus.length - 1}
        />
      </Section>
      <Section title="Links">
        <Facts facts={linksOf(gpu)} />
        {nvlinks.state === 'ok' && nvlinks.value.length > 0 && <NvLinks links={nvlinks.value} />}
      </Section>
      <Section title="Identity">
        <Facts
          facts={{
            UUID: <code>{gpu.uuid}</code>,
            'PCI address': <code>{gpu.busId}</code>,
            Serial: read(gpu.serial),
            'CUDA ordinal': read(gpu.cuda, ({ ordinal }) => ordinal),
          }}
        />
      </Section>
    </Sheet>
  );
}
