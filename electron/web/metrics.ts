import { Counter, Gauge, Registry } from 'prom-client';
import type { Status } from '../api/status';
import { type Family, FAMILIES } from './metrics-families';

function register(registry: Registry, family: Family, status: Status): void {
  const samples = family.samples(status).filter(([, value]) => Number.isFinite(value));
  const configuration = {
    name: `ipcscope_${family.name}`,
    help: family.help,
    labelNames: [...new Set(samples.flatMap(([labels]) => Object.keys(labels)))],
    registers: [registry],
  };
  // prom-client would give a family without labels a sample of 0, and unknown is not zero.
  if (!samples.length) return;
  const metric = family.name.endsWith('_total') ? new Counter(configuration) : new Gauge(configuration);
  for (const [labels, value] of samples) metric.inc(labels, Number(value));
}

/** A registry for each scrape, so that a rank or a finding that is gone leaves no series behind. */
export async function renderMetrics(status: Status): Promise<{ contentType: string; text: string }> {
  const registry = new Registry();
  for (const family of FAMILIES) register(registry, family, status);
  return { contentType: registry.contentType, text: await registry.metrics() };
}
