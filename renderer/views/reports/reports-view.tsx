import { X } from 'lucide-react';
import { FileButton, IconButton } from '../../components/button';
import { DropZone } from '../../components/drop-zone';
import { Failure } from '../../components/notice';
import { Subtabs } from '../../components/subtabs';
import { useStore } from '../../state/store';
import { Compare } from './compare';
import { Export } from './export';
import { History } from './history';
import './reports-view.css';
import { opening, openReportFile, reportsTab } from './state';

export function ReportsView() {
  const { error } = useStore(opening);
  const open = (files: File[]) => void openReportFile(files);
  return (
    <DropZone invitation="Drop a JSON report to open it" onFiles={open}>
      {error && (
        <Failure
          title="The report could not be opened"
          message={error}
          action={<IconButton icon={X} label="Dismiss" onClick={() => opening.show()} />}
        />
      )}
      <Subtabs
        label="Reports"
        store={reportsTab}
        tabs={{
          export: { title: 'Export', content: <Export /> },
          history: { title: 'History', content: <History /> },
          compare: { title: 'Compare', content: <Compare /> },
        }}
        actions={<FileButton label="Open a report" accept=".json,application/json" onFiles={open} />}
      />
    </DropZone>
  );
}
