import { type Cause, setEnvironment } from '../cause';

export default {
  title: 'The temporary folder’s path is too long for a socket',
  explanation:
    'A Unix socket’s path holds 107 bytes. sglang adds 31 to the temporary folder and Python’s multiprocessing adds 32, so TMPDIR may have 75 at most. When no temporary folder is writable, Python uses the working directory.',
  blames: 'host',
  dependsOnShell: true,
  signatures: [
    {
      example: 'OSError: AF_UNIX path too long',
      says: ['AF_UNIX path', 'sockaddr_un', 'socket path', 'sun_path', '107 characters', '107 bytes'],
      matches: /too long|longer than|more than|exceed/i,
      confidence: 'confirmed',
    },
    {
      example: 'RuntimeError: Failed to bind socket: File name too long',
      says: ['File name too long'],
      matches: /socket|\bbind|ipc:\/\//i,
    },
  ],
  fixes: ({ tempDir }) =>
    setEnvironment(
      `Use a short temporary folder${tempDir ? ` (this one has ${Buffer.byteLength(tempDir)} bytes)` : ''}`,
      'Temporary files go to /tmp, which must be writable and have room.',
      { TMPDIR: '/tmp' },
    ),
  verify: 'socket-exchange',
  sources: ['RVC-Project/Retrieval-based-Voice-Conversion-WebUI/issues/165'],
} satisfies Cause;
