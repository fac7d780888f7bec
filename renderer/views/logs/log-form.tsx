import { Radio, Search } from 'lucide-react';
import { Button, FileButton } from '../../components/button';
import { Checkbox, TextArea, TextField } from '../../components/fields';
import { Panel } from '../../components/panel';
import { appInfo } from '../../state/machine';
import { patch, useStore } from '../../state/store';
import { explainFiles, explainPath, explainText, follow, logForm, pastedText } from './state';

export function LogForm() {
  const text = useStore(pastedText);
  const { path, here } = useStore(logForm);
  const onLinux = !useStore(appInfo)?.unsupported;
  return (
    <Panel title="Explain a log">
      <TextArea
        label="Paste a log, or one line of it"
        placeholder={'RuntimeError: expected one fd,\ngot header=1, ancillary=0'}
        rows={10}
        wrap="off"
        value={text}
        onChange={pastedText.set}
        onKeyDown={({ key, ctrlKey, metaKey }) =>
          key === 'Enter' && (ctrlKey || metaKey) && text.trim() && explainText()
        }
      />
      <div className="field-pair">
        <Button look="primary" icon={Search} disabled={!text.trim()} onClick={explainText}>
          Explain
        </Button>
        <FileButton label="Open files" multiple onFiles={explainFiles} />
      </div>
      <form
        className="stack"
        onSubmit={(event) => {
          event.preventDefault();
          explainPath();
        }}
      >
        <TextField
          label="Or a path on the host"
          placeholder="/var/log/sglang.log"
          value={path}
          onChange={(value) => patch(logForm, { path: value })}
        />
        <div className="field-pair">
          <Button type="submit" disabled={!path.trim()}>
            Read once
          </Button>
          <Button icon={Radio} disabled={!path.trim()} onClick={follow}>
            Follow
          </Button>
        </div>
      </form>
      {onLinux && (
        <Checkbox
          label="The log is from this host"
          hint="Its jobs, limits and settings then count as evidence."
          value={here}
          onChange={(value) => patch(logForm, { here: value })}
        />
      )}
    </Panel>
  );
}
