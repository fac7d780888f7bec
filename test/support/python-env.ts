// Python environments that last as long as the current test.
import { scratchFolder } from './cli';
import { emptyVenvAt, venvAt } from './stand-in-sglang';

export * from './stand-in-sglang';

export const emptyVenv = ({ folder = scratchFolder(), ...options } = {}) => emptyVenvAt(folder, options);

export const venvWith = (code?, version?) => venvAt(scratchFolder(), code, version);
