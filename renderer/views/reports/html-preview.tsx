import type { SyntheticEvent } from 'react';

const STYLE = /<style>(.*?)<\/style>/gs;

/**
 * The frame inherits this page's CSP, which forbids <style>. So the report's own rules go in as a constructed
 * stylesheet, which needs the frame to be of this origin. It may run no script.
 */
export function HtmlPreview({ html }: { html: string }) {
  function restoreStyles({ currentTarget }: SyntheticEvent<HTMLIFrameElement>) {
    const frame = currentTarget.contentWindow as typeof window | null;
    if (!frame) return;
    const sheet = new frame.CSSStyleSheet();
    sheet.replaceSync([...html.matchAll(STYLE)].map(([, rules]) => rules).join('\n'));
    frame.document.adoptedStyleSheets = [sheet];
    // In a srcdoc frame even a link to a fragment would load another page.
    frame.document.addEventListener('click', (event) => {
      const target = (event.target as Element).closest('a')?.getAttribute('href');
      if (!target) return;
      event.preventDefault();
      frame.document.getElementById(target.slice(1))?.scrollIntoView();
    });
  }
  return (
    <iframe
      className="preview"
      title="The report as a page"
      sandbox="allow-same-origin"
      srcDoc={html.replace(STYLE, '')}
      onLoad={restoreStyles}
    />
  );
}
