import { createRoot } from 'react-dom/client';
import '../electron/present/ui/tokens.css';
import './styles/base.css';
import './styles/layout.css';
import { App } from './shell/app';
import { ErrorBoundary } from './shell/error-boundary';
import { start } from './shell/start';

start();
createRoot(document.getElementById('root') as HTMLElement).render(
  <ErrorBoundary>
    <App />
  </ErrorBoundary>,
);
