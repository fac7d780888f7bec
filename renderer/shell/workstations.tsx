import type { AppInfo } from '../../electron/api/app';
import { Prose } from '../../electron/present/ui/prose';
import { Notice } from '../components/notice';

export function Workstations({ demo, onPick }: { demo: AppInfo['demo']; onPick(name: string): void }) {
  if (demo.unavailable) {
    return (
      <Notice state="unavailable">
        <Prose text={demo.unavailable} />
      </Notice>
    );
  }
  return (
    <div className="workstations" role="group" aria-label="Emulated workstations">
      {demo.workstations.map(({ name, description }) => (
        <button
          key={name}
          type="button"
          className="tile"
          aria-current={name === demo.active}
          onClick={() => onPick(name)}
        >
          <strong>{name}</strong> <span className="muted small">{description}</span>
        </button>
      ))}
    </div>
  );
}
