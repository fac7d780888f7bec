/** Paper is always light. There are no style attributes: the window's preview can only carry a style sheet. */
export const STYLE = `
:root {
  color-scheme: light dark;
  --page: #fff; --panel: #f5f6f8; --rule: #d7dbe1; --ink: #1b1f26; --muted: #59616e;
  --good: #166f38; --error: #bb1d28; --warning: #855a00; --info: #1a5cc0; --violet: #7d3fc4;
}
@media screen and (prefers-color-scheme: dark) {
  :root {
    --page: #111318; --panel: #1a1d24; --rule: #343a45; --ink: #e4e7ec; --muted: #9ca5b3;
    --good: #5bcb82; --error: #ff8580; --warning: #e5b04a; --info: #7cb1ff; --violet: #c39bff;
  }
}
body {
  max-width: 1040px; margin: 0 auto; padding: 28px 24px 64px; overflow-wrap: anywhere;
  background: var(--page); color: var(--ink); font: 14px/1.5 system-ui, sans-serif;
}
h1 { margin: 0; font-size: 14px; color: var(--muted); }
h2 { margin: 32px 0 10px; padding-bottom: 4px; font-size: 17px; border-bottom: 1px solid var(--rule); }
h3 { margin: 16px 0 6px; font-size: 15px; }
p, ul, ol, pre, table, figure { margin: 8px 0; }
ul, ol { padding-left: 22px; }
ol li { margin-top: 10px; }
ol li p, ol li pre { margin: 4px 0; }
nav { display: flex; flex-wrap: wrap; gap: 2px 16px; font-size: 13px; }
a { color: var(--info); }
code, pre { font: 0.9em/1.45 ui-monospace, 'DejaVu Sans Mono', Consolas, monospace; }
p code, li code { padding: 1px 2px; border-radius: 4px; background: var(--panel); }
pre { padding: 8px 10px; border-radius: 6px; background: var(--panel); white-space: pre-wrap; }
table { border-collapse: collapse; font-size: 13px; font-variant-numeric: tabular-nums; }
table.dense { font-size: 10px; }
th, td { padding: 4px 16px 4px 0; text-align: left; vertical-align: baseline; border-bottom: 1px solid var(--rule); }
th { color: var(--muted); font-weight: 600; overflow-wrap: normal; }
td.short { white-space: nowrap; }
.dense th, .dense td { padding-right: 4px; white-space: normal; overflow-wrap: normal; }
header p { margin: 6px 0; }
.statement { margin-bottom: 4px; }
.statement span { display: block; font-size: 0.9em; }
.statement + ul { margin-top: 4px; }
.verdict { font-size: 20px; font-weight: 600; line-height: 1.35; }
.good, .is-good { --tone: var(--good); }
.error, .is-error { --tone: var(--error); }
.warning, .is-warning { --tone: var(--warning); }
.info { --tone: var(--info); }
.muted { --tone: var(--muted); }
td.good, td.error, td.warning, td.info, .muted, .badge { color: var(--tone); }
.badge {
  margin-right: 4px; padding: 1px 7px; border: 1.5px solid; border-radius: 5px; vertical-align: 0.12em;
  font-size: 0.72em; font-weight: 700; letter-spacing: 0.04em; text-transform: uppercase; white-space: nowrap;
}
.card { margin: 12px 0; padding: 0 16px 6px; border: 1px solid var(--rule); border-left: 3px solid var(--tone); border-radius: 6px; }
.card h3 { margin-top: 12px; }

svg { max-width: 100%; }
svg text { fill: var(--ink); font-size: 12px; font-weight: 600; dominant-baseline: central; }
svg .detail { fill: var(--muted); font-size: 11px; font-weight: 400; }
svg .sign { fill: var(--tone, var(--muted)); }
svg path, svg polyline { fill: none; }
figcaption { font-size: 12px; }
.box rect { fill: var(--page); stroke: var(--tone, var(--rule)); stroke-width: 1.25; }
.box.numa rect, .box.rank rect { fill: var(--panel); }
.track, .used { stroke: var(--rule); stroke-width: 4; }
.used { stroke: var(--info); }
.line { stroke: var(--tone, var(--muted)); stroke-width: 1.25; }
.line.nvlink { stroke-width: 3; }
.line.is-muted { stroke-dasharray: 5 4; }
.charts { display: grid; grid-template-columns: repeat(auto-fill, minmax(min(100%, 340px), 1fr)); gap: 0 24px; }
.grid { stroke: var(--rule); }
.limit { stroke: var(--error); stroke-dasharray: 6 4; }
.mark { stroke: var(--warning); stroke-dasharray: 2 3; }
.series { stroke: var(--rule); stroke-width: 1.75; }
.series-0, .series-4 { stroke: var(--info); }
.series-1, .series-5 { stroke: var(--good); }
.series-2, .series-6 { stroke: var(--violet); }
.series-3, .series-7 { stroke: var(--warning); }
.series-1, .series-6 { stroke-dasharray: 7 2; }
.series-2, .series-7 { stroke-dasharray: 4 3; }
.series-3, .series-4 { stroke-dasharray: 1.5 2; }
.legend { display: flex; flex-wrap: wrap; gap: 0 14px; margin: 0; font-size: 12px; color: var(--muted); }

@page { margin: 14mm; }
@media print {
  :root { color-scheme: light; }
  body { padding: 0; font-size: 11px; }
  table { font-size: 9.5px; }
  table.dense { font-size: 7px; }
  th, td { padding-right: 8px; }
  nav { display: none; }
  .charts { grid-template-columns: 1fr 1fr; }
  h2, h3, .statement { break-after: avoid; }
  tr, li, figure { break-inside: avoid; }
}
`;
