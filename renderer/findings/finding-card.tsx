import { ChevronRight } from 'lucide-react';
import type { Finding } from '../../electron/api/finding';
import { Section } from '../components/panel';
import { Prose } from '../components/prose';
import { Badge, Sign, toneOf } from '../components/sign';
import { formatClock } from '../components/time';
import { createStore, patch, useStore } from '../state/store';
import { verifications } from './checklist';
import { FindingActions } from './finding-actions';
import './finding-card.css';
import { FixList } from './fix-list';
import { Reasons } from './reasons';
import { named } from '../../electron/api/format';

const SEVERITIES = { error: 'Error', warning: 'Warning', info: 'Note' };

const expanded = createStore<Record<string, boolean>>({});

export function FindingCard({ finding, scope, leading }: { finding: Finding; scope: string; leading: boolean }) {
  const { cause, severity, confidence, fixes, ranks, gpus, at } = finding;
  const key = `${scope}/${finding.id}`;
  const open = useStore(expanded)[key] ?? leading;
  const mended = useStore(verifications)[key]?.value?.state === 'mended';
  const where = [
    ranks.length > 0 && named('rank', ranks),
    gpus.length > 0 && named('GPU', gpus),
    at !== undefined && formatClock(at),
  ];
  return (
    <article className="finding" aria-label={finding.title}>
      <button
        type="button"
        className="finding-head"
        aria-expanded={open}
        onClick={() => patch(expanded, { [key]: !open })}
      >
        <Sign state={mended ? 'verified' : severity} />
        <span className="stack tight">
          <strong>
            <Prose text={finding.title} />
          </strong>
          <span className="row muted small">
            <Badge tone={mended ? 'good' : toneOf(severity)}>{mended ? 'Mended' : SEVERITIES[severity]}</Badge>
            <code data-testid="cause">{cause}</code>
            <span>{[confidence, ...where].filter(Boolean).join(' · ')}</span>
          </span>
        </span>
        <ChevronRight />
      </button>
      {open && (
        <div className="finding-body">
          <p>
            <Prose text={finding.summary} />
          </p>
          <div className="finding-steps stack">
            {fixes.length > 0 && (
              <Section title="What to do">
                <FixList fixes={fixes} findingKey={key} />
              </Section>
            )}
            <FindingActions finding={finding} findingKey={key} />
          </div>
          <Reasons finding={finding} />
        </div>
      )}
    </article>
  );
}
