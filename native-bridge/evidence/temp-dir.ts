/** The first folder that Python's tempfile, and so sglang's exchange, tries in an environment. */
export const namedTempDir = (environment: Record<string, string | undefined>): string =>
  environment.TMPDIR || environment.TEMP || environment.TMP || '/tmp';
