import { Download, RotateCw } from 'lucide-react';
import { useEffect, useState } from 'react';
import { formatBytes } from '../../../electron/present/format';
import type { Report } from '../../../electron/api/report';
import { Button, CopyButton, IconButton } from '../../components/button';
import { Checkbox, Segmented } from '../../components/fields';
import { Failure, Loading, Notice } from '../../components/notice';
import { Panel, Section } from '../../components/panel';
import { call } from '../../connection/engine';
import { recording } from '../../state/tab';
import { patch, useStore } from '../../state/store';
import { HtmlPreview } from './html-preview';
import { RunPicker, usePickedRuns } from './run-picker';
import { preview, reportChoice } from './state';

const USES = {
  html: 'One page with pictures, for a colleague. It loads nothing and prints well.',
  md: 'Text to paste into an sglang or vLLM issue.',
  json: 'Everything. It opens in ipcscope on any machine, and can be compared.',
};
const MEDIA_TYPES = { html: 'text/html', md: 'text/markdown', json: 'application/json' };

function save(fileName: string, file: Blob): void {
  const href = URL.createObjectURL(file);
  Object.assign(document.createElement('a'), { href, download: fileName }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

function Preview({ onRefresh }: { onRefresh?(): void }) {
  const { value, error } = useStore(preview);
  const file = value && new Blob([value.text], { type: MEDIA_TYPES[value.format] });
  const actions = (
    <>
      {onRefresh && <IconButton icon={RotateCw} label="Look at this machine again" onClick={onRefresh} />}
      {value && file && (
        <>
          <CopyButton text={value.text} label="Copy" />
          <Button look="primary" icon={Download} onClick={() => save(value.fileName, file)}>
            Save
          </Button>
        </>
      )}
    </>
  );
  return (
    <Panel title="Preview" note={file && `exactly what is saved, ${formatBytes(file.size)}`} actions={actions} flush>
      {error && (
        <div className="padded">
          <Failure title="The report could not be made" message={error} />
        </div>
      )}
      {!error && !value && <Loading>Gathering the report.</Loading>}
      {value?.format === 'html' && <HtmlPreview html={value.text} />}
      {value && value.format !== 'html' && (
        <pre className="preview" tabIndex={0} role="document" aria-label="Text of the report">
          {value.text}
        </pre>
      )}
    </Panel>
  );
}

export function Export() {
  const { format, redact } = useStore(reportChoice);
  const report = useStore(recording)?.report;
  const picked = usePickedRuns();
  const [look, setLook] = useState(0);
  const runs = picked?.join('\n');

  useEffect(() => {
    if (runs === undefined) return preview.show();
    const gather = (): Report | Promise<Report> =>
      report ?? call('report.collect', { runs: runs.split('\n').filter(Boolean), redact });
    void preview.run(async () => ({ ...(await call('report.render', { report: await gather(), format })), format }));
  }, [report, runs, redact, format, look]);

  return (
    <div className="with-sidebar">
      <Panel title={report ? 'Convert the recording' : 'Report on this machine'}>
        <Segmented
          label="Format"
          options={{ html: 'HTML', md: 'Markdown', json: 'JSON' }}
          value={format}
          onChange={(value) => patch(reportChoice, { format: value })}
        />
        <p className="muted small">{USES[format]}</p>
        {report ? (
          <Notice state={report.redacted ? 'info' : 'warning'}>
            {report.redacted ? 'This recording was redacted when it was made.' : 'This recording is not redacted.'}
          </Notice>
        ) : (
          <>
            <Checkbox
              label="Redact"
              hint="Hides host and user names, home paths, addresses and GPU serials. Secrets are always removed."
              value={redact}
              onChange={(value) => patch(reportChoice, { redact: value })}
            />
            <Section title="Runs to include">
              <RunPicker picked={picked ?? []} />
            </Section>
          </>
        )}
      </Panel>
      <Preview onRefresh={report ? undefined : () => setLook(look + 1)} />
    </div>
  );
}
