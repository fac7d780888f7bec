import fc from 'fast-check';
import { expect, test } from 'vitest';
import { removeFromArguments, removeSecrets, withoutSecrets } from '../../../native-bridge/evidence/secrets/remove';
import { HARMLESS_LINES, SECRET_FORMS } from '../../support/secrets';

// Put together here, so that no scanner takes this file for a leak.
const shaped = (prefix, length = 36) => prefix + 'aB3x'.repeat(length / 4);

test.each([
  ['serve --api-key hunter2 --tp 2', 'serve --api-key REDACTED --tp 2'],
  ['serve --api-key=hunter2 --tp 2', 'serve --api-key=REDACTED --tp 2'],
  ['serve --api-key \\\n  hunter2', 'serve --api-key \\\n  REDACTED'],
  ['serve --api-key one first-key-1 other-key-2 --tp 2', 'serve --api-key REDACTED --tp 2'],
  ["serve --hf-token 'it'\\''s mine' --tp 2", "serve --hf-token 'REDACTED' --tp 2"],
  ["serve '--admin-api-key=two words' --tp 2", "serve '--admin-api-key=REDACTED' --tp 2"],
  ['serve --password "a \\" b" -v', 'serve --password "REDACTED" -v'],
  ['serve --token 123456', 'serve --token REDACTED'],
  ['serve --api-key -dash', 'serve --api-key REDACTED'],
  ["bash -c 'HF_TOKEN=abc python serve.py --tp 2'", "bash -c 'HF_TOKEN=REDACTED python serve.py --tp 2'"],
  ['docker run --env=HF_TOKEN=abc image', 'docker run --env=HF_TOKEN=REDACTED image'],
  ['export AWS_SECRET_ACCESS_KEY=a/b+c; run', 'export AWS_SECRET_ACCESS_KEY=REDACTED; run'],
  ['PGPASSWORD=p@ss,w&rd psql', 'PGPASSWORD=REDACTED psql'],
  ['OPENAI_KEY=abc', 'OPENAI_KEY=REDACTED'],
  ['Environment="WANDB_API_KEY=abc"', 'Environment="WANDB_API_KEY=REDACTED"'],
  ["ServerArgs(api_key='abc', tp_size=2)", "ServerArgs(api_key='REDACTED', tp_size=2)"],
  ['ServerArgs(api_key=abc, tp_size=2)', 'ServerArgs(api_key=REDACTED, tp_size=2)'],
  ["args: {'api_key': ['a', 'b'], 'port': 1}", "args: {'api_key': ['REDACTED'], 'port': 1}"],
  ["['python', '--api-key', 'a b', '--tp']", "['python', '--api-key', 'REDACTED', '--tp']"],
  ['{"accessToken":"a b","n":1}', '{"accessToken":"REDACTED","n":1}'],
  ['"{\\"password\\": \\"a b\\"}"', '"{\\"password\\": \\"REDACTED\\"}"'],
  ['args:\n  - --api-key\n  - abc\n  - --tp', 'args:\n  - --api-key\n  - REDACTED\n  - --tp'],
  ['Authorization: Bearer abc', 'Authorization: Bearer REDACTED'],
  ["curl -H 'Authorization: Basic YTpi' url", "curl -H 'Authorization: Basic REDACTED' url"],
  ['X-Api-Key: abc', 'X-Api-Key: REDACTED'],
  ['sent Bearer a1b2c3d4 twice', 'sent Bearer REDACTED twice'],
  ['curl -u bob:hunter22 url', 'curl -u bob:REDACTED url'],
  ['redis://:hunter2@cache:6379/0', 'redis://:REDACTED@cache:6379/0'],
  ['https://bob:p@s/s#1@example.com/x', 'https://bob:REDACTED@example.com/x'],
  [`https://${shaped('')}@example.com/x`, 'https://REDACTED@example.com/x'],
  ['GET /m?rev=2&token=abc&X-Amz-Signature=ff&n=1', 'GET /m?rev=2&token=REDACTED&X-Amz-Signature=REDACTED&n=1'],
  ['-----BEGIN RSA PRIVATE KEY-----\nMIIE+a/b\n-----END RSA PRIVATE KEY----- read', 'REDACTED read'],
  ['Cookie: sid=abc; csrf=def', 'Cookie: REDACTED'],
  ['Proxy-Authorization: Negotiate abc', 'Proxy-Authorization: Negotiate REDACTED'],
  [
    'API_KEY_PROD=abc PASSWORD_DB=abc TOKEN_VALUE=abc',
    'API_KEY_PROD=REDACTED PASSWORD_DB=REDACTED TOKEN_VALUE=REDACTED',
  ],
  ['serve --key abc --hf-key=abc', 'serve --key REDACTED --hf-key=REDACTED'],
  ...[
    'Incorrect API key provided: @.',
    'the password is @',
    'token @ was rejected',
    '<password>@</password>',
    'os.environ["HF_TOKEN"] = "@"',
    'setenv WANDB_API_KEY @',
    "[('api_key', '@')]",
    '{"name": "HF_TOKEN", "value": "@"}',
    '\x1b[1mapi_key\x1b[0m=@',
    'pwd=@',
    'sshpass -p @ ssh x',
    'mysql -uroot -p@ db',
    'wandb login @',
    'https://hooks.slack.com/services/@',
    'next=https%3A%2F%2Fbob%3A@%40example.com',
  ].map((place) => [place.replace('@', 'Zq9x7Wv2k'), place.replace('@', 'REDACTED')]),
  ['https://Zq9x7Wv2k@example.com/x hf_Zq9x7Wv2k', 'https://REDACTED@example.com/x REDACTED'],
  ...['hf_', 'sk-', 'sk-proj-', 'ghp_', 'github_pat_', 'glpat-', 'nvapi-', 'xoxb-', 'AIza'].map((prefix) => [
    `rejected ${shaped(prefix)}.`,
    'rejected REDACTED.',
  ]),
  [`id AKIA${'A1'.repeat(8)}`, 'id REDACTED'],
  [`${shaped('eyJ')}.${shaped('')}.${shaped('')}`, 'REDACTED'],
  // Cut short, as the last release cut titles and quotes.
  ['fetch https://bob:hunt…', 'fetch https://bob:REDACTED…'],
  ['rejected hf_aB3', 'rejected REDACTED'],
  ["api_key='abc", "api_key='REDACTED"],
  ...SECRET_FORMS.map(({ text, clean }) => [text, clean]),
])('removes the secret from %j', (text, clean) => {
  expect(removeSecrets(text)).toBe(clean);
  expect(removeSecrets(clean)).toBe(clean);
});

