// The renderer imports nothing from native-bridge but types. These are the plain values that it shares with it.
export { HEADER_BYTES } from '../../native-bridge/evidence/constants';
export { messageOf } from '../../native-bridge/evidence/values';
export { isLiving, livingRanks } from '../../native-bridge/evidence/values';
