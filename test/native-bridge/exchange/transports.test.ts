import { expect, test } from 'vitest';
import { runExchangeTest } from '../../../electron/engine/exchange/exchange';
import { TRANSPORT_TRAITS, TRANSPORTS } from '../../../native-bridge/evidence/transports';

const onHost = (transport) => runExchangeTest({ ranks: 2, handles: 2, memory: 'host', transport }, process);
const needsGpu = (transport) => TRANSPORT_TRAITS[transport].needsGpu;

test.for(TRANSPORTS.filter(needsGpu))('%s is refused on host memory, and is not run as another', async (transport) => {
  await expect(onHost(transport)).rejects.toThrow(`the transport ${transport} needs GPU memory`);
});

test.for(TRANSPORTS.filter((each) => !needsGpu(each)))(
  '%s shares host memory, and sends packets only if it uses sockets',
  async (transport, { skip }) => {
    const { exchange } = await onHost(transport);
    const refused = exchange.errors.some(({ call }) => call?.startsWith('pidfd'));
    skip(refused, 'this kernel or container does not allow pidfd_getfd');
    expect(exchange).toMatchObject({ transport, outcome: 'passed', transfers: { verified: 4 } });
    expect(exchange.packets.length > 0).toBe(TRANSPORT_TRAITS[transport].travels === 'socket');
  },
);
