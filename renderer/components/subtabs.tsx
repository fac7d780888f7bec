import * as Tabs from '@radix-ui/react-tabs';
import type { ReactNode } from 'react';
import { useStore, type Store } from '../state/store';

interface SubtabsProps<Name extends string> {
  label: string;
  store: Store<Name>;
  tabs: Record<Name, { title: string; content: ReactNode }>;
  actions?: ReactNode;
}

export function Subtabs<Name extends string>({ label, store, tabs, actions }: SubtabsProps<Name>) {
  const current = useStore(store);
  return (
    <Tabs.Root className="stack" value={current} onValueChange={(name) => store.set(name as Name)}>
      <div className="row">
        <Tabs.List className="row" aria-label={label}>
          {(Object.keys(tabs) as Name[]).map((name) => (
            <Tabs.Trigger key={name} value={name} className="button" data-look="quiet">
              {tabs[name].title}
            </Tabs.Trigger>
          ))}
        </Tabs.List>
        <div className="row push">{actions}</div>
      </div>
      <Tabs.Content className="stack" value={current}>
        {tabs[current].content}
      </Tabs.Content>
    </Tabs.Root>
  );
}
