import { useState, type DragEvent, type ReactNode } from 'react';
import './drop-zone.css';

const carriesFiles = ({ dataTransfer }: DragEvent) => dataTransfer.types.includes('Files');

/** A page that takes dropped files anywhere on it. */
export function DropZone(props: { invitation: string; onFiles(files: File[]): void; children: ReactNode }) {
  const [over, setOver] = useState(false);
  return (
    <div
      className="page stack"
      onDragEnter={(event) => setOver(carriesFiles(event))}
      onDrop={(event) => {
        setOver(false);
        if (event.dataTransfer.files.length) props.onFiles([...event.dataTransfer.files]);
      }}
    >
      {props.children}
      {over && (
        <div className="drop-invitation" onDragLeave={() => setOver(false)}>
          {props.invitation}
        </div>
      )}
    </div>
  );
}
