// Fits a change to the way that the job is started.
import type { Fix } from '../../api/finding';
import type { Situation } from '../suspicion';
import { shellCommand, shellQuote, systemdQuote, yamlQuote } from './quote';
import { jobStep, type Purpose } from './steps';

/** One setting as each kind of container spells it. */
interface ContainerSetting {
  docker: string;
  compose: string[];
  /** Lines of the pod's `spec`. */
  kubernetes: string[];
}

export const inContainer = ({ launch }: Situation): boolean =>
  launch !== undefined && launch.kind !== 'shell' && launch.kind !== 'systemd';

/** Lines of the job's own container in a pod's `spec`. */
export const podContainer = (...lines: string[]): string[] => [
  'containers:',
  ...lines.map((line, index) => `  ${index ? ' ' : '-'} ${line}`),
];

export const snippetStep = ({ title, cost }: Purpose, file: string, lines: string[]): Fix => ({
  ...jobStep(title, cost),
  snippet: { file, text: lines.join('\n') },
});

/** Where a container's settings are written. Docker is the default, for a job whose launch is not known. */
function containerFile({ launch }: Situation): string {
  const named = (what: string) =>
    inContainer({ launch }) && launch?.name ? ` (${what} ${shellQuote(launch.name)})` : '';
  if (launch?.kind === 'kubernetes') return `the pod’s spec${named('pod')}`;
  if (launch?.kind === 'compose') return `the job’s service in compose.yaml${named('container')}`;
  return `the job’s docker run command${named('container')}`;
}

export function setContainer(situation: Situation, purpose: Purpose, setting: ContainerSetting): Fix {
  const kind = situation.launch?.kind;
  const lines = kind === 'kubernetes' || kind === 'compose' ? setting[kind] : [setting.docker];
  return snippetStep(purpose, containerFile(situation), lines);
}

/** The start of a `systemctl` command for the job's manager, and its unit as one word. */
function unitOf({ launch }: Situation): { systemctl: string; unit: string } {
  return {
    systemctl: launch?.user ? 'systemctl --user' : 'sudo systemctl',
    // `-.slice` is a unit's name too, and must not be read as an option.
    unit: `${launch?.name?.startsWith('-') ? '-- ' : ''}${shellQuote(launch?.name ?? 'UNIT')}`,
  };
}

/** A drop-in for the job's unit. */
export function setUnit(situation: Situation, purpose: Purpose, lines: string[]): Fix {
  const { systemctl, unit } = unitOf(situation);
  return {
    ...snippetStep(purpose, 'the override that the editor opens', ['[Service]', ...lines]),
    command: `${systemctl} edit ${unit} && ${systemctl} restart ${unit}`,
    root: !situation.launch?.user,
  };
}

/** Shell text that makes a setting and then, where its command is known, starts the job again. */
export const thenRelaunch = ({ command }: Situation, setting: string): string =>
  command?.length ? `${setting}\n${shellCommand(command)}` : setting;

export function setEnvironment(situation: Situation, purpose: Purpose, variables: Record<string, string>): Fix {
  const each = (spell: (name: string, value: string) => string) =>
    Object.entries(variables).map(([name, value]) => spell(name, value));
  if (situation.launch?.kind === 'systemd') {
    return setUnit(
      situation,
      purpose,
      each((name, value) => `Environment=${systemdQuote(`${name}=${value}`)}`),
    );
  }
  const assignments = each((name, value) => `${name}=${shellQuote(value)}`);
  if (!inContainer(situation)) {
    return jobStep(purpose.title, purpose.cost, thenRelaunch(situation, `export ${assignments.join(' ')}`));
  }
  return setContainer(situation, purpose, {
    docker: assignments.map((assignment) => `-e ${assignment}`).join(' '),
    compose: ['environment:', ...each((name, value) => `  ${name}: ${yamlQuote(value)}`)],
    kubernetes: podContainer('env:', ...each((name, value) => `  - { name: ${name}, value: ${yamlQuote(value)} }`)),
  });
}

/** Adds flags to the server's own command line. */
export function addFlags(situation: Situation, purpose: Purpose, flags: string[]): Fix {
  const { launch, command } = situation;
  const words = [flags.map(shellQuote).join(' ')];
  const items = flags.map((flag) => `- ${yamlQuote(flag)}`);
  switch (launch?.kind) {
    case 'systemd': {
      const { systemctl, unit } = unitOf(situation);
      return {
        ...setUnit(situation, purpose, []),
        command: `${systemctl} edit --full ${unit} && ${systemctl} restart ${unit}`,
        snippet: { file: 'the unit, at the end of ExecStart=', text: words.join('') },
      };
    }
    case 'docker':
      return snippetStep(purpose, `${containerFile(situation)}, at the very end`, words);
    case 'compose':
      return snippetStep(purpose, `${containerFile(situation)}, at the end of command`, items);
    case 'kubernetes':
      return snippetStep(purpose, `${containerFile(situation)}, at the end of the container’s args`, items);
    default:
      return command?.length
        ? jobStep(purpose.title, purpose.cost, shellCommand([...command, ...flags]))
        : snippetStep(purpose, 'the server’s command line', words);
  }
}
