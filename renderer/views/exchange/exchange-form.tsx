import { Play } from 'lucide-react';
import { TRANSPORT_TRAITS, TRANSPORTS } from '../../../native-bridge/evidence/transports';
import { Button } from '../../components/button';
import { SelectField, TextField, NumberField } from '../../components/fields';
import { Panel } from '../../components/panel';
import { patch, useStore } from '../../state/store';
import { FAULTS } from './faults';
import { toForm, toRequest, type FormValues } from './form-values';
import { exchangeForm, exchangeRun, moreOptionsOpen, runExchange } from './state';

const FAULT_OPTIONS = Object.fromEntries(
  Object.entries(FAULTS).map(([name, { title }]) => [name, name === 'none' ? title : `${title} (${name})`]),
) as Record<FormValues['fault'], string>;

const TRANSPORT_OPTIONS = Object.fromEntries(
  (['auto', ...TRANSPORTS] as const).map((name) => [name, name === 'auto' ? 'Auto' : TRANSPORT_TRAITS[name].label]),
) as Record<FormValues['transport'], string>;

const GPUS_HINT = 'GPU indices, such as 0,1';
const LIKE_HINT = 'Take this process’s limits and environment';

export function ExchangeForm() {
  const form = useStore(exchangeForm);
  const open = useStore(moreOptionsOpen);
  const { running } = useStore(exchangeRun);
  const bind = <Name extends keyof FormValues>(name: Name) => ({
    value: form[name],
    onChange: (value: FormValues[Name]) => patch(exchangeForm, { [name]: value }),
  });
  const reset = (
    <Button look="quiet" onClick={() => exchangeForm.set(toForm({}))}>
      Reset
    </Button>
  );

  return (
    <Panel title="Test exchange" actions={reset}>
      <form
        className="stack"
        onInvalid={({ target }) => (target as Element).closest('details')?.setAttribute('open', '')}
        onSubmit={(event) => {
          event.preventDefault();
          runExchange(toRequest(form));
        }}
      >
        <div className="field-pair">
          <NumberField label="Ranks" required min={2} max={64} {...bind('ranks')} />
          <NumberField label="Handles each" required min={1} max={4096} {...bind('handles')} />
          <SelectField label="Memory" options={{ auto: 'Auto', gpu: 'GPU', host: 'Host' }} {...bind('memory')} />
          <SelectField label="Transport" options={TRANSPORT_OPTIONS} {...bind('transport')} />
        </div>
        <SelectField label="Fault" hint={FAULTS[form.fault].does} options={FAULT_OPTIONS} {...bind('fault')} />
        {form.fault !== 'none' && <NumberField label="On rank" required min={0} {...bind('faultRank')} />}
        <details open={open} onToggle={({ currentTarget }) => moreOptionsOpen.set(currentTarget.open)}>
          <summary className="muted small">More options</summary>
          <div className="field-pair more-options">
            <NumberField label="Handle size" min={0} step="any" placeholder="auto" {...bind('size')} />
            <SelectField label="Unit" options={{ B: 'bytes', KiB: 'KiB', MiB: 'MiB', GiB: 'GiB' }} {...bind('unit')} />
            <TextField label="GPUs" placeholder="all, or 0,1" pattern="[\d, ]*" title={GPUS_HINT} {...bind('gpus')} />
            <NumberField label="Like pid" min={1} placeholder="none" title={LIKE_HINT} {...bind('like')} />
            <NumberField label="Open-file limit" min={1} placeholder="as the shell" {...bind('nofile')} />
            <NumberField label="Timeout, seconds" min={0.1} step="any" placeholder="auto" {...bind('timeout')} />
            <NumberField label="Repeat" min={1} max={10_000} {...bind('repeat')} />
          </div>
        </details>
        <Button type="submit" look="primary" icon={Play} aria-disabled={running}>
          Run exchange
        </Button>
      </form>
    </Panel>
  );
}
