import { Component, type ReactNode } from 'react';
import { Button } from '../components/button';
import { Failure } from '../components/notice';
import { CodeBlock } from '../components/code-block';

export class ErrorBoundary extends Component<{ children: ReactNode }, { error?: Error }> {
  override state: { error?: Error } = {};

  static getDerivedStateFromError = (error: Error) => ({ error });

  override render() {
    const { error } = this.state;
    if (!error) return this.props.children;
    return (
      <div className="page stack">
        <Failure
          title="This view could not be drawn"
          message="No job or saved run is affected. If it happens again, please report it with the text below."
          action={<Button onClick={() => location.reload()}>Reload</Button>}
        />
        <CodeBlock text={error.stack ?? String(error)} copyLabel="Copy the error" />
      </div>
    );
  }
}
