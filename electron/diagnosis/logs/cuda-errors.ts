// Programs spell one CUDA error in four ways: its number, the driver's name, the runtime's name and its message.

const ERRORS = {
  1: ['INVALID_VALUE', 'InvalidValue', 'invalid argument'],
  34: ['STUB_LIBRARY', 'StubLibrary', 'driver is a stub library'],
  35: ['INSUFFICIENT_DRIVER', 'InsufficientDriver', 'driver version is insufficient'],
  100: ['NO_DEVICE', 'NoDevice', 'no CUDA-capable device is detected'],
  101: ['INVALID_DEVICE', 'InvalidDevice', 'invalid device ordinal'],
  201: ['INVALID_CONTEXT', 'DeviceUninitialized', 'invalid device context'],
  205: ['MAP_FAILED', 'MapBufferObjectFailed', 'mapping of buffer object failed'],
  217: ['PEER_ACCESS_UNSUPPORTED', 'PeerAccessUnsupported', 'peer access is not supported'],
  220: ['NVLINK_UNCORRECTABLE', 'NvlinkUncorrectable', 'uncorrectable NVLink error'],
  400: ['INVALID_HANDLE', 'InvalidResourceHandle', 'invalid resource handle'],
  401: ['ILLEGAL_STATE', 'IllegalState', 'cannot be performed in the present state'],
  711: ['TOO_MANY_PEERS', 'TooManyPeers', 'peer mapping resources exhausted'],
  800: ['NOT_PERMITTED', 'NotPermitted', 'operation not permitted'],
  801: ['NOT_SUPPORTED', 'NotSupported', 'operation not supported'],
  802: ['SYSTEM_NOT_READY', 'SystemNotReady', 'system not yet initialized'],
  803: ['SYSTEM_DRIVER_MISMATCH', 'SystemDriverMismatch', 'unsupported display driver'],
  804: ['COMPAT_NOT_SUPPORTED_ON_DEVICE', 'CompatNotSupportedOnDevice', 'forward compatibility was attempted'],
} as const;

export type CudaCode = keyof typeof ERRORS;

export const cudaMessage = (code: CudaCode): string => ERRORS[code][2];

/** A line that gives an error only by name or number has one of these. */
export const CUDA_CLUES = [
  ...['CUDA_ERROR', 'cudaError', 'CUresult', 'cuda error', 'cuda failure', 'cuda runtime error', 'cuda driver error'],
  ...['API error', 'cuInit(', 'cuInit ', 'cudaGetDeviceCount', 'EnablePeerAccess', 'IpcOpen', 'cuMemCreate'],
];

const ABOUT_CUDA = /[cC][uU][dD][aA]|\bcu[A-Z]|CUresult/;
const NUMBER =
  /(?<!exit |HTTP )(?:failure|error|err|code|result|status|returned|failed(?: with)?)(?:_t)?[ :=(#']{1,4}(\d{1,3})(?![\w/%-]|[.:]\d)/gi;

const SPELLINGS = Object.entries(ERRORS).map(([code, [driver, runtime, message]]) => ({
  code: Number(code) as CudaCode,
  names: [code, driver, runtime] as (string | undefined)[],
  message,
  lowerMessage: message.toLowerCase(),
}));

/** The errors that a line names. */
export function cudaErrorsIn(text: string): CudaCode[] {
  const lower = text.toLowerCase();
  const names = Array.from(text.matchAll(/(?:CUDA_ERROR_|cudaError(?=[A-Z]))(\w+)/g), ([, name]) => name);
  const aboutCuda = ABOUT_CUDA.test(text) && !text.includes('[Errno');
  const numbers = aboutCuda ? Array.from(text.matchAll(NUMBER), ([, number]) => number) : [];
  const given = [...names, ...numbers];
  return SPELLINGS.filter(
    ({ names, message, lowerMessage }) =>
      given.some((name) => names.includes(name)) ||
      // The C library has some of the same messages, but starts them with a capital.
      (aboutCuda ? lower.includes(lowerMessage) : text.includes(message)),
  ).map(({ code }) => code);
}
