export function buildEmulator() {}
