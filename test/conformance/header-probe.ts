// Asks the C compiler what NVIDIA's header says of every entry in one of the bindings' tables.
import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { sourceName } from '../../native-bridge/ffi/driver-library';
import { scratchFolder } from '../support/cli';

/** With these, the headers declare every version of a function under its exported name. */
const ALL_VERSIONS = ['-D__CUDA_API_VERSION_INTERNAL', '-DNVML_NO_UNVERSIONED_FUNC_DEFS'];

/** What the calling convention cares about: the class of a type and its size. */
const PRELUDE = String.raw`
#include <stddef.h>
#include <stdio.h>
#define CLASS(type) __builtin_classify_type(*(__typeof__(type) *)0)
#define KIND(type) (CLASS(type) == 5 ? "pointer" : CLASS(type) == 12 ? "struct" : CLASS(type) <= 3 ? "integer" : "other")
#define NUMBER(label, value) printf("%s\t%lld\n", label, (long long)(value));
#define TYPE(label, type) printf("%s\t%s %zu\n", label, KIND(type), sizeof(type));
`;

const SHAPES = {
  int: 'integer 4',
  uint: 'integer 4',
  uint64: 'integer 8',
  handle: 'pointer 8',
  pointer: 'pointer 8',
};

const cc = (input, ...args) =>
  execFileSync('cc', ['-w', '-x', 'c', '-', ...args], { input, maxBuffer: 2 ** 26 }).toString();

const labelsOf = (symbol, types) =>
  types.map((type, place) => [`${symbol} ${place ? `argument ${place}` : 'result'}`, type]);

/** Each C expression that the table gives a value to, with that value. */
const numbersOf = ({ structs, constants, results }) => [
  ...Object.entries(structs).flatMap(([name, { size, at }]) => [
    [`sizeof(${name})`, size],
    ...Object.entries(at).map(([member, offset]) => [`offsetof(${name}, ${member})`, offset]),
  ]),
  ...Object.entries({ ...constants, ...results }),
];

export function assumptionsOf(abi) {
  const types = Object.entries(abi.functions).flatMap(([symbol, parameters]) =>
    labelsOf(
      symbol,
      ['int', ...parameters].map((type) => SHAPES[type] ?? `struct ${type.size}`),
    ),
  );
  return Object.fromEntries([...numbersOf(abi), ...types].map(([label, value]) => [label, String(value)]));
}

/** The result's type and then each parameter's, as the header spells them. */
function prototypeIn(declarations, symbol) {
  const [, result, list] = new RegExp(String.raw`(\w+)\s+${symbol}\s*\(([^)]*)\)`).exec(declarations) ?? [];
  if (!result) throw new Error(`the header does not declare ${symbol}`);
  const parameters = list.trim() === 'void' ? [] : list.split(',');
  return [result, ...parameters.map((parameter) => parameter.replace(/\w+\s*$/, ''))];
}

/** The same labels as `assumptionsOf`, with the header's values. A name that it lacks fails to compile. */
export function factsOf(abi, header) {
  const include = `#include "${header}"\n`;
  const declarations = cc(include, '-E', '-P', ...ALL_VERSIONS);
  const types = Object.keys(abi.functions).flatMap((symbol) => labelsOf(symbol, prototypeIn(declarations, symbol)));
  const statements = [
    ...numbersOf(abi).map(([expression]) => `NUMBER("${expression}", ${expression})`),
    ...types.map(([label, type]) => `TYPE("${label}", ${type})`),
  ];
  const probe = join(scratchFolder(), 'probe');
  cc(`${include}${PRELUDE}int main(void) {\n${statements.join('\n')}\n}`, '-o', probe, ...ALL_VERSIONS);
  const lines = execFileSync(probe).toString().trim().split('\n');
  return Object.fromEntries(lines.map((line) => line.split('\t')));
}

/** The bound symbols that the header's macros lead away from, and where to. */
export function supersededIn(abi, header) {
  const macros = cc(`#include "${header}"`, '-E', '-dM');
  const newest = (symbol) =>
    new RegExp(String.raw`^#define ${sourceName(symbol)} .*?(\w+_v\d+)`, 'm').exec(macros)?.[1];
  const pairs = Object.keys(abi.functions).map((symbol) => [symbol, newest(symbol) ?? symbol]);
  return Object.fromEntries(pairs.filter(([bound, preferred]) => bound !== preferred));
}
