/** The folder that Python's tempfile, and so sglang's exchange, uses in an environment. */
export const tempDirOf = (environment: Record<string, string | undefined>): string =>
  environment.TMPDIR || environment.TEMP || environment.TMP || '/tmp';
