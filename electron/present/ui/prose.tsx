import './prose.css';

/** Plain text, in which backticks mark code. */
export const Prose = ({ text }: { text: string }) =>
  text.split(/`([^`\n]+)`/).map((part, index) =>
    index % 2 ? (
      <code className="inline-code" key={index}>
        {part}
      </code>
    ) : (
      part
    ),
  );

export const Paragraph = ({ text, muted }: { text: string; muted?: boolean }) => (
  <p className={muted ? 'muted' : undefined}>
    <Prose text={text} />
  </p>
);

export const Bullets = ({ items }: { items: string[] }) => (
  <ul className="bullets">
    {items.map((item, index) => (
      <li key={index}>
        <Prose text={item} />
      </li>
    ))}
  </ul>
);
