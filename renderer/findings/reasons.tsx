import type { Finding } from '../../electron/api/finding';
import { Section } from '../components/panel';
import { Prose } from '../components/prose';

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
          <ul className="bullets">
            {evidence.map((line, index) => (
              <li key={index}>
                <Prose text={line} />
              </li>
            ))}
          </ul>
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
          {nextTest && (
            <p>
              <Prose text={nextTest} />
            </p>
          )}
        </Section>
      )}
      <Section title="Background">
        <p className="muted">
          <Prose text={explanation} />
        </p>
      </Section>
    </div>
  );
}
