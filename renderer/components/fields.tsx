import { useId, type ComponentProps, type ReactNode } from 'react';
import './fields.css';

interface FieldProps<Value> {
  label: string;
  hint?: ReactNode;
  value: Value;
  onChange(value: Value): void;
}
type Native<Tag extends 'input' | 'textarea'> = Omit<ComponentProps<Tag>, 'value' | 'onChange'>;

function Field(props: { label: string; hint?: ReactNode; children(ids: object): ReactNode }) {
  const id = useId();
  return (
    <div className="field">
      <label htmlFor={id}>{props.label}</label>
      {props.children({ id, 'aria-describedby': props.hint ? `${id}-hint` : undefined })}
      {props.hint && <p id={`${id}-hint`}>{props.hint}</p>}
    </div>
  );
}

export function TextField({ label, hint, onChange, ...rest }: FieldProps<string> & Native<'input'>) {
  return (
    <Field label={label} hint={hint}>
      {(ids) => <input spellCheck={false} {...ids} {...rest} onChange={({ target }) => onChange(target.value)} />}
    </Field>
  );
}

export const NumberField: typeof TextField = (props) => <TextField type="number" {...props} />;

export function TextArea({ label, hint, onChange, ...rest }: FieldProps<string> & Native<'textarea'>) {
  return (
    <Field label={label} hint={hint}>
      {(ids) => <textarea spellCheck={false} {...ids} {...rest} onChange={({ target }) => onChange(target.value)} />}
    </Field>
  );
}

/** `options` maps each value to its label. */
type ChoiceProps<Value extends string> = FieldProps<Value> & { options: Record<Value, string> };

export function SelectField<Value extends string>({ label, hint, value, onChange, options }: ChoiceProps<Value>) {
  return (
    <Field label={label} hint={hint}>
      {(ids) => (
        <select {...ids} value={value} onChange={({ target }) => onChange(target.value as Value)}>
          {Object.entries<string>(options).map(([option, text]) => (
            <option key={option} value={option}>
              {text}
            </option>
          ))}
        </select>
      )}
    </Field>
  );
}

export function Checkbox({ label, hint, value, onChange }: FieldProps<boolean>) {
  return (
    <label className="checkbox">
      <input type="checkbox" checked={value} onChange={({ target }) => onChange(target.checked)} />
      <span>
        {label}
        {hint && <small>{hint}</small>}
      </span>
    </label>
  );
}

export function Segmented<Value extends string>({ label, value, onChange, options }: ChoiceProps<Value>) {
  const name = useId();
  return (
    <div className="segmented" role="radiogroup" aria-label={label}>
      {Object.entries<string>(options).map(([option, text]) => (
        <label key={option}>
          <input type="radio" name={name} checked={option === value} onChange={() => onChange(option as Value)} />
          {text}
        </label>
      ))}
    </div>
  );
}
