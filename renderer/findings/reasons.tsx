import type { Finding } from '../../electron/api/finding';
import { Bullets, Paragraph } from '../../electron/present/ui/prose';
import { Section } from '../components/panel';

/** A finding's evidence, and the test that would confirm it. */
export function Reasons({ finding }: { finding: Finding }) {
  const { alternatives, nextTest, explanation, fingerprints = [] } = finding;
  const evidence = [
    ...finding.evidence,
    ...fingerprints.map(
      ({ rank, fingerprint }) =>
        `Send and receive code${rank === undefined ? '' : ` of rank ${rank}`}: \`${fingerprint}\``,
    ),
  ];
  return (
    <div className="finding-reasons stack small">
      {evidence.length > 0 && (
        <Section title="Evidence">
          <Bullets items={evidence} />
        </Section>
      )}
      {(alternatives.length > 0 || nextTest) && (
        <Section title={alternatives.length ? 'What else fits' : 'To be sure'}>
          {alternatives.length > 0 && (
            <p className="row">
              {alternatives.map((id) => (
                <code key={id} className="inline-code">
                  {id}
                </code>
              ))}
            </p>
          )}
          {nextTest && <Paragraph text={nextTest} />}
        </Section>
      )}
      <Section title="Background">
        <Paragraph text={explanation} muted />
      </Section>
    </div>
  );
}
