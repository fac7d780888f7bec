import { type Cause, fdCounts, protocolFixes } from '../cause';

export default {
  title: 'sglang’s send or receive code was edited',
  explanation:
    'The file that holds _send_fd and _recv_fd no longer matches what was installed. A patch there can break the exchange even when every rank reports the same version.',
  inOwnTests: 'impossible',
  protocolError: true,
  shownBy: 'build-files',
  signatures: [
    {
      example: 'RuntimeError: expected one fd, got header=1, ancillary=1',
      ...fdCounts((header, ancillary) => header === 1 && ancillary === 1),
      alternatives: ['build-skew'],
      summary: 'The receiver refused a packet that released sglang accepts',
    },
  ],
  nextTest: '`ipcscope builds` checks the installed file against the package’s record.',
  fixes: protocolFixes,
  verify: 'builds',
} satisfies Cause;
