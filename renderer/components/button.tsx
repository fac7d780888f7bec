import { Check, Copy, FolderOpen, type LucideIcon } from 'lucide-react';
import { useRef, useState, type ComponentProps } from 'react';
import { complain } from '../state/tab';
import './button.css';

interface ButtonProps extends ComponentProps<'button'> {
  icon?: LucideIcon;
  look?: 'primary' | 'plain' | 'quiet';
}

export function Button({ icon: Icon, look = 'plain', children, ...rest }: ButtonProps) {
  return (
    <button type="button" className="button" data-look={look} data-icon-only={!children || undefined} {...rest}>
      {Icon && <Icon />}
      {children}
    </button>
  );
}

export function IconButton({ label, ...rest }: ButtonProps & { label: string }) {
  return <Button look="quiet" aria-label={label} title={label} {...rest} />;
}

export const LinkButton = (props: ComponentProps<'button'>) => <button type="button" className="link" {...props} />;

export function CopyButton({ text, label, iconOnly }: { text: string; label: string; iconOnly?: boolean }) {
  const [copied, setCopied] = useState(false);
  async function copy() {
    await navigator.clipboard.writeText(text);
    setCopied(true);
    setTimeout(() => setCopied(false), 2000);
  }
  const shown = copied ? 'Copied' : label;
  const common = { icon: copied ? Check : Copy, onClick: () => void copy().catch(complain) };
  return iconOnly ? <IconButton label={shown} {...common} /> : <Button {...common}>{shown}</Button>;
}

interface FileButtonProps extends Pick<ComponentProps<'input'>, 'accept' | 'multiple'> {
  label: string;
  onFiles(files: File[]): void;
}

export function FileButton({ label, onFiles, ...rest }: FileButtonProps) {
  const input = useRef<HTMLInputElement>(null);
  return (
    <>
      <Button icon={FolderOpen} onClick={() => input.current?.click()}>
        {label}
      </Button>
      <input
        {...rest}
        ref={input}
        type="file"
        hidden
        aria-label={label}
        onChange={({ target }) => {
          if (target.files?.length) onFiles([...target.files]);
          // Or picking the same file again, after it has changed, would do nothing.
          target.value = '';
        }}
      />
    </>
  );
}
