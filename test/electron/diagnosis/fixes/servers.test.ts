import { describe, expect, test } from 'vitest';
import { CAUSE_IDS } from '../../../../electron/api/cause-ids';
import { customAllReduceOff } from '../../../../electron/diagnosis/fixes/all-reduce';
import { fixesFor } from '../../../../electron/diagnosis/fixes/steps';
import { hasRelease } from '../../../../electron/diagnosis/fixes/servers';
import { serverStartedBy, stepsOf, textOf } from '../../../support/fixes';

const sglang = (...flags) => ({ framework: 'sglang', command: ['sglang', 'serve', ...flags] });
const vllm = (...flags) => ({ framework: 'vllm', command: ['vllm', 'serve', ...flags] });
const NO_FUSION = '--compilation-config.pass_config.fuse_allreduce_rms=false';

test.each([
  ['0.5.9', false],
  ['0.5.14.post2', false],
  ['0.5.15', true],
  ['0.5.15.post1', true],
  ['0.5.16.dev4+g1a2b3c', true],
  ['0.6', true],
  ['0.5.15.dev20+g1a2b3c', undefined],
  ['0.0.0.dev1+g1a2b3c', undefined],
  ['0.1.dev9000', undefined],
  ['main', undefined],
  [undefined, undefined],
])('whether sglang %s has what 0.5.15 has: %s', (version, has) =>
  expect(hasRelease({ versions: { sglang: version } }, 'sglang', '0.5.15')).toBe(has),
);

describe('fewer CUDA graphs', () => {
  const stepFor = (situation) => stepsOf('too-many-bases', situation)[0];

  test.each([
    ['0.5.14', '--cuda-graph-max-bs 32'],
    ['0.5.15', '--cuda-graph-max-bs-decode 32'],
  ])('sglang %s gets %s', (version, text) => {
    const { snippet, cost } = stepFor({ versions: { sglang: version } });
    expect(snippet.text).toBe(text);
    expect(cost).not.toContain('Before');
  });

  test('an unknown version gets the current flag, and is told the old one', () => {
    const { snippet, cost } = stepFor({});
    expect(snippet.text).toBe('--cuda-graph-max-bs-decode 32');
    expect(cost).toContain('Before sglang 0.5.15 the flag is --cuda-graph-max-bs.');
  });

  test.each([[['--cuda-graph-max-bs', '16']], [['--cuda-graph-max-bs=16']]])('%s is lowered, not raised', (flag) =>
    expect(serverStartedBy(stepFor(sglang(...flag, '--tp', '2'))).words).toEqual(
      'serve --tp 2 --cuda-graph-max-bs 8'.split(' '),
    ),
  );

  test('a script that starts the server is not given the server’s flags', () => {
    const step = stepFor({ framework: 'sglang', command: ['bash', 'serve.sh'] });
    expect(step.command).toBeUndefined();
    expect(step.snippet.file).toBe('the server’s command line');
  });
});

describe.each([
  ['nvls-multicast-broken', 'NCCL_NVLS_ENABLE', ['serve', '--tp', '8']],
  ['nccl-uds-hang', 'NCCL_CUMEM_ENABLE', ['serve', '--enable-nccl-nvls', '--tp', '8']],
])('%s', (cause, variable, left) => {
  test('sglang is started without the flags that override the variable', () => {
    const steps = stepsOf(cause, sglang('--enable-symm-mem', '--enable-nccl-nvls', '--tp', '8'));
    expect(serverStartedBy(steps[0]).words).toEqual(left);
    expect(textOf(steps)).not.toContain(variable);
  });

  test('without those flags the variable counts, unless it is off already', () => {
    expect(serverStartedBy(stepsOf(cause, { ...sglang(), environment: { [variable]: '1' } })[0]).env[variable]).toBe(
      '0',
    );
    expect(textOf(stepsOf(cause, { ...sglang(), environment: {} }))).not.toContain(variable);
  });

  test('an unknown program is told both ways, and vLLM only the variable', () => {
    const [first, second] = stepsOf(cause);
    expect(first.title).toMatch(/^In sglang, .*start without .*--enable-symm-mem/);
    expect(second.command).toBe(`export ${variable}=0`);
    expect(serverStartedBy(stepsOf(cause, vllm())[0]).env[variable]).toBe('0');
  });
});

