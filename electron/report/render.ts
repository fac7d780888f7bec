import type { Report, ReportFormat } from '../api/report';
import { formatUtc } from '../present/format';

const RENDERERS: Record<ReportFormat, (report: Report) => Promise<string>> = {
  json: async (report) => `${JSON.stringify(report, null, 1)}\n`,
  md: async (report) => (await import('./markdown/markdown')).renderMarkdown(report),
  html: async (report) => (await import('./html/html')).renderHtml(report),
};

/** The exact text of a report's file. */
export const renderReport = (report: Report, format: ReportFormat): Promise<string> => RENDERERS[format](report);

export const reportFileName = ({ at }: Report, format: ReportFormat): string =>
  `ipcscope-report-${formatUtc(at).replace(' UTC', '').replaceAll(':', '').replaceAll(' ', '-')}.${format}`;
