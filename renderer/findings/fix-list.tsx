import type { Fix } from '../../electron/api/finding';
import { needsOf } from '../../electron/present/findings';
import { sentence } from '../../electron/present/format';
import { Prose } from '../../electron/present/ui/prose';
import { Badge } from '../../electron/present/ui/sign';
import { CodeBlock } from '../components/code-block';
import { patch, useStore } from '../state/store';
import { ticks } from './checklist';

export function FixList({ fixes, findingKey }: { fixes: Fix[]; findingKey: string }) {
  const ticked = useStore(ticks);
  return (
    <ol className="fixes stack">
      {fixes.map((fix, index) => {
        const { title, command, snippet, cost } = fix;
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
              {command && <CodeBlock text={command} copyLabel="Copy command" />}
              {snippet && (
                <>
                  <p className="muted small">In {snippet.file}:</p>
                  <CodeBlock text={snippet.text} copyLabel="Copy lines" />
                </>
              )}
              <p className="fix-cost muted small">
                {needsOf(fix).map(({ text, tone }) => (
                  <Badge key={text} tone={tone}>
                    {sentence(text)}
                  </Badge>
                ))}
                <Prose text={cost} />
              </p>
            </div>
          </li>
        );
      })}
    </ol>
  );
}
