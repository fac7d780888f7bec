import type { Fix } from '../../electron/api/finding';
import { CodeBlock, Prose } from '../components/prose';
import { Badge } from '../components/sign';
import { patch, useStore } from '../state/store';
import { ticks } from './checklist';

export function FixList({ fixes, findingKey }: { fixes: Fix[]; findingKey: string }) {
  const ticked = useStore(ticks);
  return (
    <ol className="fixes">
      {fixes.map(({ title, command, snippet, cost, root, restart }, index) => {
        const key = `${findingKey}/${index}`;
        return (
          <li key={key}>
            <label className="checkbox">
              <input
                type="checkbox"
                checked={ticked[key] ?? false}
                onChange={({ target }) => patch(ticks, { [key]: target.checked })}
              />
              <span>
                {index + 1}. <Prose text={title} />
              </span>
            </label>
            <div className="stack tight">
              {snippet && (
                <>
                  <p className="muted small">In {snippet.file}:</p>
                  <CodeBlock text={snippet.text} copyLabel="Copy lines" />
                </>
              )}
              {command && <CodeBlock text={command} copyLabel="Copy command" />}
              <p className="fix-cost muted small">
                {root && <Badge tone="warning">Needs root</Badge>}
                {restart === 'reboot' && <Badge tone="warning">Needs a reboot</Badge>}
                {restart === 'job' && <Badge>Needs a job restart</Badge>}
                <Prose text={cost} />
              </p>
            </div>
          </li>
        );
      })}
    </ol>
  );
}