describe('leaving all-reduce to NCCL', () => {
  const started = (situation) => serverStartedBy(fixesFor(customAllReduceOff, situation)[0]);

  test('vLLM has all four of its own turned off', () =>
    expect(started(vllm())).toMatchObject({
      words: ['serve', '--disable-custom-all-reduce', NO_FUSION],
      env: { VLLM_ALLREDUCE_USE_FLASHINFER: '0', VLLM_ALLREDUCE_USE_SYMM_MEM: '0' },
    }));

  test('the flag alone is not enough, and with the rest there is no step', () => {
    expect(started(vllm('--disable_custom_all_reduce')).words).toEqual([
      'serve',
      '--disable_custom_all_reduce',
      NO_FUSION,
    ]);
    const environment = { VLLM_ALLREDUCE_USE_FLASHINFER: '0', VLLM_ALLREDUCE_USE_SYMM_MEM: '0' };
    expect(fixesFor(customAllReduceOff, { ...vllm('--disable-custom-all-reduce', NO_FUSION), environment })).toEqual(
      [],
    );
  });

  test('a compilation config that the job has is kept', () => {
    const { words } = started(vllm('--compilation-config', '{"mode":3,"pass_config":{"fuse_norm_quant":true}}'));
    expect(words.slice(0, -1)).toEqual(['serve', '--disable-custom-all-reduce', '--compilation-config']);
    expect(JSON.parse(words.at(-1))).toEqual({
      mode: 3,
      pass_config: { fuse_norm_quant: true, fuse_allreduce_rms: false },
    });
    expect(started(vllm('-cc.mode=3')).words.at(-1)).toBe('-cc.pass_config.fuse_allreduce_rms=false');
  });

  test('a vLLM that would refuse the fusion setting is not given it', () =>
    expect(started({ ...vllm(), versions: { vllm: '0.10.2' } }).words).toEqual([
      'serve',
      '--disable-custom-all-reduce',
    ]));

  test('sglang gets nothing of vLLM’s, and an unknown server a step for each', () => {
    expect(started(sglang('--enable-torch-symm-mem')).words).toEqual(['serve', '--disable-custom-all-reduce']);
    for (const cause of CAUSE_IDS)
      expect(textOf(stepsOf(cause, sglang()))).not.toMatch(/VLLM_ALLREDUCE|fuse_allreduce/);
    expect(fixesFor(customAllReduceOff, {}).map((step) => [step.title, step.snippet.text])).toEqual([
      ['In sglang, use NCCL for all-reduce', '--disable-custom-all-reduce'],
      ['In vLLM, use NCCL for all-reduce', `--disable-custom-all-reduce ${NO_FUSION}`],
    ]);
  });

  test('a log from Docker is told how the variables reach the container', () =>
    expect(fixesFor(customAllReduceOff, { framework: 'vllm', launch: { kind: 'docker' } })[0].cost).toContain('by -e'));

  test.each(['systemd', 'docker', 'compose', 'kubernetes'])(
    'under %s one step has the variables and the flags',
    (kind) => {
      const [{ snippet }] = fixesFor(customAllReduceOff, { ...vllm(), launch: { kind, shell: false } });
      for (const part of ['VLLM_ALLREDUCE_USE_FLASHINFER', '--disable-custom-all-reduce', NO_FUSION])
        expect(snippet.text).toContain(part);
    },
  );
});

test('exportable segments are asked for only where the job turned them off', () => {
  const variable = 'TORCH_CUDA_EXPANDABLE_SEGMENTS_IPC';
  expect(textOf(stepsOf('export-failed'))).not.toContain(variable);
  expect(textOf(stepsOf('export-failed', { environment: { [variable]: '0' } }))).toContain(`${variable}=1`);
});

test('the server is started again without its memory pool', () =>
  expect(serverStartedBy(stepsOf('fabric-attr-query', vllm('--enable-sleep-mode', 'm'))[0]).words).toEqual([
    'serve',
    'm',
  ]));

test('an sglang from before --mm-feature-transport gets the variable', () => {
  expect(textOf(stepsOf('wsl2-ipc', { versions: { sglang: '0.5.9' } }))).toContain('SGLANG_USE_CUDA_IPC_TRANSPORT=0');
  expect(textOf(stepsOf('wsl2-ipc'))).toContain('--mm-feature-transport cpu');
});
