// Apart from the schemas, so that the renderer can refuse a file before reading it without loading zod.

export const MAX_UPLOAD_BYTES = 64 * 2 ** 20;
export const MAX_REPORT_BYTES = 64 * 2 ** 20;
