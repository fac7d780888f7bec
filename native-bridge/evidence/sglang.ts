// The figures of sglang's fd exchange, which the engine copies and the diagnosis judges by.

/** Three little-endian u64s: the source rank, the allocation's index and the count of fds. */
export const HEADER_BYTES = 24;

/** The soft open-file limit that sglang asks for at start. Under a lower hard limit it keeps the one that it had. */
export const SGLANG_FILE_LIMIT = 65535;

/** In bytes. A socket's path holds 107, and sglang's folder and name add 31 for ranks 0 to 9. */
export const SGLANG_LONGEST_TEMP_DIR = 76;
