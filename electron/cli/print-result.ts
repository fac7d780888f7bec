import type { Finding, Fix, Result } from '../api/finding';
import { subjectWords } from '../present/findings';
import { HEADLINE_WORDS, headlineOf, outcomeWords } from '../present/headline';
import { colours } from './colours';
import { EXIT, escapeControls } from './terminal';

const PAINT = {
  healthy: colours.green,
  'not-ipc': colours.gray,
  'no-error-seen': colours.gray,
  degraded: colours.yellow,
  failing: colours.red,
  unknown: colours.cyan,
  error: colours.red,
  warning: colours.yellow,
  info: colours.cyan,
};

const EXIT_FOR = { healthy: EXIT.ok, degraded: EXIT.ok, failing: EXIT.error, unknown: EXIT.unknown };

const indent = (text: string, by: number) => escapeControls(text).replace(/^/gm, ' '.repeat(by));

function fixLines(fix: Fix, index: number): string[] {
  const needs = [fix.root && 'needs root', { none: '', job: 'restarts the job', reboot: 'needs a reboot' }[fix.restart]]
    .filter(Boolean)
    .join(', ');
  return [
    `  ${index + 1}. ${escapeControls(fix.title)}${needs && colours.yellow(` [${needs}]`)}`,
    ...(fix.command ? [colours.bold(indent(fix.command, 7))] : []),
    ...(fix.snippet ? [indent(`In ${fix.snippet.file}:`, 5), colours.bold(indent(fix.snippet.text, 7))] : []),
    colours.dim(indent(fix.cost, 5)),
  ];
}

function findingText(finding: Finding, verdictSummary: string): string {
  const { severity, cause, confidence, alternatives, nextTest } = finding;
  const facts = escapeControls([confidence, ...subjectWords(finding)].join(', '));
  return [
    `${PAINT[severity](severity)} ${colours.bold(cause)} (${facts}): ${escapeControls(finding.title)}`,
    ...(verdictSummary.includes(finding.summary) ? [] : [indent(finding.summary, 2)]),
    ...finding.evidence.map((line) => colours.dim(indent(`- ${line}`, 2))),
    ...(alternatives.length ? [`  Also fits: ${alternatives.join(', ')}`] : []),
    ...(nextTest && !verdictSummary.includes(nextTest) ? [indent(`To tell: ${nextTest}`, 2)] : []),
    // What is merely informative needs no mending; its steps are in --json and in the window.
    ...(severity === 'info' ? [] : finding.fixes.flatMap(fixLines)),
  ].join('\n');
}

/** The verdict, the command's own details (already escaped), then the findings. */
export function resultText(result: Result, details = ''): string {
  const headline = headlineOf(result);
  const word = colours.bold(PAINT[headline](HEADLINE_WORDS[headline].toUpperCase()));
  const outcome = outcomeWords(result);
  return [
    `${word}${result.emulated ? colours.magenta(' [emulated]') : ''} ${escapeControls(result.summary)}${outcome ? `\n${outcome}.` : ''}`,
    details,
    ...result.findings.map((finding) => findingText(finding, result.summary)),
  ]
    .filter(Boolean)
    .join('\n\n');
}

/** Prints a result, as one line of JSON if asked, and sets the exit code from its verdict. */
export function printResult<T extends Result>(result: T, json: boolean | undefined, details?: (result: T) => string) {
  console.log(json ? JSON.stringify(result) : resultText(result, details?.(result)));
  process.exitCode = EXIT_FOR[result.verdict];
}
