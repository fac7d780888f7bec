import { CopyButton } from './button';
import './prose.css';

/** Plain text, in which backticks mark code. */
export function Prose({ text }: { text: string }) {
  return text.split(/`([^`]+)`/).map((part, index) =>
    index % 2 ? (
      <code className="inline-code" key={index}>
        {part}
      </code>
    ) : (
      part
    ),
  );
}

export function CodeBlock({ text, copyLabel }: { text: string; copyLabel: string }) {
  return (
    <div className="code-block">
      <pre>{text}</pre>
      <CopyButton iconOnly text={text} label={copyLabel} />
    </div>
  );
}