test.each([
  'max_tokens=512 tokenizer_path=/models/llama --tokenizer-mode auto --max-total-tokens 4096',
  'Prefill batch. #new-token: 7, #cached-token: 0, #token: 512, token usage: 0.00',
  "eos_token='</s>' pad_token_id=0 api_key=None admin_api_key='' HF_TOKEN_PATH=/run/hf",
  'serve --api-key --tp 2 --ssl-keyfile key.pem --api-key $API_KEY',
  'PWD=/srv task-queue-of-the-scheduler-loop disk-usage-is-over-the-threshold',
  'http://localhost:30000/v1/users/@me docker run -u 1000:1000 image',
  'KeyError: key=3 the bearer of bad news, forward pass: 3 ms',
  'the password is required; token budget exceeded; max_token top_k128=1 hf_overrides --input-key prompt',
  'PASSWORD_FILE=/run/a1 secret_name=db1 read secret /run/secrets/a1b2c3d4',
  'expected one fd, got header=1, ancillary=0',
  ...HARMLESS_LINES,
])('leaves %j alone', (text) => {
  expect(removeSecrets(text)).toBe(text);
});

test('takes a whole argument for the value of a flag, and a whole field for its name', () => {
  const command = ['env', 'HF_TOKEN=a b', 'vllm', '--api-key', "a 'b", 'c', '--token=d e', '--max-tokens', '9'];
  expect(withoutSecrets({ command, environment: { HF_TOKEN: 'x', TMPDIR: '/tmp' }, count: 1 })).toEqual({
    command: 'env HF_TOKEN=REDACTED vllm --api-key REDACTED REDACTED --token=REDACTED --max-tokens 9'.split(' '),
    environment: { HF_TOKEN: 'REDACTED', TMPDIR: '/tmp' },
    count: 1,
  });
});

test('no part of a shell-quoted secret stays, whatever it holds', () => {
  fc.assert(
    fc.property(fc.string(), (middle) => {
      const quoted = `'${`QZ${middle}ZQ`.replaceAll("'", "'\\''")}'`;
      expect(removeSecrets(`serve --api-key ${quoted} --tp 2`)).toBe("serve --api-key 'REDACTED' --tp 2");
    }),
    { seed: 5, numRuns: 500 },
  );
});

test.each([
  ['docker|login|-p|a b|nvcr.io', 'docker|login|-p|REDACTED|nvcr.io'],
  ['train.py|trainer.wandb_key=a b|seed=1', 'train.py|trainer.wandb_key=REDACTED|seed=1'],
  ['bash|-c|HF_TOKEN=abc python serve.py --tp 2', 'bash|-c|HF_TOKEN=REDACTED python serve.py --tp 2'],
  ['curl|-u|bob:hunter22|-H|X-Api-Key: abc', 'curl|-u|bob:REDACTED|-H|X-Api-Key: REDACTED'],
  ['serve|--api-key||--tp|2', 'serve|--api-key||--tp|2'],
  ['docker|run|-p|8000:8000|--text_key|text', 'docker|run|-p|8000:8000|--text_key|text'],
])('keeps the words of the command %s apart', (command, clean) => {
  expect(removeFromArguments(command.split('|'))).toEqual(clean.split('|'));
});

// If the time grew with the square of the length, one of these would take minutes.
test.each([
  'key=',
  "token=['",
  "password='",
  '://a:',
  'token ',
  'secret>',
  'login ',
  'hf_',
  'aB3',
  'value:"',
  "login', 'a', 'a', 'a', 'a', 'a', 'a', 'a', 'a', ",
  `token${'%20 '.repeat(20)}`,
])('gets through a long line of %j', (unit) => {
  expect(removeSecrets(`${unit.repeat(2 ** 18 / unit.length)}\nHF_TOKEN=abc`)).toMatch(/REDACTED$/);
});
