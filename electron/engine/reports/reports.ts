// Reports open on any system, so what needs Linux is imported only once it is known to be there.
import { decodeText } from '../../../native-bridge/probes/logs/text';
import type { HandlersOf } from '../../api/call';
import type { reportCalls } from '../../api/report';
import { type History, openHistory } from '../../history/history';
import { assembleReport, nothingSeen } from '../../report/collect/assemble';
import { namedRuns, ofKind } from '../../report/collect/kept-runs';
import { compareReports } from '../../report/compare';
import { parseReport } from '../../report/reader';
import { forSharing } from '../../report/redaction/redact';
import { renderReport, reportFileName } from '../../report/render';
import type { EngineContext } from '../context';
import { unsupportedPlatform } from '../../../native-bridge/probes/system';

export function reportHandlers(
  context: EngineContext,
  history: History = openHistory(context.env()),
): HandlersOf<typeof reportCalls> {
  async function lookAtHost() {
    const { surveyHost } = await import('./survey');
    const status = await context.status({ fresh: true });
    return { ...(await surveyHost({ env: context.env(), history, status })), trends: context.trends() };
  }

  return {
    async 'report.collect'({ runs, redact }) {
      const unsupported = unsupportedPlatform();
      const seen = unsupported ? nothingSeen(unsupported) : await lookAtHost();
      const named = await namedRuns(history, runs);
      // In the window the operator picks the runs, so no test is added unasked. What the monitor saw cannot be run again.
      const recent = ofKind(seen.recent, 'status');
      return forSharing(
        assembleReport({ ...seen, chosen: named.runs, recent, unread: [...seen.unread, ...named.unread] }),
        { redact },
      );
    },
    'report.render': async ({ report, format }) => ({
      fileName: reportFileName(report, format),
      text: await renderReport(report, format),
    }),
    'report.open': (file) =>
      parseReport(file.name, 'text' in file ? file.text : decodeText(Buffer.from(file.base64, 'base64'))),
    'report.compare': ({ a, b }) => compareReports(a, b),
  };
}
