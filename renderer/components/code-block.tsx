import { CopyButton } from './button';
import './code-block.css';

export function CodeBlock({ text, copyLabel }: { text: string; copyLabel: string }) {
  return (
    <div className="code-block">
      <pre>{text}</pre>
      <CopyButton iconOnly text={text} label={copyLabel} />
    </div>
  );
}
